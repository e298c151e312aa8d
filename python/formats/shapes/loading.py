"""Reads a record of any shape or format as conversations."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from formats import registry
from formats.conversation import Conversation
from formats.errors import LoadError, UsageError
from formats.report import Report
from formats.shapes import finding, records
from formats.shapes.catalog import SHAPES
from formats.shapes.detection import is_message, log_shape, shape_of
from formats.shapes.fields import Json, describe, plain, text_at
from formats.shapes.finding import Found
from formats.tools import Tools


def load(
    record: Any,
    shape: str | None = None,
    *,
    tools: Tools = None,
    messages_key: str | None = None,
    report: Report | None = None,
) -> Conversation:
    """The conversation in a request, a response, a list of messages, a log or a transcript.

    `shape` names a shape or a format, and is detected by default. `tools` take the place of the
    record's own. `messages_key` says where the messages are, with dots for nested objects.
    """
    conversations = load_all(record, shape, tools=tools, messages_key=messages_key, report=report)
    if len(conversations) > 1:
        raise LoadError(
            f"this record holds {len(conversations)} conversations (branches, subagents or "
            "choices); read them with formats.load_all"
        )
    return conversations[0]


def load_all(
    record: Any,
    shape: str | None = None,
    *,
    tools: Tools = None,
    messages_key: str | None = None,
    report: Report | None = None,
) -> list[Conversation]:
    """As `load`, for a record that may hold several conversations. The main one comes first."""
    conversations = []
    for name, source in _sources(record, shape, messages_key):
        if name not in SHAPES:
            conversations.append(_read_transcript(name, source, report))
        elif log := SHAPES[name].log:
            conversations += log.read(source.items, report)
        elif read := SHAPES[name].read:
            conversations.append(read(source.items, source.rest, source.key))
    if not conversations or not conversations[0].messages:
        raise LoadError("this record holds no messages")
    if tools is not None:
        return [_with_tools(conversation, tools) for conversation in conversations]
    return conversations


def detect(record: Any, messages_key: str | None = None) -> str:
    """The name of the shape or format that `load` would read `record` as."""
    return _sources(record, None, messages_key)[0][0]


def check_name(name: str) -> None:
    if name not in SHAPES and name not in registry.names():
        known = ", ".join([*SHAPES, *registry.names()])
        raise UsageError(f"no shape or format is named {name!r}; choose from {known}")


def _sources(record: Any, shape: str | None, messages_key: str | None) -> list[tuple[str, Found]]:
    """What there is to read in `record`, each with the name of its shape or format."""
    if shape is not None:
        check_name(shape)
    if type(record) is not dict:
        record = plain(record)
        if isinstance(record, (list, tuple)):
            return [_listed(record, shape)]
        if isinstance(record, str):
            record = {"text": record}
        elif not isinstance(record, dict):
            raise LoadError(f"expected an object, a list or a transcript, found {describe(record)}")
    if shape is not None and shape not in SHAPES:
        return [(shape, _transcript(record, messages_key or "text"))]
    if shape is not None and SHAPES[shape].log:
        return [_listed([record], shape)]
    if shape is None and (name := _format_of(record, messages_key)):
        return [(name, _transcript(record, messages_key or "text"))]
    found = finding.find(record, messages_key) or [finding.search(record)]
    return [(shape or shape_of(each.items, each.rest, each.key), each) for each in found]


def _listed(items: Sequence[Any], shape: str | None) -> tuple[str, Found]:
    if shape is not None and shape not in SHAPES:
        raise LoadError(f"a {shape} transcript is text, but this is a list")
    if shape is None and items and not is_message(items[0]):
        shape = next(filter(None, map(log_shape, items)), None)
    if shape is None and items and isinstance(items[0], dict) and "messages" in items[0]:
        raise LoadError("this is a list of records, not of messages; load each of them")
    return shape or shape_of(items, {}, "messages"), Found(items, {}, "messages")


def _format_of(record: Json, messages_key: str | None) -> str | None:
    """The format of the record's text, unless its messages are the better source."""
    text = record.get(messages_key or "text")
    if not isinstance(text, str) or finding.holds_messages(text):
        return None
    keys = [] if messages_key else finding.message_keys(record)
    if any(key in finding.USUAL_KEYS for key in keys):
        return None
    try:
        return registry.detect(text)
    except LoadError:
        if keys:
            return None
        raise


def _transcript(record: Json, key: str) -> Found:
    if key not in record:
        raise LoadError(f"a transcript stands under {key!r}, and this record has no such key")
    text_at(record, key)
    rest = dict(record)
    return Found([rest.pop(key)], rest, key)


def _read_transcript(name: str, source: Found, report: Report | None) -> Conversation:
    conversation = registry.get(name).parse_transcript(source.items[0], report=report)
    if not conversation.tools and source.rest.get("tools"):
        conversation = _with_tools(conversation, source.rest.pop("tools"))
    return replace(conversation, metadata={**source.rest, **conversation.metadata})


def _with_tools(conversation: Conversation, definitions: Any) -> Conversation:
    shape = conversation.envelope.shape if conversation.envelope else "openai-chat"
    tools, hosted_tools = records.read_tools(definitions, shape)
    return replace(conversation, tools=tools, hosted_tools=hosted_tools)
