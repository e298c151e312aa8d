"""The schema that check, repair and grammars enforce.

It is draft 2020-12 whatever was written, and each `$ref` in it is `#/$defs/NAME`. When closed,
an object that lists its properties admits no others unless it says so. Several subschemas may
apply to one value, so each admits what those beside it list: the parts of an `allOf` pool their
properties, and a union's branch has its holder's but not another branch's.
"""

from collections.abc import Iterable
from typing import Any

from formats.tools.limits import MAX_SCHEMA_NODES
from formats.tools.schema import (
    HOLDS_LIST,
    HOLDS_MAP,
    HOLDS_ONE,
    IN_PLACE,
    UNIONS,
    Json,
    Node,
    Schema,
    subschemas,
    too_large,
)

DEFS = "#/$defs/"

# The other subschemas that may apply to the same value; None where nothing is to be closed.
_Beside = list[Json] | None

_LEFT_OUT = frozenset(("$defs", "definitions", "$id", "$anchor", "$schema", "nullable"))
# These test a value rather than describe it, so closing them would change the test.
_TESTS = frozenset(("if", "not", "contains", "propertyNames"))
_ITEMS = ("items", "prefixItems", "additionalItems")
_OTHERS = ("additionalProperties", "patternProperties")
_STRUCTURE = frozenset(("properties", "required", "unevaluatedProperties", *_OTHERS, *_ITEMS))


def closed_schema(schema: Schema) -> Json:
    return _Rewriter(schema).rewrite([])


def open_schema(schema: Schema) -> Json:
    """The same form, under plain JSON Schema rules."""
    return _Rewriter(schema).rewrite(None)


class _Rewriter:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._visits = 0
        self._names: dict[tuple[int, frozenset[int] | None], str] = {}
        self._pending: dict[str, tuple[Node, _Beside]] = {}
        self._defs: Json = {}

    def rewrite(self, beside: _Beside) -> Json:
        root = self._object(self._schema.root, beside)
        while self._pending:
            name = next(iter(self._pending))
            self._defs[name] = self._node(*self._pending.pop(name))
        return {"type": "object", **root, **({"$defs": self._defs} if self._defs else {})}

    def _node(self, node: Node, beside: _Beside) -> Node:
        if isinstance(node, bool):
            return node
        result = self._object(node, beside)
        return {"anyOf": [result, {"type": "null"}]} if node.get("nullable") is True else result

    def _object(self, node: Json, beside: _Beside) -> Json:
        self._count(1)
        if "unevaluatedProperties" in node or "unevaluatedItems" in node:
            self._count_every_path(node)
        others = None if beside is None else beside + self._below(node, IN_PLACE)
        result: Json = {}
        for keyword, value in node.items():
            if keyword in _LEFT_OUT:
                continue
            if keyword == "$ref":
                result[keyword] = self._ref(value, self._beside(node, keyword, None, beside))
            elif keyword in HOLDS_ONE or keyword in HOLDS_LIST or keyword in HOLDS_MAP:
                result[keyword] = self._held(node, keyword, beside, others)
            else:
                result[keyword] = value
        # Servers write a free-form object with `"properties": {}`; a tool so written takes nothing.
        lists = node.get("properties") or ("properties" in node and node is self._schema.root)
        if lists and others is not None:
            _close(result, others)
        return _upgrade(result)

    def _held(self, node: Json, keyword: str, beside: _Beside, others: _Beside) -> Any:
        """The subschemas under one keyword, each rewritten with those that stand beside it."""
        of_branches = self._beside(node, keyword, None, beside) if keyword in UNIONS else None

        def rewrite(child: Any, name: str = "") -> Any:
            if not isinstance(child, dict):
                return child
            if others is None or keyword in _TESTS:
                return self._node(child, None)
            if keyword in UNIONS:
                return self._node(child, of_branches)
            if keyword in IN_PLACE:
                return self._node(child, self._beside(node, keyword, child, beside))
            if keyword == "properties":
                peers = [other.get(keyword, {}).get(name) for other in others]
            else:
                alike = _ITEMS if keyword in _ITEMS else _OTHERS
                peers = [peer for o in others for k in alike for peer in subschemas(o, k)]
            return self._node(child, self._in_place(peers) if peers else [])

        held = node[keyword]
        if keyword in HOLDS_MAP:
            return {name: rewrite(child, name) for name, child in held.items()}
        return list(map(rewrite, held)) if isinstance(held, list) else rewrite(held)

    def _beside(self, node: Json, keyword: str, child: Json | None, beside: _Beside) -> _Beside:
        """What applies along with `child`, or with any one child, under an in-place keyword."""
        if beside is None:
            return None
        siblings = [] if child is None else subschemas(node, keyword)
        return [
            *beside,
            *([] if _STRUCTURE.isdisjoint(node) else [node]),
            *self._below(node, IN_PLACE - {keyword}),
            *self._in_place(sibling for sibling in siblings if sibling is not child),
        ]

    def _below(self, node: Json, keywords: frozenset[str]) -> list[Json]:
        if keywords.isdisjoint(node):
            return []
        return self._in_place(self._children(node, keywords))

    def _children(self, node: Json, keywords: frozenset[str]) -> list[Json]:
        present = [keyword for keyword in node if keyword in keywords and keyword != "not"]
        return [child for keyword in present for child in self._schema.applied(node, keyword)]

    def _in_place(self, nodes: Iterable[Any]) -> list[Json]:
        """Those of `nodes`, and of all that they apply in place, that give a value structure."""
        queue, found = list(nodes), {}
        for node in queue:
            if isinstance(node, dict) and id(node) not in found:
                found[id(node)] = node
                queue += self._children(node, IN_PLACE)
        self._count(len(queue))
        return [node for node in found.values() if not _STRUCTURE.isdisjoint(node)]

    def _ref(self, ref: str, beside: _Beside) -> str:
        """A target is written once for each company that it is found in."""
        target = self._schema.targets[ref]
        key = id(target), None if beside is None else frozenset(map(id, beside))
        if key not in self._names:
            name = "".join(c if c.isascii() and c.isalnum() else "_" for c in ref.split("/")[-1])
            while not name or name in self._defs:
                name += f"_{len(self._defs)}"
            self._names[key], self._defs[name], self._pending[name] = name, True, (target, beside)
        return DEFS + self._names[key]

    def _count_every_path(self, node: Json) -> None:
        """To learn what is evaluated, the validator follows each `$ref` as often as it is met."""
        queue = [node]
        for each in queue:
            queue += (children := self._children(each, IN_PLACE))
            self._count(len(children))

    def _count(self, visits: int) -> None:
        self._visits += visits
        if self._visits > MAX_SCHEMA_NODES:
            cause = f"expands to more than {MAX_SCHEMA_NODES:,} subschemas"
            raise too_large(self._schema.name, cause)


def _close(node: Json, others: list[Json]) -> None:
    if "additionalProperties" in node:
        return
    group = [node, *others]
    for member in group:
        if (
            "unevaluatedProperties" in member
            or member.get("additionalProperties", False) is not False
        ):
            return
    for member in group:
        for name in (*member.get("properties", ()), *member.get("required", ())):
            node["properties"].setdefault(name, {})
        for pattern in list(member.get("patternProperties", ())):
            node.setdefault("patternProperties", {}).setdefault(pattern, {})
    node["additionalProperties"] = False


def _upgrade(node: Json) -> Json:
    """Respells the keywords of drafts 4 to 7."""
    rest = node.pop("additionalItems", True)
    if isinstance(node.get("items"), list):
        node["prefixItems"], node["items"] = node["items"] or [True], rest
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(flag), bool) and node.pop(flag) and bound in node:
            node[flag] = node.pop(bound)
    for name, needs in node.pop("dependencies", {}).items():
        keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
        node[keyword] = {**node.get(keyword, {}), name: needs}
    return node
