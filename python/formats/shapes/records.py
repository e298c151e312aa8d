"""What a record holds around its messages: tools, settings and keys of its own."""

from collections.abc import Sequence
from copy import copy
from typing import Any

from msgspec import Struct

from formats.conversation import Conversation, Envelope, Hosted, Message, Text, Tool
from formats.errors import LoadError
from formats.settings import take_settings
from formats.shapes.blocks import read_hosted
from formats.shapes.fields import Json, describe, from_json, own
from formats.tools import Toolset, as_toolset
from formats.tools.definitions import is_hosted


class Origin(Struct, frozen=True):
    """A record's content and its tools as they stood, each beside what it was read as.

    Only shapes with many spellings keep `content`, and write it back until something changes.
    """

    content: Json | None
    messages: tuple[Message, ...]
    definitions: Any
    tools: Sequence[Tool]
    hosted_tools: tuple[Hosted, ...]

    def has_tools_of(self, conversation: Conversation) -> bool:
        return self.tools is conversation.tools and self.hosted_tools == conversation.hosted_tools


def assemble(
    shape: str,
    messages: Sequence[Message],
    rest: Json,
    style: str | None = None,
    content: Json | None = None,
) -> Conversation:
    """The conversation of `messages`. `rest` holds the keys that the reader has not taken."""
    definitions = listed(rest.pop("tools")) if rest.get("tools") else None
    settings = take_settings(rest, shape) if rest else {}
    tools, hosted = read_tools(definitions, shape)
    origin = Origin(content, tuple(messages), definitions, tools, hosted)
    return Conversation(
        origin.messages, tools, hosted, rest, Envelope(shape, settings, style, origin)
    )


def system_messages(rest: Json, messages: Sequence[Message]) -> list[Message]:
    """Takes a record's `system` key as its prompt, unless the messages bring their own."""
    system = rest.get("system")
    if not system or not isinstance(system, str) or (messages and messages[0].role == "system"):
        return []
    return [Message("system", (Text(rest.pop("system")),))]


def read_tools(definitions: Any, shape: str) -> tuple[Sequence[Tool], tuple[Hosted, ...]]:
    """The tools that the client runs, which are read on first use, and the provider's own."""
    definitions = listed(definitions)
    if not isinstance(definitions, list):
        return definitions, ()
    for definition in definitions:
        if type(definition) is not dict or definition.get("type") != "function":
            break
    else:
        return as_toolset(definitions) if definitions else (), ()
    hosted = tuple(read_hosted(shape, item) for item in definitions if is_hosted_tool(item))
    return as_toolset([item for item in definitions if not is_hosted_tool(item)]), hosted


def listed(definitions: Any) -> Any:
    """Definitions as a list, however they were saved. A `Toolset` stays one."""
    if type(definitions) is list or type(definitions) is Toolset:
        return definitions
    if isinstance(definitions, str):
        definitions = from_json(definitions, "tools") if definitions.strip() else None
    match definitions:
        case None:
            return []
        case list() | tuple():
            return list(definitions)
        case {"tools": list(inner)} | {"result": {"tools": list(inner)}} if (
            "name" not in definitions
        ):
            return inner
        case dict():
            return [definitions]
        case Toolset():
            return definitions
    if hasattr(definitions, "tools"):  # An MCP client's result.
        return list(definitions.tools)
    raise LoadError(f"tools: expected a list of definitions, found {describe(definitions)}")


def origin_of(conversation: Conversation, shape: str) -> Origin | None:
    """Where `conversation` came from, if that was this same shape."""
    envelope = own(conversation.envelope, shape)
    return envelope.source if envelope and isinstance(envelope.source, Origin) else None


def original_content(conversation: Conversation, shape: str) -> Json | None:
    """A copy of the keys that the messages were read from in this shape, if they are unchanged."""
    origin = origin_of(conversation, shape)
    if not origin or not origin.content or origin.messages != conversation.messages:
        return None
    return {
        key: list(map(copy, value)) if isinstance(value, list) else value
        for key, value in origin.content.items()
    }


def original_definitions(conversation: Conversation, shape: str) -> Any:
    """The record's `tools` as they stood in this same shape, if they are unchanged."""
    origin = origin_of(conversation, shape)
    return origin.definitions if origin and origin.has_tools_of(conversation) else None


def is_hosted_tool(definition: Any) -> bool:
    return isinstance(definition, dict) and is_hosted(definition)
