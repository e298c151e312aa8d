"""The JSON types that a tool's parameters admit, by which inline values are read and written."""

from collections.abc import Hashable, Iterable
from functools import reduce
from operator import and_, or_
from typing import Any

from msgspec import Struct

from formats.tools.schema import UNIONS, Json, Node, Schema, type_list
from formats.tools.values import JSON_TYPES, fingerprint


class Admitted(Struct, frozen=True):
    """Every value of the `whole` types, and the `constants` (as fingerprints)."""

    whole: frozenset[str]
    constants: frozenset[tuple[str, Hashable]] = frozenset()

    @property
    def types(self) -> frozenset[str]:
        """The names of the admitted types. Wherever "number" is admitted whole, so is "integer"."""
        return self.whole.union([name for name, _ in self.constants])

    @property
    def spelled_types(self) -> frozenset[str]:
        """The types that an inline value may look like. `2.0` spells the constant 2."""
        types = self.types
        return types | {"number"} if "integer" in types and "string" not in self.whole else types

    @property
    def strings(self) -> list[str]:
        """The string constants that are not also the JSON text of another admitted value."""
        strings = sorted(str(text) for name, text in self.constants if name == "string")
        if self.types == {"string"}:
            return strings
        return [text for text in strings if not self._admits_json(text)]

    def __and__(self, other: "Admitted") -> "Admitted":
        if self is ANYTHING or other is ANYTHING:
            return other if self is ANYTHING else self
        constants = self.constants | other.constants
        shared = [c for c in constants if self.admits(c) and other.admits(c)]
        return Admitted(self.whole & other.whole, frozenset(shared))

    def __or__(self, other: "Admitted") -> "Admitted":
        return either([self, other])

    def admits(self, constant: tuple[str, Hashable]) -> bool:
        return constant[0] in self.whole or constant in self.constants

    def _admits_json(self, text: str) -> bool:
        from formats._core import loads

        try:
            value = loads(text)
        except ValueError:
            return False
        return not isinstance(value, str) and self.admits(fingerprint(value))


ANYTHING = Admitted(JSON_TYPES)
NOTHING = Admitted(frozenset())


class Parameters(Struct, frozen=True):
    """What each declared top-level parameter admits, and what any `other` does."""

    declared: dict[str, Admitted]
    other: Admitted = ANYTHING


def either(options: Iterable[Admitted]) -> Admitted:
    whole: set[str] = set()
    constants: set[tuple[str, Hashable]] = set()
    for option in options:
        whole |= option.whole
        constants |= option.constants
    return Admitted(frozenset(whole), frozenset(constants))


def own_types(node: Node) -> Admitted:
    """What a subschema admits by its own `type`, `enum` and `const`."""
    if isinstance(node, bool):
        return ANYTHING if node else NOTHING
    admitted = ANYTHING
    if "type" in node:
        names = type_list(node["type"])
        admitted = Admitted(frozenset([*names, "integer"] if "number" in names else names))
    if "enum" in node:
        admitted &= _constants(node["enum"])
    if "const" in node:
        admitted &= _constants([node["const"]])
    return admitted


def read_parameters(schema: Schema) -> Parameters:
    return TypeReader(schema).parameters(schema.root)


class TypeReader:
    """Visits each subschema once, however many `$ref`s lead to it."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._admitted: dict[int, Admitted] = {}
        self._parameters: dict[int, Parameters] = {}

    def admitted(self, node: Node) -> Admitted:
        if isinstance(node, bool):
            return own_types(node)
        if id(node) not in self._admitted:
            parts = [own_types(node), *map(self.admitted, self._parts(node))]
            parts += [either(map(self.admitted, node[k])) for k in UNIONS if k in node]
            admitted = reduce(and_, parts)
            if node.get("nullable") is True:
                admitted |= Admitted(frozenset(["null"]))
            self._admitted[id(node)] = admitted
        return self._admitted[id(node)]

    def parameters(self, node: Json) -> Parameters:
        if id(node) not in self._parameters:
            declared = {name: self.admitted(p) for name, p in node.get("properties", {}).items()}
            others = [node.get("additionalProperties"), *node.get("patternProperties", {}).values()]
            typed = [self.admitted(other) for other in others if isinstance(other, dict)]
            parts = [Parameters(declared, either(typed) if typed else ANYTHING)]
            parts += map(self.parameters, self._parts(node))
            for keywords in (("anyOf",), ("oneOf",), ("then", "else", "dependentSchemas")):
                branches = [b for k in keywords if k in node for b in self._schema.applied(node, k)]
                if branches:
                    parts.append(self._of_branches(branches, parts))
            self._parameters[id(node)] = _merge(parts, and_)
        return self._parameters[id(node)]

    def _of_branches(self, branches: list[Json], certain: list[Parameters]) -> Parameters:
        """A branch narrows a parameter of its holder only if every branch does."""
        options = list(map(self.parameters, branches))
        merged = _merge(options, or_)
        for name in [name for part in certain for name in part.declared]:
            if len(options) == 1 or not all(name in option.declared for option in options):
                merged.declared.pop(name, None)
        return merged

    def _parts(self, node: Json) -> list[Json]:
        present = [keyword for keyword in ("$ref", "allOf") if keyword in node]
        return [part for keyword in present for part in self._schema.applied(node, keyword)]


def _merge(parts: list[Parameters], combine: Any) -> Parameters:
    declared: dict[str, Admitted] = {}
    for part in parts:
        for name, admitted in part.declared.items():
            declared[name] = combine(declared[name], admitted) if name in declared else admitted
    return Parameters(declared, reduce(combine, [part.other for part in parts]))


def _constants(values: list[Any]) -> Admitted:
    return Admitted(frozenset(), frozenset(map(fingerprint, values)))
