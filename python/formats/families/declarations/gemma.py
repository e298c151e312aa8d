"""Gemma's notation: a part of JSON Schema, in the literal syntax of its calls."""

from typing import TYPE_CHECKING, Any, ClassVar

from msgspec.structs import replace

from formats.conversation import Tool, ToolCall
from formats.families.declarations import DeclaredAsCalls, Definition, Escape, declared
from formats.families.declarations.schemas import Json, branches, has_parameters, inlined
from formats.families.literals import LiteralWriter, Written, by_key
from formats.families.markup import Markup, Unwritable
from formats.families.reply import Calls, Literals, Reply

if TYPE_CHECKING:
    from formats.tools import Toolset

_OPENER, _CLOSER, _KEYWORD = "<|tool>", "<tool|>", "declaration:"
_SHOWN_AS_PROPERTIES = ("additionalProperties", "default", "examples", "title")


class GemmaTools(DeclaredAsCalls, frozen=True):
    frame: ClassVar[tuple[str, str]] = (_OPENER, _CLOSER)

    syntax: Literals

    def write(self, tools: "Toolset", escape: Escape) -> list[str]:
        writer = LiteralWriter(self.syntax, "tools")
        out: list[str] = []
        for tool in tools:
            if not set(tool.name).isdisjoint("{<`") or tool.name.split() != [tool.name]:
                raise Unwritable(f"Gemma cannot declare the name {tool.name!r}", "rename the tool")
            out += (Markup((_CLOSER + _OPENER if out else "") + _KEYWORD, "tools"), tool.name)
            writer.value(out, self._declaration(tool))
        return out

    @property
    def reply(self) -> Reply:
        return Reply(Calls(f"{_OPENER}{_KEYWORD}{{name}}{{arguments}}{_CLOSER}", self.syntax), ())

    def definition(self, call: ToolCall) -> Definition:
        description, parameters = map(call.arguments.get, ("description", "parameters"))
        return declared(call.name, description or None, _standard(parameters))

    def _declaration(self, tool: Tool) -> Json:
        declaration: Json = {"description": tool.description or ""}
        if tool.parameters or tool.freeform:
            schema = inlined(tool)
            parameters = {
                "properties": self._properties(schema),
                "required": schema.get("required"),
                "type": "OBJECT",
                **self._hidden(schema),
            }
            declaration["parameters"] = {key: value for key, value in parameters.items() if value}
        return declaration

    def _properties(self, node: Json) -> Json:
        return {name: self._property(each) for name, each in by_key(node.get("properties", {}))}

    def _property(self, node: Json) -> Json:
        kind = str(node.get("type", "")).upper()
        shown: Json = {"description": node["description"]} if node.get("description") else {}
        if kind == "STRING" and node.get("enum"):
            shown["enum"] = self._quoted(node["enum"])
        elif kind == "ARRAY" and node.get("items"):
            shown["items"] = self._items(node["items"])
        if node.get("nullable"):
            shown["nullable"] = True
        if kind == "OBJECT":
            shown["properties"] = self._properties(
                node if "properties" in node else _keywords(node)
            )
            shown |= {"required": node["required"]} if node.get("required") else {}
        return {**shown, **self._hidden(node), "type": kind}

    def _items(self, node: Json) -> Json:
        items = {key: self._quoted(value) for key, value in by_key(node) if value is not None}
        if "properties" in node:
            items["properties"] = self._properties(node)
        if "type" in node:
            kind = node["type"]
            items["type"] = kind.upper() if isinstance(kind, str) else [k.upper() for k in kind]
        return items

    def _hidden(self, node: Json) -> Json:
        """Unions that hold parameters, which the official template leaves out."""
        union = branches(node) or [each for each in node.get("oneOf", ()) if has_parameters(node)]
        return (
            {"anyOf": list(map(self._property, union))} if any(map(has_parameters, union)) else {}
        )

    def _quoted(self, value: Any) -> Any:
        """Inside a keyword's value, keys are sorted and stand in quotes."""
        if isinstance(value, list):
            return list(map(self._quoted, value))
        if not isinstance(value, dict):
            return value
        out = Written()
        syntax = replace(self.syntax, bare_keys=False)
        LiteralWriter(syntax, "tools", sorts_keys=True).value(out, value)
        return out


def _keywords(node: Json) -> Json:
    """For an object with no properties, the official template shows its keywords as such."""
    others = {key: node[key] for key in _SHOWN_AS_PROPERTIES if key in node}
    return {"properties": {k: v if isinstance(v, dict) else {} for k, v in others.items()}}


def _standard(node: Any) -> Any:
    """A declared schema with the names of its types in lower case."""
    if not isinstance(node, dict):
        return node
    node = dict(node)
    kind = node.pop("type", "")
    if isinstance(kind, str) and kind.startswith("["):  # A list, as Python prints it.
        kind = kind.strip("[]").replace("'", "").split(", ")
    if isinstance(node.get("properties"), dict):
        node["properties"] = {name: _property(each) for name, each in node["properties"].items()}
    if "items" in node:
        node["items"] = _standard(node["items"])
    if isinstance(node.get("anyOf"), list):
        node["anyOf"] = list(map(_property, node["anyOf"]))
    kind = [str(each).lower() for each in kind] if isinstance(kind, list) else str(kind).lower()
    return {"type": kind, **node} if kind else node


def _property(written: Any) -> Any:
    """Undoes `_keywords` too."""
    node = _standard(written)
    if isinstance(node, dict) and isinstance(node.get("properties"), dict):
        rest = {k: v for k, v in node["properties"].items() if k != "additionalProperties"}
        if all(key in _SHOWN_AS_PROPERTIES and not value for key, value in rest.items()):
            node |= {key: value for key, value in node.pop("properties").items() if value}
    return node
