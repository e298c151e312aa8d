"""Validates arguments with `jsonschema`, and says what is wrong in words a model can act on.

Keywords are replaced where the stock ones are unsafe on a model's output: a `$ref` is looked up
in `$defs` alone and remembered, so that recursive unions stay linear, and patterns are timed.
"""

from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from msgspec.structs import replace
from referencing import Registry

from formats.tools.closing import DEFS
from formats.tools.limits import MAX_ARGUMENT_DEPTH, MAX_PATTERN_SECONDS, MAX_VIOLATIONS
from formats.tools.names import nearest
from formats.tools.outcomes import Violation, unknown_key
from formats.tools.patterns import matches
from formats.tools.schema import UNIONS, Json, Node, type_list
from formats.tools.values import Path, fingerprint, is_deeper, show, show_all

ENFORCED = frozenset(Draft202012Validator.VALIDATORS) - {"format"}

TOO_DEEP = Violation("limit", (), f"at most {MAX_ARGUMENT_DEPTH} levels of nesting", "more")
TOO_SLOW = Violation(
    "limit", (), f"text that a pattern can match within {MAX_PATTERN_SECONDS} s", "slower text"
)

_WORDING = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "more than {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
    "minProperties": "at least {} keys",
    "maxProperties": "at most {} keys",
    "pattern": "text that matches {}",
    "uniqueItems": "no item twice",
    "not": "a value that does not fit {}",
    "contains": "an item that fits {}",
    "dependentRequired": "these keys together: {}",
}


class Checker:
    """Checks values against one enforced schema, or against any of its subschemas."""

    def __init__(self, schema: Json) -> None:
        self.schema = schema
        # The empty registry has no way to fetch anything.
        self._root = _Validator(schema, registry=Registry())
        self._validators: dict[int, Any] = {}

    def check(self, value: Any) -> list[Violation]:
        if is_deeper(value, MAX_ARGUMENT_DEPTH):
            return [TOO_DEEP]
        try:
            return self.violations(self.schema, value)
        except TimeoutError:
            return [TOO_SLOW]
        except RecursionError:  # Each level of the value led through many `$ref`s.
            return [TOO_DEEP]

    def violations(self, node: Node, value: Any) -> list[Violation]:
        token = _RUN.set(run := _Run(self))
        try:
            return run.violations(node, value)
        finally:
            _RUN.reset(token)

    def target(self, ref: str) -> Node:
        node: Node = self.schema["$defs"][ref.removeprefix(DEFS)]
        return node

    def errors(self, node: Node, value: Any) -> Iterator[ValidationError]:
        if id(node) not in self._validators:
            self._validators[id(node)] = self._root.evolve(schema=node)
        errors: Iterator[ValidationError] = self._validators[id(node)].iter_errors(value)
        return errors

    def describe(self, node: Node) -> str:
        """What `node` asks for, in a few words."""
        if isinstance(node, bool):
            return "a value"
        if "const" in node:
            return show(node["const"])
        if "enum" in node:
            return f"one of {show_all(node['enum'])}"
        if "type" in node:
            return " or ".join(type_list(node["type"]))
        return self.describe(self.target(node["$ref"])) if "$ref" in node else "a value"


class _Found(ValidationError):
    """Carries finished violations through `jsonschema`, which adds the path."""

    def __init__(self, violations: list[Violation], steps: Path = ()) -> None:
        super().__init__("", path=steps)
        self.violations = violations


class _Run:
    """One check, with what each `$ref` found at each value."""

    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self._found: dict[tuple[str, int], list[Violation]] = {}

    def violations(self, node: Node, value: Any) -> list[Violation]:
        found: dict[Hashable, Violation] = {}
        for error in self.checker.errors(node, value):
            steps = tuple(error.path)
            for each in error.violations if isinstance(error, _Found) else [self._explain(error)]:
                # Several subschemas may each find that one key is unknown, or missing.
                words = each.expected if each.kind not in ("unknown_key", "missing") else None
                found.setdefault((each.kind, steps + each.steps, words), each.under(steps))
            if len(found) >= MAX_VIOLATIONS:
                break
        return list(found.values())[:MAX_VIOLATIONS]

    def follow(self, ref: str, value: Any) -> list[Violation]:
        key = ref, id(value)
        if key not in self._found:
            self._found[key] = self.violations(self.checker.target(ref), value)
        return self._found[key]

    def _explain(self, error: ValidationError) -> Violation:
        keyword, wanted, value = str(error.validator), error.validator_value, error.instance
        if not isinstance(error.schema, dict):
            return Violation("constraint", (), "no value here", show(value))
        if keyword == "type":
            return Violation("type", (), " or ".join(type_list(error.schema["type"])), show(value))
        if keyword in ("enum", "const"):
            words = [word for word in error.schema.get("enum", ()) if isinstance(word, str)]
            near = nearest(value, words) if isinstance(value, str) else None
            return Violation("enum", (), self.checker.describe(error.schema), show(value), near)
        wording = _WORDING.get(keyword, f"a value that meets {keyword}: {{}}")
        if keyword == "items":
            wording, wanted = _WORDING["maxItems"], len(error.schema.get("prefixItems", ()))
        return Violation("constraint", (), wording.format(show(wanted)), show(value))


_RUN: ContextVar[_Run] = ContextVar("run")
_Errors = Iterator[ValidationError]
_Test = Callable[..., _Errors]
_KEYWORDS: dict[str, Any] = {}


def _keyword(name: str, kind: Any = object) -> Callable[[_Test], _Test]:
    """Replaces a keyword, which applies to values of `kind`."""

    def register(test: _Test) -> _Test:
        _KEYWORDS[name] = lambda _validator, wanted, value, node: (
            test(_RUN.get(), wanted, value, node) if isinstance(value, kind) else None
        )
        return test

    return register


def subschemas_for(node: Json, key: str) -> list[Node]:
    """The subschemas of an object's schema that apply to the value of `key`."""
    return _listed_for(node, key) or [node.get("additionalProperties", True)]


def _listed_for(node: Json, key: str) -> list[Node]:
    patterned = node.get("patternProperties", {})
    found = [child for pattern, child in patterned.items() if matches(pattern, key)]
    if key in node.get("properties", ()):
        found.append(node["properties"][key])
    return found


# This and the next two keywords are one rule, so the first that a schema has applies them all.
@_keyword("properties", dict)
def _members(run: _Run, _wanted: Any, value: Json, node: Json) -> _Errors:
    for key, item in value.items():
        for child in subschemas_for(node, str(key)):
            if error := _member(run, child, str(key), item, [node]):
                yield error


def _member(run: _Run, child: Node, key: str, item: Any, holders: list[Json]) -> _Found | None:
    if child is False:
        listed = {k: each for holder in holders for k, each in holder.get("properties", {}).items()}
        return _Found([unknown_key(key, item, [k for k in listed if listed[k] is not False])])
    found = child is not True and run.violations(child, item)
    return _Found(found, (key,)) if found else None


@_keyword("patternProperties", dict)
def _pattern_properties(run: _Run, wanted: Json, value: Json, node: Json) -> _Errors:
    if "properties" not in node:
        yield from _members(run, wanted, value, node)


@_keyword("additionalProperties", dict)
def _additional_properties(run: _Run, wanted: Node, value: Json, node: Json) -> _Errors:
    if "properties" not in node and "patternProperties" not in node:
        yield from _members(run, wanted, value, node)


@_keyword("unevaluatedProperties", dict)
def _unevaluated_properties(run: _Run, wanted: Node, value: Json, node: Json) -> _Errors:
    applied = [node]
    for part in applied:
        if "additionalProperties" in part or ("unevaluatedProperties" in part and part is not node):
            return
        applied += [child for child in _applied(run, part, value) if isinstance(child, dict)]
    for key, item in value.items():
        is_listed = any(_listed_for(part, str(key)) for part in applied)
        if not is_listed and (error := _member(run, wanted, str(key), item, applied)):
            yield error


def _applied(run: _Run, node: Json, value: Json) -> Iterator[Node]:
    """The subschemas that apply to `value` in the place of `node`."""
    yield from node.get("allOf", ())
    if "$ref" in node:
        yield run.checker.target(node["$ref"])
    for keyword in UNIONS:
        yield from (each for each in node.get(keyword, ()) if not run.violations(each, value))
    yield from (each for key, each in node.get("dependentSchemas", {}).items() if key in value)
    if "if" in node:
        outcome = ("else",) if run.violations(node["if"], value) else ("if", "then")
        yield from (node.get(keyword, True) for keyword in outcome)


@_keyword("required", dict)
def _required(run: _Run, names: list[str], value: Json, node: Json) -> _Errors:
    for name in names:
        if name not in value:
            expected = run.checker.describe(node.get("properties", {}).get(name, True))
            yield _Found([Violation("missing", (name,), expected, "nothing")])


@_keyword("$ref")
def _ref(run: _Run, ref: str, value: Any, _node: Json) -> _Errors:
    if found := run.follow(ref, value):
        yield _Found(found)


@_keyword("anyOf")
def _any_of(run: _Run, branches: list[Node], value: Any, _node: Json) -> _Errors:
    failures = []
    for branch in branches:
        if not (found := run.violations(branch, value)):
            return
        failures.append(found)
    yield _Found(_of_nearest_branch(failures))


@_keyword("oneOf")
def _one_of(run: _Run, branches: list[Node], value: Any, _node: Json) -> _Errors:
    outcomes = [run.violations(branch, value) for branch in branches]
    if (fitting := outcomes.count([])) > 1:
        expected = f"a value that fits one of {len(branches)} alternatives, not {fitting}"
        yield _Found([Violation("constraint", (), expected, show(value))])
    elif not fitting:
        yield _Found(_of_nearest_branch(outcomes))


@_keyword("pattern", str)
def _pattern(_run: _Run, pattern: str, text: str, _node: Json) -> _Errors:
    if not matches(pattern, text):
        yield ValidationError("")


@_keyword("uniqueItems", list)
def _unique_items(_run: _Run, wanted: bool, items: list[Any], _node: Json) -> _Errors:
    if wanted and len(set(map(fingerprint, items))) < len(items):
        yield ValidationError("")


@_keyword("multipleOf", (int, float))
def _multiple_of(_run: _Run, step: float, number: float, _node: Json) -> _Errors:
    """In decimal, as the numbers were written: 19.99 is a multiple of 0.01."""
    try:
        if isinstance(number, bool) or not Fraction(str(number)) % Fraction(str(step)):
            return
    except ValueError:  # Infinity, or not a number.
        pass
    yield ValidationError("")


def _of_nearest_branch(failures: list[list[Violation]]) -> list[Violation]:
    """The violations of the branch that was most likely meant: by type, then by tag, then count."""

    def rank(found: list[Violation]) -> tuple[bool, bool, int]:
        wrong_type = any(each.kind == "type" and not each.steps for each in found)
        wrong_tag = any(each.kind == "enum" and len(each.steps) == 1 for each in found)
        return wrong_type, wrong_tag, len(found)

    best = min(failures, key=rank)
    rivals = [found for found in failures if rank(found)[:2] == rank(best)[:2]]
    # Where every rival fails at one place, any of their expectations would do.
    wishes = [
        {v.steps: v.expected for v in found if v.kind in ("type", "enum")} for found in rivals
    ]
    return [
        replace(each, expected=_any_of_these([wish[each.steps] for wish in wishes]))
        if each.kind in ("type", "enum") and all(each.steps in wish for wish in wishes)
        else each
        for each in best
    ]


def _any_of_these(expectations: list[str]) -> str:
    return " or ".join(dict.fromkeys(" or ".join(expectations).split(" or ")))


_Validator: Any = validators.extend(Draft202012Validator, _KEYWORDS)  # type: ignore[no-untyped-call]
