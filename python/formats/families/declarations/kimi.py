"""The TypeScript notation of Kimi K2.5 and later."""

from typing import TYPE_CHECKING, Any

from formats._core import dumps
from formats.families.declarations import Declarations, Definition, Escape
from formats.families.declarations.schemas import Json, branches, has_parameters, inlined
from formats.families.declarations.typescript import key, quoted, read_tools, tool_name

if TYPE_CHECKING:
    from formats.tools import Toolset

_INDENT = "  "
_DEFINED = "#/$defs/"
_IN_A_LIST = {"integer": "number", "object": "{}", "array": "Array<any>"}
_CONSTRAINTS = {
    "string": ("maxLength", "minLength", "pattern"),
    "number": ("maximum", "minimum"),
    "integer": ("maximum", "minimum"),
    "array": ("maxItems", "minItems"),
}


class KimiTypeScript(Declarations, frozen=True):
    def write(self, tools: "Toolset", escape: Escape) -> list[str]:
        lines = []
        for tool in tools:
            schema = tools.schema(tool.name)
            if not _is_expressible(schema):
                schema = inlined(tool)
            for name, node in schema.get("$defs", {}).items():
                lines.append(f"{_description(node, '')}interface {name} {_type(node, '')}")
            comment = _description({"description": tool.description}, "")
            lines.append(
                f"{comment}type {tool_name(tool.name)} = (_: {_object(schema, '')}) => any;"
            )
        return ["\n".join(lines)]

    def read(self, text: str) -> list[Definition]:
        return read_tools(text)


def _is_expressible(schema: Json) -> bool:
    """Whether it has no `allOf`, and refers only to its own `$defs`, by name."""
    from formats.tools.schema import walk

    defined = schema.get("$defs", {})
    if "$ref" in schema or not all(name.isidentifier() for name in defined):
        return False
    known = {None, *(_DEFINED + name for name in defined)}
    return all("allOf" not in node and node.get("$ref") in known for _, node in walk(schema))


def _type(node: Any, indent: str) -> str:
    if not isinstance(node, dict):
        return "any" if node else "null"
    kind = node.get("type", "object" if "properties" in node else "any")
    if "$ref" in node:
        return str(node["$ref"]).removeprefix(_DEFINED)
    if union := node.get("anyOf") or _hidden_union(node):
        return " | ".join(_type(branch, indent) for branch in union)
    if node.get("enum"):
        return " | ".join(quoted(v) if isinstance(v, str) else dumps(v) for v in node["enum"])
    if isinstance(kind, list):
        return " | ".join(_IN_A_LIST.get(name) or name for name in kind)
    if kind == "object":
        return _object(node, indent)
    if kind != "array":
        return "number" if kind == "integer" else str(kind)
    items, inner = node.get("items"), indent + _INDENT
    items = items if isinstance(items, dict) else {}
    if comments := _comments(items, inner):
        return f"Array<\n{comments}{inner}{_type(items, inner)}\n{indent}>"
    return f"Array<{_type(items, indent)}>"


def _hidden_union(node: Json) -> list[Json]:
    """Alternatives that the official notation has no way to show."""
    if (
        "oneOf" in node
        and not node.get("properties")
        and ("type" not in node or has_parameters(node))
    ):
        return list(node["oneOf"])
    return branches(node)


def _object(node: Json, indent: str) -> str:
    inner = indent + _INDENT
    required = set(node.get("required", ()))
    members = []
    properties = node.get("properties", {})
    for name in sorted(properties, key=lambda name: (name not in required, name)):
        member = properties[name]
        comments = _comments(member, inner)
        if isinstance(member, dict) and member.get("default") is not None:
            comments += f"{inner}// Default: {dumps(member['default'])}\n"
        label = key(name) + ("" if name in required else "?")
        members.append(f"{comments}{inner}{label}: {_type(member, inner)}")
    if (others := node.get("additionalProperties")) is not None:
        written = "never" if others is False else _type(others, inner)
        members.append(f"{inner}[k: string]: {written}")
    return "{\n" + ",\n".join(members) + f"\n{indent}}}" if members else "{}"


def _comments(node: Any, indent: str) -> str:
    if not isinstance(node, dict):
        return ""
    is_plain = isinstance(node.get("type"), str) and node.keys().isdisjoint(
        ("$ref", "anyOf", "enum")
    )
    names = _CONSTRAINTS.get(node["type"], ()) if is_plain else ()
    limits = ", ".join(f"{name}: {node[name]}" for name in names if name in node)
    return _description(node, indent) + _description({"description": limits}, indent)


def _description(node: Any, indent: str) -> str:
    text = node.get("description") if isinstance(node, dict) else None
    return (
        "".join((line and f"{indent}// {line}") + "\n" for line in text.split("\n")) if text else ""
    )
