"""DeepSeek V3's notation: a heading for each tool, its description, and its schema in JSON."""

import re
from typing import TYPE_CHECKING

from formats._core import dumps, loads
from formats.families.declarations import (
    Declarations,
    Definition,
    Escape,
    declared,
    function,
    shown,
)
from formats.families.markup import Unwritable

if TYPE_CHECKING:
    from formats.tools import Toolset

_BEFORE_SCHEMA = "\n\nParameters: "
_TOOL = rf"(?s)### ([^\n]+)\nDescription: (.*?){_BEFORE_SCHEMA}(\{{[^\n]*)(?:\n\n|\Z)"


class MarkdownTools(Declarations, frozen=True):
    def write(self, tools: "Toolset", escape: Escape) -> list[str]:
        sections = []
        for tool in map(function, shown(tools)):
            name, description = tool["name"], tool.get("description") or ""
            if "\n" in name or _BEFORE_SCHEMA + "{" in description:
                raise Unwritable(f"the name or description of {name!r} would end its declaration")
            schema = escape(dumps(tool.get("parameters") or {}))
            sections.append(f"### {name}\nDescription: {description}{_BEFORE_SCHEMA}{schema}")
        return ["\n\n".join(sections)]

    def read(self, text: str) -> list[Definition]:
        tools, at = [], 0
        while at < len(text):
            if not (found := re.compile(_TOOL).match(text, at)):
                raise ValueError("expected a heading, a description and parameters")
            tools.append(declared(found[1], found[2] or None, loads(found[3]) or None))
            at = found.end()
        return tools
