"""The limits on schemas and arguments. docs/tools.md says what happens past each."""

# Subschemas inside one another, and `$ref`s that lead straight to one another.
MAX_SCHEMA_DEPTH = 64
# Subschemas of one tool, counted again each time that closing its objects has to visit one.
MAX_SCHEMA_NODES = 100_000
# Arrays and objects inside one another, in arguments that are checked or repaired.
MAX_ARGUMENT_DEPTH = 64
# Unions that repair tries at one value. Several on one value multiply.
MAX_ALTERNATIVES = 1_000
# The time that one `pattern` may take over one string.
MAX_PATTERN_SECONDS = 0.25
# The length of a `pattern` with its counted repeats written out: 6 for `(ab){3}`.
MAX_PATTERN_SIZE = 10_000
# Violations listed for one call.
MAX_VIOLATIONS = 100
