"""Reads a schema as the forms that a value may take, with no `$ref`, `allOf` or union left."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import permutations
from operator import and_
from typing import Any, ClassVar

from msgspec import Struct

from formats.errors import ToolError
from formats.grammar import numbers
from formats.grammar.gaps import Gap
from formats.grammar.numbers import Number
from formats.tools.closing import DEFS
from formats.tools.limits import MAX_ALTERNATIVES, MAX_SCHEMA_NODES
from formats.tools.parameters import ANYTHING, Admitted, own_types
from formats.tools.schema import UNIONS, Json, Node, too_large
from formats.tools.values import Path, fingerprint, show, show_path

# Subschemas that all apply to one value.
Parts = tuple[Json, ...]

# The step of a path that stands for every item, or every key that is not listed.
_EACH = -1
# A larger `maxLength` or `maxItems` counts as this, which every back end can hold.
_MAX_COUNT = 10**9

_NEVER_ENFORCED = frozenset(
    ("not", "if", "contains", "dependentRequired", "dependentSchemas", "unevaluatedItems")
) | {"unevaluatedProperties"}
_APPLICATORS = frozenset(("$ref", "allOf", *UNIONS))
_HARMLESS = _APPLICATORS | {"type", "enum", "const", "title", "description", "default", "$defs"}


class Place(Struct, frozen=True):
    """Where a value stands in the arguments, and the subschemas that apply there."""

    nodes: tuple[Node, ...]
    path: Path


class Constants(Struct, frozen=True):
    """Strings, numbers, booleans or null."""

    kind: str
    values: tuple[Any, ...]


class String(Struct, frozen=True):
    kind: ClassVar[str] = "string"
    least: int = 0
    most: int | None = None
    patterns: tuple[str, ...] = ()


class Array(Struct, frozen=True, eq=False):
    kind: ClassVar[str] = "array"
    first: list[Place]
    rest: Place
    least: int
    most: int | None


class Object(Struct, frozen=True, eq=False):
    """`others` are the keys that are not listed, by the pattern that they match, if any."""

    kind: ClassVar[str] = "object"
    members: dict[str, Place]
    required: set[str]
    others: dict[str | None, Place]


Form = Constants | Number | String | Array | Object


class Forms:
    """The forms in one tool's enforced schema. `gaps` gathers what they leave out."""

    def __init__(self, tool: str, schema: Json) -> None:
        self.tool = tool
        self.root = Place((schema,), ())
        self.gaps: dict[Gap, None] = {}
        self._schema = schema
        self._expansions: dict[int, tuple[Json, list[Parts]]] = {}
        self._forms: dict[tuple[int, ...], tuple[Parts, list[Form]]] = {}

    def at(self, place: Place) -> list[Form]:
        """An array or object is one form wherever its subschemas recur, so that recursion ends."""
        forms = []
        for parts in self._alternatives(place):
            key = tuple(map(id, parts))
            if key not in self._forms:
                if len(self._forms) > MAX_SCHEMA_NODES:
                    raise too_large(self.tool, f"takes more than {MAX_SCHEMA_NODES:,} forms")
                self._forms[key] = parts, list(self._read(parts, place.path))
            forms += self._forms[key][1]
        return forms

    def arguments(self) -> list[Object]:
        if not (objects := [form for form in self.at(self.root) if isinstance(form, Object)]):
            raise self.impossible(())
        return objects

    def impossible(self, path: Path) -> ToolError:
        return ToolError(
            f"tool {show(self.tool)}: no value that can be written fits its schema at"
            f" {_shown(path)}; loosen the schema there"
        )

    def miss(self, path: Path, keyword: str) -> None:
        self.gaps[Gap(self.tool, _shown(path), keyword)] = None

    def _alternatives(self, place: Place) -> list[Parts]:
        """Each way to satisfy the subschemas of a place."""
        if len(place.nodes) == 1:
            return self._expand(place.nodes[0], place.path)
        factors = [("allOf", self._expand(node, place.path)) for node in place.nodes]
        return self._multiply([()], factors, place.path)

    def _expand(self, node: Node, path: Path) -> list[Parts]:
        if isinstance(node, bool) or not node:
            return [] if node is False else [()]
        if _APPLICATORS.isdisjoint(node):
            return [(node,)]
        if id(node) not in self._expansions:
            parts = [*node.get("allOf", ())]
            if "$ref" in node:
                parts.append(self._schema["$defs"][node["$ref"].removeprefix(DEFS)])
            factors = [("allOf", self._expand(part, path)) for part in parts]
            for keyword in filter(node.__contains__, UNIONS):
                branches = [self._expand(branch, path) for branch in node[keyword]]
                factors.append((keyword, [each for branch in branches for each in branch]))
            self._expansions[id(node)] = node, self._multiply([(node,)], factors, path)
            if "oneOf" in node and self._may_overlap(node, path):
                self.miss(path, "oneOf")
        return self._expansions[id(node)][1]

    def _multiply(
        self, product: list[Parts], factors: list[tuple[str, list[Parts]]], path: Path
    ) -> list[Parts]:
        for keyword, factor in factors:
            if len(product) * len(factor) > MAX_ALTERNATIVES:
                self.miss(path, keyword)
            else:
                product = [_distinct(left + right) for left in product for right in factor]
        return product

    def _may_overlap(self, node: Json, path: Path) -> bool:
        """Whether a value that is written for one branch of a `oneOf` may fit another too."""
        options = [
            (index, (node, *parts), _admitted((node, *parts)))
            for index, branch in enumerate(node["oneOf"])
            for parts in self._expand(branch, path)
        ]
        if len(options) > MAX_ALTERNATIVES:
            return True
        for (index, parts, admitted), (other, rival, rivalling) in permutations(options, 2):
            shared = (
                (admitted & rivalling).types & _meant(parts, admitted) if index != other else ()
            )
            if shared and (shared != {"object"} or self._may_agree(parts, rival, path)):
                return True
        return False

    def _may_agree(self, parts: Parts, rival: Parts, path: Path) -> bool:
        """Whether one object may have each key that either side requires."""
        both = parts + rival
        return all(self._is_possible(_member(both, key, path)) for key in _required(both))

    def _is_possible(self, place: Place) -> bool:
        """Judges by types and constants alone, and so looks no deeper."""
        return any(_admitted(parts).types for parts in self._alternatives(place))

    def _read(self, parts: Parts, path: Path) -> Iterator[Form]:
        admitted = _admitted(parts)
        if admitted.constants:
            yield from self._constants(parts, admitted, path)
            return
        for part in parts:
            for keyword in sorted(_NEVER_ENFORCED.intersection(part)):
                self.miss(path, keyword)
        types = _meant(parts, admitted)
        if "string" in types:
            least, most = _bounds(parts, "minLength", "maxLength")
            if most is None or least <= most:
                yield String(least, most, tuple(_given(parts, "pattern")))
        if "integer" in types:
            keywords = [(k, value) for k in numbers.KEYWORDS for value in _given(parts, k)]
            if number := numbers.number("number" not in types, tuple(keywords)):
                yield number
        if "boolean" in types:
            yield Constants("boolean", (True, False))
        if "null" in types:
            yield Constants("null", (None,))
        if "array" in types:
            yield from self._array(parts, path)
        if "object" in types:
            yield from self._object(parts, path)

    def _constants(self, parts: Parts, admitted: Admitted, path: Path) -> Iterator[Form]:
        listed = next(iter([[value] for value in _given(parts, "const")] + _given(parts, "enum")))
        values = [value for value in listed if fingerprint(value) in admitted.constants]
        if not all(map(_HARMLESS.issuperset, parts)):
            from formats.tools.checking import Checker

            checker = Checker(self._schema)
            values = [v for v in values if not any(checker.violations(p, v) for p in parts)]
        scalars: dict[str, list[Any]] = {}
        for value in values:
            if isinstance(value, dict | list):
                yield from self._read((_spelled_out(value),), path)
            else:
                kind = fingerprint(value)[0]
                scalars.setdefault("number" if kind == "integer" else kind, []).append(value)
        yield from (Constants(kind, tuple(values)) for kind, values in scalars.items())

    def _array(self, parts: Parts, path: Path) -> Iterator[Array]:
        def item(index: int, step: int) -> Place:
            nodes = [
                first[index] if index < len(first := part.get("prefixItems", ())) else part["items"]
                for part in parts
                if "items" in part or index < len(part.get("prefixItems", ()))
            ]
            return Place(tuple(nodes), (*path, step))

        count = max(map(len, _given(parts, "prefixItems")), default=0)
        places = [*(item(index, index) for index in range(count)), item(count, _EACH)]
        least, most = _bounds(parts, "minItems", "maxItems")
        for index, place in enumerate(places):
            if not self._is_possible(place) and (most is None or index < most):
                most = index
        if any(_given(parts, "uniqueItems")) and (most is None or most > 1):
            self.miss(path, "uniqueItems")
        if most is None or least <= most:
            yield Array(places[:-1][:most], places[-1], least, most)

    def _object(self, parts: Parts, path: Path) -> Iterator[Object]:
        required = _required(parts)
        keys = [key for listed in _given(parts, "properties") for key in listed]
        members = {key: _member(parts, key, path) for key in dict.fromkeys([*keys, *required])}
        if not all(self._is_possible(members[key]) for key in required):
            return
        patterns = [pattern for each in _given(parts, "patternProperties") for pattern in each]
        others = {pattern: _other(parts, pattern, path) for pattern in (*patterns, None)}
        if False in _given(parts, "unevaluatedProperties"):
            del others[None]
        others = {pattern: place for pattern, place in others.items() if False not in place.nodes}
        # A key that is written for one pattern, or for none, may match another.
        if len(set(patterns)) + (None in others) > 1:
            self.miss(path, "patternProperties")
        least, most = _bounds(parts, "minProperties", "maxProperties")
        if least > len(required):
            self.miss(path, "minProperties")
        if most is not None and (others or most < len(members)):
            self.miss(path, "maxProperties")
        if any(node not in (True, {"type": "string"}) for node in _given(parts, "propertyNames")):
            self.miss(path, "propertyNames")
        yield Object(members, set(required), others)


def unwritable(tool: str, name: str) -> ToolError:
    return ToolError(
        f"tool {show(tool)}: this format cannot write the name {show(name)};"
        " use letters, digits, `_`, `-` and `.`"
    )


def _shown(path: Path) -> str:
    return show_path(path).replace(f"[{_EACH}]", "[*]")


def _given(parts: Parts, keyword: str) -> list[Any]:
    return [part[keyword] for part in parts if keyword in part]


def _bounds(parts: Parts, lower: str, upper: str) -> tuple[int, int | None]:
    least, most = max(_given(parts, lower), default=0), min(_given(parts, upper), default=None)
    return int(least), None if most is None else int(min(most, _MAX_COUNT))


def _distinct(parts: Iterable[Json]) -> Parts:
    return tuple({id(part): part for part in parts}.values())


def _admitted(parts: Parts) -> Admitted:
    return reduce(and_, map(own_types, parts), ANYTHING)


def _meant(parts: Parts, admitted: Admitted) -> frozenset[str]:
    """A schema that lists properties or items means an object or array, even with no `type`."""
    if admitted is ANYTHING:
        for keyword, kind in (("properties", "object"), ("items", "array")):
            if _given(parts, keyword):
                return frozenset([kind])
    return admitted.types


def _required(parts: Parts) -> list[str]:
    return list(dict.fromkeys(key for keys in _given(parts, "required") for key in keys))


def _member(parts: Parts, key: str, path: Path) -> Place:
    nodes: list[Node] = []
    for part in parts:
        own = [part["properties"][key]] if key in part.get("properties", ()) else []
        if "patternProperties" in part:
            from formats.tools.patterns import matches

            own += [node for p, node in part["patternProperties"].items() if matches(p, key)]
        nodes += own or [part.get("additionalProperties", True)]
    return Place(tuple(nodes), (*path, key))


def _other(parts: Parts, pattern: str | None, path: Path) -> Place:
    nodes = [
        part.get("patternProperties", {}).get(pattern, part.get("additionalProperties", True))
        for part in parts
    ]
    return Place(tuple(nodes), (*path, _EACH))


def _spelled_out(value: dict[str, Any] | list[Any]) -> Json:
    """The schema that admits just this array or object."""
    if isinstance(value, list):
        items = [{"const": item} for item in value]
        return {"type": "array", "prefixItems": items, "minItems": len(items), "items": False}
    members = {key: {"const": item} for key, item in value.items()}
    return {"properties": members, "required": list(value), "additionalProperties": False}
