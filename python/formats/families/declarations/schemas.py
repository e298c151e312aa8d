"""Schemas for the notations that have no references, so that no parameter is hidden behind one."""

from typing import Any

from formats.conversation import Tool
from formats.families.markup import Unwritable

Json = dict[str, Any]

# References can double a schema's size at each level.
MAX_INLINED_NODES = 100_000


def inlined(tool: Tool) -> Json:
    """The tool's standard schema with each `$ref` and `allOf` merged into its place.

    A reference back to a schema that is being expanded admits anything.
    """
    from formats.tools.schema import Schema

    schema = Schema(tool)
    budget = MAX_INLINED_NODES

    def expand(node: Any, open_refs: tuple[str, ...]) -> Json:
        nonlocal budget
        if (budget := budget - 1) < 0:
            raise Unwritable(
                f"the references of `{tool.name}` expand to over {MAX_INLINED_NODES:,} schemas"
            )
        if not isinstance(node, dict):
            return {}
        own = {key: value for key, value in node.items() if key not in _MERGED}
        if "properties" in own:
            own["properties"] = {k: expand(v, open_refs) for k, v in own["properties"].items()}
        if "items" in own:
            own["items"] = expand(own["items"], open_refs)
        for union in ("anyOf", "oneOf"):
            if union in own:
                own[union] = [expand(branch, open_refs) for branch in own[union]]
        parts = [expand(part, open_refs) for part in node.get("allOf", ())]
        if (ref := node.get("$ref")) and ref not in open_refs:
            parts.append(expand(schema.targets[ref], (*open_refs, ref)))
        for part in parts:
            own = _merge(part, own)
        return own if "type" in own or "properties" not in own else {"type": "object", **own}

    return expand(schema.root, ("#",))


_MERGED = frozenset(("$ref", "allOf", "$defs", "definitions"))


def _merge(base: Json, own: Json) -> Json:
    merged = base | own
    if "properties" in base and "properties" in own:
        merged["properties"] = base["properties"] | own["properties"]
    if "required" in base and "required" in own:
        merged["required"] = list(dict.fromkeys(base["required"] + own["required"]))
    return merged


def has_parameters(node: Json) -> bool:
    """Whether an inlined schema names a parameter at any depth."""
    inner = [*node.get("anyOf", ()), *node.get("oneOf", ())]
    return bool(node.get("properties")) or any(
        map(has_parameters, [*inner, node["items"]] if "items" in node else inner)
    )


def branches(node: Json) -> list[Json]:
    """The alternatives of an `anyOf` or of a list of types, if that hides parameters."""
    kinds = node.get("type")
    if isinstance(kinds, list) and has_parameters(node):
        shared: Json = {
            key: node[key] for key in ("properties", "required", "items") if key in node
        }
        return [{"type": kind, **(shared if kind in ("object", "array") else {})} for kind in kinds]
    if kinds is None and any(map(has_parameters, union := node.get("anyOf", []))):
        return list(union)
    return []
