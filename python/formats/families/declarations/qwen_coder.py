"""Qwen3-Coder's notation: a tag for each tool, each parameter and each keyword of its schema."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from formats._core import dumps, loads
from formats.families.declarations import Declarations, Definition, Escape, function, shown
from formats.families.markup import Unwritable

if TYPE_CHECKING:
    from formats.tools import Toolset

_GROUPS = ("function", "parameters", "parameter")
_FIELD = r"(?s)\n<([^<>\n]+)>(.*?)</\1>(?=\n<)"
_ALWAYS_TEXT = ("name", "description", "title", "pattern", "format")
_PYTHON = {"True": True, "False": False, "None": None}


class XmlTools(Declarations, frozen=True):
    """With `python_scalars`, keywords' values are spelled `True`, `False` and `None`."""

    python_scalars: bool = False

    def write(self, tools: "Toolset", escape: Escape) -> list[str]:
        def fields(node: Any, *handled: str) -> Iterator[str]:
            for key, value in node.items() if isinstance(node, dict) else ():
                if key not in handled:
                    is_scalar = not isinstance(value, dict | list)
                    as_is = isinstance(value, str) or (self.python_scalars and is_scalar)
                    yield _field(key, str(value) if as_is else escape(dumps(value)))

        lines: list[str] = []
        for tool in map(function, shown(tools)):
            lines += ("<function>", _field("name", tool["name"]), *_description(tool))
            lines.append("<parameters>")
            schema = tool.get("parameters") or {}
            properties = schema.get("properties")
            for name, node in properties.items() if isinstance(properties, dict) else ():
                lines += ("<parameter>", _field("name", name))
                if isinstance(node, dict) and "type" in node:
                    lines.append(_field("type", str(node["type"])))
                lines += (*_description(node), *fields(node, "name", "type", "description"))
                lines.append("</parameter>")
            lines += (*fields(schema, "type", "properties"), "</parameters>")
            lines += (*fields(tool, "type", "name", "description", "parameters"), "</function>")
        return ["\n".join(lines)]

    def read(self, text: str) -> list[Definition]:
        text, at, tools = "\n" + text, 0, []
        while at < len(text):
            tool, at = _group(text, at, 0)
            tools.append({"type": "function", "function": tool})
        return tools


def _description(node: Any) -> list[str]:
    text = node.get("description") if isinstance(node, dict) else None
    return [] if text is None else [_field("description", str(text).strip())]


def _field(key: str, text: str) -> str:
    field = f"<{key}>{text}</{key}>"
    found = re.match(_FIELD, f"\n{field}\n<")
    if key in _GROUPS or not found or found[2] != text:
        raise Unwritable(f"the {key!r} {text[:40]!r} would end its declaration")
    return field


def _group(text: str, at: int, depth: int) -> tuple[Definition, int]:
    """The fields of the function, parameters or parameter at `at`, and where it ends."""
    opener, closer = f"\n<{_GROUPS[depth]}>", f"\n</{_GROUPS[depth]}>"
    if not text.startswith(opener, at):
        raise ValueError(f"expected {opener.strip()}")
    at += len(opener)
    node: Definition = {"type": "object", "properties": {}} if depth == 1 else {}
    while not text.startswith(closer, at):
        if depth == 0 and text.startswith("\n<parameters>", at):
            node["parameters"], at = _group(text, at, 1)
        elif depth == 1 and text.startswith("\n<parameter>", at):
            parameter, at = _group(text, at, 2)
            node["properties"][parameter.pop("name", "")] = parameter
        elif found := re.compile(_FIELD).match(text, at):
            node[found[1]], at = _value(found[1], found[2], node.get("type")), found.end()
        else:
            raise ValueError(f"expected a tag or {closer.strip()}")
    return node, at + len(closer)


def _value(key: str, text: str, kind: Any) -> Any:
    if key in _ALWAYS_TEXT or (key in ("default", "const") and kind == "string"):
        return text
    try:
        return loads(text.replace("'", '"') if key == "type" else text)
    except ValueError:
        return _PYTHON.get(text, text)
