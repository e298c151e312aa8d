"""Notations for tool definitions. Each writes the `{tools}` of a format, and reads them back."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Struct

from formats._core import dumps, loads
from formats.conversation import ToolCall
from formats.families.reply import Reply

if TYPE_CHECKING:
    from formats.tools import Toolset

# An OpenAI Chat tool, or the function in it.
Definition = dict[str, Any]
# Escapes the format's markers in JSON text.
Escape = Callable[[str], str]


class Declarations(Struct, frozen=True):
    """The base of all notations."""

    # Whether every schema keyword is read back.
    is_exact: ClassVar[bool] = False

    def write(self, tools: "Toolset", escape: Escape) -> list[str]:
        """The pieces that declare `tools`."""
        raise NotImplementedError

    def read(self, text: str) -> list[Definition]:
        """What `text` declares. Raises `ValueError` if it is not in this notation."""
        raise NotImplementedError

    def find_end(self, text: str, start: int, limit: int, follower: str) -> int:
        """Where the declarations at `start` end, given the fixed text that follows them."""
        return text.find(follower, start, limit)


class DeclaredAsCalls(Declarations, frozen=True):
    """A notation that the engine reads, in place of `read`."""

    # What the head has around the declarations, and the first and last of them need.
    frame: ClassVar[tuple[str, str]]

    @property
    def reply(self) -> Reply:
        """A reply in which each declaration is a call."""
        raise NotImplementedError

    def definition(self, call: ToolCall) -> Definition:
        raise NotImplementedError


def shown(tools: "Toolset") -> list[Definition]:
    """The definitions as they were written. A free-form tool takes its text as `input`."""
    return [
        declared(tool.name, tool.description, tools.schema(tool.name)) if tool.freeform else written
        for tool, written in zip(tools, tools.definitions, strict=True)
    ]


def declared(name: str, description: str | None, parameters: Definition | None) -> Definition:
    fields = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": {k: v for k, v in fields.items() if v is not None}}


def whole(definition: Definition) -> Definition:
    return definition


def function(definition: Definition) -> Definition:
    inner: Definition = definition.get("function", definition)
    return inner


def sorted_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: sorted_keys(value[key]) for key in sorted(value)}
    return list(map(sorted_keys, value)) if isinstance(value, list) else value


class JsonLines(Declarations, frozen=True):
    """Each `{tool}` is JSON on a line of its own, or with `indent` in a paragraph of its own.

    `view` picks what is shown of a definition.
    """

    is_exact: ClassVar[bool] = True

    line: str = "{tool}"
    view: Callable[[Definition], Definition] = whole
    indent: int | None = None

    def write(self, tools: "Toolset", escape: Escape) -> list[str]:
        before, _, after = self.line.partition("{tool}")
        lines = map(self._indented if self.indent else dumps, map(self.view, shown(tools)))
        return [escape(before + (after + self._separator + before).join(lines) + after)]

    def read(self, text: str) -> list[Definition]:
        before, _, after = self.line.partition("{tool}")
        lines = text.split(self._separator)
        return [loads(line.removeprefix(before).removesuffix(after)) for line in lines]

    def find_end(self, text: str, start: int, limit: int, follower: str) -> int:
        end = text.find(follower, start, limit)
        if follower == self._separator:
            start_of_tool = follower + "{\n" + " " * (self.indent or 0)
            openers = (start_of_tool + '"type": "function"', start_of_tool + '"function": {')
            while end >= 0 and text.startswith(openers, end):
                end = text.find(follower, end + 1, limit)
        return end

    @property
    def _separator(self) -> str:
        return "\n\n" if self.indent else "\n"

    def _indented(self, definition: Definition) -> str:
        from msgspec.json import format as indented

        return indented(dumps(definition), indent=self.indent or 0)


class JsonArray(Declarations, frozen=True):
    """All the tools are one JSON array."""

    is_exact: ClassVar[bool] = True

    view: Callable[[Definition], Definition] = whole
    compact: bool = False

    def write(self, tools: "Toolset", escape: Escape) -> list[str]:
        return [escape(dumps(list(map(self.view, shown(tools))), self.compact))]

    def read(self, text: str) -> list[Definition]:
        if not isinstance(definitions := loads(text), list):
            raise ValueError("expected a JSON array")
        return definitions
