"""Harmony's TypeScript notation.

It is what `openai-harmony` writes, except where that would hide a parameter, or let a line break
or a quote in a description, a key or a value end its place.
"""

from typing import TYPE_CHECKING, Any

from formats._core import dumps
from formats.conversation import Tool
from formats.families.declarations import Declarations, Definition, Escape
from formats.families.declarations.schemas import Json, branches, inlined
from formats.families.declarations.typescript import key, quoted, read_tools, tool_name

if TYPE_CHECKING:
    from formats.tools import Toolset

_SCALARS = {"number": "number", "integer": "number", "boolean": "boolean"}


class HarmonyTypeScript(Declarations, frozen=True):
    def write(self, tools: "Toolset", escape: Escape) -> list[str]:
        return ["\n".join(map(_declaration, tools))]

    def read(self, text: str) -> list[Definition]:
        return read_tools(text)


def _declaration(tool: Tool) -> str:
    description = (tool.description or "").replace("\r\n", "\n")
    comment = _comment(description.removesuffix("\n"), "") if description else ""
    if tool.freeform:
        argument = "_: string"
    elif tool.parameters is None:
        argument = ""
    else:
        argument = "_: " + (_type(inlined(tool), "") if tool.parameters else "any")
    return f"{comment}type {tool_name(tool.name)} = ({argument}) => any;\n"


def _type(node: Json, indent: str) -> str:
    kind = node.get("type")
    if variants := _variants(node):
        return "".join("\n" + _variant(each, indent, each.get("description")) for each in variants)
    if isinstance(kind, list):
        return " | ".join("number" if name == "integer" else name for name in kind)
    if kind == "object":
        required = set(node.get("required", ()))
        members = [
            _member(key(name) + ("" if name in required else "?"), member, indent)
            for name, member in node.get("properties", {}).items()
        ]
        return f"{_comment(node.get('description'), indent)}{{\n{''.join(members)}{indent}}}"
    if kind == "array":
        return _type(node["items"], indent) + "[]" if "items" in node else "Array<any>"
    if kind == "string":
        choices = [quoted(choice) for choice in node.get("enum", ()) if isinstance(choice, str)]
        return " | ".join(choices) or "string"
    return _SCALARS.get(kind or "", "any")


def _variants(node: Json) -> list[Json]:
    if "oneOf" not in node:
        return [_or_null(branch) for branch in branches(node)]
    variants: list[Json] = node["oneOf"]
    if not node.get("properties"):
        return variants
    # Properties beside the union belong to each of its branches.
    return [
        {
            "type": "object",
            **variant,
            "properties": node["properties"] | variant.get("properties", {}),
            "required": [*node.get("required", ()), *variant.get("required", ())],
        }
        for variant in variants
    ]


def _or_null(branch: Json) -> Json:
    """`null` has a name only in a list of types."""
    return {**branch, "type": ["null"]} if branch.get("type") == "null" else branch


def _member(label: str, node: Json, indent: str) -> str:
    variants, description = _variants(node), node.get("description")
    text = _comment(node["title"], indent) + f"{indent}//\n" if "title" in node else ""
    if not variants:
        text += _comment(description, indent)
    if isinstance(examples := node.get("examples"), list) and examples:
        lines = [f"- {_in_comment(each)}" for each in examples if isinstance(each, str)]
        text += _comment("\n".join(["Examples:", *lines]), indent)
    default = _default(node)
    if not variants:
        written = _nullable(node, _type(node, indent + "    "))
        return f"{text}{indent}{label}: {written},{default and ' // ' + default}\n"

    is_above = description is not None and description != variants[0].get("description")
    text += _comment(description if is_above else None, indent) + _comment(default or None, indent)
    text += f"{indent}{label}:\n"
    for position, variant in enumerate(variants):
        own = variant.get("description")
        is_hidden = own == description or (is_above and position == 0)
        text += _variant(variant, indent, None if is_hidden else own) + "\n"
    return f"{text}{indent},\n"


def _variant(node: Json, indent: str, description: str | None) -> str:
    remarks = [] if description is None else [description.replace("\n", " ")]
    remarks += filter(None, [_default(node)])
    written = _nullable(node, _type(node, indent + "   "))
    return f"{indent} | {written}" + (" // " + " ".join(remarks) if remarks else "")


def _nullable(node: Json, written: str) -> str:
    return (
        written + " | null" if node.get("nullable") is True and "null" not in written else written
    )


def _default(node: Json) -> str:
    if "default" not in node:
        return ""
    value: Any = node["default"]
    if not isinstance(value, str):
        return "default: " + dumps(value, True)
    return "default: " + (value if node.get("enum") and "\n" not in value else _in_comment(value))


def _in_comment(text: str) -> str:
    return dumps(text) if "\n" in text else f'"{text}"'


def _comment(text: str | None, indent: str) -> str:
    return "" if text is None else f"{indent}// " + text.replace("\n", f"\n{indent}// ") + "\n"
