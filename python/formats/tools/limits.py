"""The limits on schemas and arguments. docs/tools.md says what happens past each."""

# Subschemas inside one another, and `$ref`s that lead straight to one another.
MAX_SCHEMA_DEPTH = 64
# Subschemas of one tool, counted again each time that closing its objects has to visit one.
MAX_SCHEMA_NODES = 100_000
# Arrays and objects inside one another, in arguments that are checked or repaired.
MAX_ARGUMENT_DEPTH = 64
# Ways to combine the branches of the unions that apply to one value, in repair.
MAX_ALTERNATIVES = 1_000
# The time that one `pattern` may take over one string.
MAX_PATTERN_SECONDS = 0.25
# Violations listed for one call.
MAX_VIOLATIONS = 100
