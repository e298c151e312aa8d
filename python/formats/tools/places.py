"""What a schema asks of the value at one place, gathered from all the subschemas that apply."""

from collections.abc import Iterable
from functools import cached_property, reduce
from operator import and_

from formats.tools.checking import ENFORCED, Checker, subschemas_for
from formats.tools.names import fold
from formats.tools.parameters import ANYTHING, own_types
from formats.tools.schema import UNIONS, Json, Node, type_list, walk
from formats.tools.values import TYPE_NAMES

_FOLLOWED = frozenset(("$ref", "allOf", "anyOf"))
# The keywords that guide repair. A subschema with any other is put to the validator as well.
_GUIDING = _FOLLOWED | {"type", "enum", "const", "required", "items", "prefixItems"}
_GUIDING |= {"properties", "patternProperties", "additionalProperties"}
_NO_VALUE: Json = {"enum": []}


class Places:
    """The places of one tool's schema, each built when a value first reaches it."""

    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self._built: dict[tuple[frozenset[int], frozenset[int]], Place] = {}
        self.root = self.place([checker.schema])

    @cached_property
    def keys(self) -> list[tuple[str, "Place"]]:
        """Every property that the schema declares, at any depth."""
        holders = [node.get("properties", {}) for _, node in walk(self.checker.schema)]
        return [(key, self.place([node])) for holder in holders for key, node in holder.items()]

    def place(self, nodes: Iterable[Node], within: "Place | None" = None) -> "Place":
        """The place where `nodes` apply. They are a branch of the first union `within` a place."""
        parts = {id(part): part for part in within.parts} if within else {}
        unions = {id(union["anyOf"]): union for union in within.unions[1:]} if within else {}
        queue, seen = list(nodes), set(parts)
        for node in queue:
            if node is True or id(node) in seen:
                continue
            seen.add(id(node))
            part = _NO_VALUE if node is False else node
            if (ENFORCED - _FOLLOWED) & part.keys():
                parts[id(part)] = part
            unions |= {id(part[word]): {"anyOf": part[word]} for word in UNIONS if word in part}
            queue += part.get("allOf", ())
            if "$ref" in part:
                queue.append(self.checker.target(part["$ref"]))
        key = frozenset(parts), frozenset(unions)
        if key not in self._built:
            self._built.setdefault(key, Place(self, list(parts.values()), list(unions.values())))
        return self._built[key]


class Place:
    """All of `parts` apply here, and one branch of each of `unions`."""

    def __init__(self, places: Places, parts: list[Json], unions: list[Json]) -> None:
        self._places = places
        self.parts, self.unions = parts, unions
        self.admitted = reduce(and_, map(own_types, parts), ANYTHING)
        self.types = self.admitted.types
        self.required = dict.fromkeys(name for part in parts for name in part.get("required", ()))
        self.tested = [part for part in parts if (ENFORCED - _GUIDING) & part.keys()]
        written = [type_list(part["type"]) for part in parts if "type" in part]
        self.wants_integer = any("integer" in names and "number" not in names for names in written)

    @cached_property
    def branches(self) -> list["Place"]:
        return [self._places.place([branch], self) for branch in self.unions[0]["anyOf"]]

    @cached_property
    def scalars(self) -> frozenset[type]:
        """The scalar types of which every value is valid here."""
        if self.tested:
            return frozenset()
        if self.unions:
            # A further union could multiply the branches, so it is left for a value to reach.
            return frozenset().union(*[b.scalars for b in self.branches if not b.unions])
        kinds = (str, int, float, bool, type(None))
        return frozenset(kind for kind in kinds if TYPE_NAMES[kind] in self.admitted.whole)

    @cached_property
    def declared(self) -> dict[str, "Place"]:
        """The keys that are listed here and admitted, with the places of their values."""
        names = [name for part in self.parts for name in part.get("properties", ())]
        return {name: place for name in names if (place := self.member(name))}

    @cached_property
    def folded(self) -> dict[str, str | None]:
        """The declared keys without case or separators; None where two of them are then alike."""
        keys: dict[str, str | None] = {}
        for name in self.declared:
            keys[fold(name)] = None if fold(name) in keys else name
        return keys

    @cached_property
    def items(self) -> list["Place"]:
        """The places of an array's items. The last is that of all the rest."""
        count = max([len(part.get("prefixItems", ())) for part in self.parts], default=0)
        return [
            self._places.place([_item(part, index) for part in self.parts])
            for index in range(count + 1)
        ]

    def member(self, key: str) -> "Place | None":
        """The place of the value of `key`; None if the key is not admitted."""
        nodes = [node for part in self.parts for node in subschemas_for(part, key)]
        return None if False in nodes else self._places.place(nodes)

    def could_hold(self, type_name: str) -> bool:
        return type_name in self.types and (
            not self.unions or any(type_name in branch.types for branch in self.branches)
        )


def _item(node: Json, index: int) -> Node:
    prefix = node.get("prefixItems", ())
    item: Node = prefix[index] if index < len(prefix) else node.get("items", True)
    return item
