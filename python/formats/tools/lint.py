"""What in a tool's definition is wrong, or makes bad calls likelier."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from formats.conversation import Tool
from formats.errors import ToolError
from formats.tools.parameters import TypeReader
from formats.tools.schema import IN_PLACE, Json, Schema, subschemas, walk
from formats.tools.toolset import as_toolset
from formats.tools.values import JSON_TYPES, Path, show, show_path

_UNENFORCEABLE = (
    *("not", "if", "uniqueItems", "contains", "propertyNames", "dependencies"),
    *("dependentRequired", "dependentSchemas", "unevaluatedProperties", "unevaluatedItems"),
    *("minProperties", "maxProperties"),
)
# Escapes and classes are matched too, so that what they hold is not taken for syntax.
_PATTERN_PIECE = re.compile(
    r"(\\[1-9k]|\(\?(?:<?[=!]|P=|[aimsux-]+[:)]))|\\.|\[(?:\\.|[^\[\]\\])*\]"
)


class Remark(NamedTuple):
    """`path` is a place in the schema; it is empty for the tool as a whole."""

    kind: str
    path: str
    message: str


def lint(tool: Tool) -> Iterator[Remark]:
    if not (tool.description or "").strip():
        yield Remark("missing_description", "", "the tool has no description")
    for fault in as_toolset([tool]).faults(tool.name):
        yield Remark("bad_schema", "", fault)
    try:
        schema = Schema(tool)
    except ToolError:  # Among the faults above.
        return
    if tool.freeform:
        return
    types, nodes = TypeReader(schema), list(walk(schema.root))
    yield from _undeclared(schema, nodes)
    for name, node in schema.root.get("properties", {}).items():
        if isinstance(node, dict) and not _is_described(node, schema):
            path = show_path(("properties", name))
            yield Remark("missing_description", path, "the parameter has no description")
    for steps, node in nodes:
        for items in subschemas(node, "items"):
            if "object" in (whole := types.admitted(items).whole) and whole != JSON_TYPES:
                message = "a nested array of objects, where models tend to invent keys"
                yield Remark("nested_array", show_path(steps), message)
        for keyword in _unenforceable(node, types):
            message = f"strict sampling cannot enforce {keyword}; check still does"
            yield Remark("unenforceable", show_path(steps), message)


def _is_described(node: Json, schema: Schema) -> bool:
    described = [node, *(schema.applied(node, "$ref") if "$ref" in node else ())]
    return any(each.get("description", "").strip() for each in described)


def _undeclared(schema: Schema, nodes: list[tuple[Path, Json]]) -> Iterator[Remark]:
    """A part of a composition may require what any other subschema declares."""
    anywhere = {name for _, node in nodes for name in node.get("properties", ())}
    holders = [node for _, node in nodes if not IN_PLACE.isdisjoint(node)]
    composed = set(map(id, holders))
    for node in holders:
        for keyword in IN_PLACE.intersection(node) - {"$ref"}:
            composed.update(map(id, schema.applied(node, keyword)))
    for steps, node in nodes:
        declared = anywhere if id(node) in composed else node.get("properties", ())
        # A free-form object may ask for a key without describing it.
        if "properties" in node or not steps:
            for name in node.get("required", ()):
                if name not in declared:
                    message = f"{show(name)} is required but not declared"
                    yield Remark("undeclared_required", show_path(steps), message)


def _unenforceable(node: Json, types: TypeReader) -> Iterator[str]:
    yield from (keyword for keyword in _UNENFORCEABLE if node.get(keyword))
    if any(_PATTERN_PIECE.findall(node.get("pattern", ""))):
        yield "a pattern with lookaround, back references or flags"
    if len(node.get("patternProperties", ())) > 1:
        yield "patternProperties that may overlap"
    whole = [name for branch in node.get("oneOf", ()) for name in types.admitted(branch).whole]
    if len(set(whole)) < len(whole):
        yield "that only one branch of oneOf fits, where they overlap"
