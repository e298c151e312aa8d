"""Anthropic's Messages API."""

import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

from formats.conversation import (
    Conversation,
    Envelope,
    Media,
    Message,
    Part,
    Reasoning,
    Role,
    Text,
    ToolCall,
    ToolResult,
)
from formats.errors import LoadError
from formats.losses import cannot_hold
from formats.pairing import after_their_calls, with_unique_ids
from formats.report import Report, tally
from formats.shapes import blocks, records
from formats.shapes.calls import arguments_object, read_call
from formats.shapes.fields import (
    Json,
    choice_at,
    each,
    envelope_of,
    flattened,
    label_at,
    leftover,
    object_at,
    own,
    restored,
    style_of,
    text_at,
)
from formats.tools.definitions import write_tool

NAME = "anthropic"

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_MESSAGE_KEYS = frozenset({"role", "content"})
_CALL_KEYS = frozenset({"type", "id", "name", "input"})
_RESULT_KEYS = frozenset({"type", "tool_use_id", "content", "is_error"})
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_is_legal_id = re.compile(r"[a-zA-Z0-9_-]+").fullmatch


def read(items: Sequence[Any], rest: Json, key: str) -> Conversation:
    messages = flattened(each(items, key, read_message))
    if rest.get("system"):
        messages.insert(0, Message("system", _read_parts(rest.pop("system"), "system")))
    return records.assemble(NAME, messages, rest)


def read_message(item: Json) -> list[Message]:
    """The turns in one message. Results make a turn of their own, so there may be several.

    They share one envelope, by which the writer knows to join them again.
    """
    role = choice_at(item, "role", _ROLES)
    if "content" not in item and role != "system":
        raise LoadError("content: a message needs one")
    parts = _read_parts(item.get("content"), "content")
    if role != "assistant" and any(type(part) is ToolCall for part in parts):
        raise LoadError(f"content: only an assistant calls tools, not a {role}")
    envelope = Envelope(NAME, leftover(item, _MESSAGE_KEYS))
    return [
        Message("tool" if are_results else role, tuple(run), None, None, envelope)
        for are_results, run in groupby(parts, lambda part: type(part) is ToolResult)
    ] or [Message(role, (), None, None, envelope)]


def read_block(block: Json) -> Part:
    match block.get("type"):
        case "tool_use":
            envelope = envelope_of(NAME, block, _CALL_KEYS)
            name, call_id = text_at(block, "name"), label_at(block, "id")
            return read_call(name, block.get("input"), call_id, envelope)
        case "tool_result":
            return ToolResult(
                blocks.read_output(block.get("content"), "content", _read_content),
                label_at(block, "tool_use_id"),
                None,
                bool(block.get("is_error")),
                Envelope(NAME, leftover(block, _RESULT_KEYS)),
            )
        case "thinking":
            envelope = Envelope(NAME, leftover(block, ("type", "thinking")))
            return Reasoning(text_at(block, "thinking"), envelope)
        case "redacted_thinking":
            return Reasoning("", Envelope(NAME, leftover(block, ("type",)), "redacted"))
    return _read_content(block)


def _read_parts(content: Any, key: str) -> tuple[Part, ...]:
    return (Text(content),) if isinstance(content, str) else tuple(each(content, key, read_block))


def _read_content(block: Json) -> blocks.Content:
    kind = block.get("type")
    if kind == "text":
        return blocks.read_text(NAME, block)
    if kind not in ("image", "document"):
        return blocks.read_hosted(NAME, block)
    source = object_at(block, "source")
    data = source.get("data")
    if source.get("type") == "text":
        data = b64encode(text_at(source, "data").encode(errors="surrogatepass")).decode()
    url = blocks.data_url(source.get("media_type"), data) or source.get("url")
    media_kind: blocks.MediaKind = "image" if kind == "image" else "file"
    return blocks.read_media(NAME, block, media_kind, url, block.get("title"))


def write(conversation: Conversation, report: Report | None) -> Json:
    is_native = own(conversation.envelope, NAME) is not None
    messages = with_unique_ids(conversation.messages, _is_legal_id, report)
    system: list[tuple[int, Message]] = []
    turns: list[list[tuple[int, Message]]] = []
    for index, message in enumerate(after_their_calls(messages, report).messages):
        is_verbatim = is_native and own(message.envelope, NAME) is not None
        is_instruction = message.role in ("system", "developer")
        if not any(map(_says_something, message.parts)) and not is_verbatim:
            tally(report, "empty turns left out")
        elif is_instruction and not turns and not is_verbatim:
            system.append((index, message))
        elif turns and _continues(turns[-1][-1][1], message, is_verbatim):
            turns[-1].append((index, message))
        else:
            turns.append([(index, message)])
    record: Json = {}
    if system:
        record["system"] = _write_content(system, is_native, report)
    record["messages"] = [_write_turn(turn, is_native, report) for turn in turns]
    write_one = partial(write_tool, shape=NAME, report=report)
    if tools := records.write_tools(
        conversation, NAME, write_one, lambda tool: "input_schema" in tool
    ):
        record["tools"] = tools
    return record


def write_reasoning(part: Reasoning) -> Json:
    if style_of(part.envelope, NAME) == "redacted":
        return restored({"type": "redacted_thinking"}, part.envelope, NAME)
    return restored({"type": "thinking", "thinking": part.text}, part.envelope, NAME)


def _says_something(part: Part) -> bool:
    """The API rejects empty text, and empty thinking unless it signed it."""
    if isinstance(part, Reasoning):
        return bool(part.text or own(part.envelope, NAME))
    return not isinstance(part, Text) or bool(part.text)


def _continues(previous: Message, message: Message, is_verbatim: bool) -> bool:
    """Whether the two share a message: a turn's results go together, ahead of the user's text."""
    if is_verbatim:
        return message.envelope is previous.envelope
    return previous.role == "tool" and message.role in ("tool", "user")


def _write_turn(turn: list[tuple[int, Message]], is_native: bool, report: Report | None) -> Json:
    last = turn[-1][1]
    item: Json = {"role": {"tool": "user", "developer": "system"}.get(last.role, last.role)}
    if any(message.parts for _, message in turn):
        item["content"] = _write_content(turn, is_native, report)
    restored(item, last.envelope, NAME)
    if last.role != "system":
        item.setdefault("content", "")
    return item


def _write_content(
    turn: list[tuple[int, Message]], is_native: bool, report: Report | None
) -> str | list[Json]:
    if len(turn) == 1 and (text := _bare_string(turn[0][1].parts)) is not None:
        return text
    return [
        _write_block(part, index, message.role, report)
        for index, message in turn
        for part in message.parts
        if _says_something(part) or (is_native and own(part.envelope, NAME))
    ]


def _bare_string(parts: Sequence[Part]) -> str | None:
    # A request with nothing but text blocks may have been read as either shape.
    is_block = parts and parts[0].envelope and parts[0].envelope.shape == "openai-chat"
    return None if is_block else blocks.only_text(parts, NAME)


def _write_block(part: Part, index: int, role: Role, report: Report | None) -> Json:
    block: Json
    match part:
        case Text():
            block = {"type": "text", "text": part.text}
        case ToolCall():
            arguments = arguments_object(part, index, NAME, report)
            block = {"type": "tool_use", "id": part.id, "name": part.name, "input": arguments}
        case ToolResult():
            block = _write_result(part, index, report)
        case Reasoning():
            block = write_reasoning(part)
            if block["type"] == "thinking" and not block.setdefault("signature", ""):
                tally(report, "thinking blocks written with an empty signature")
            return block
        case _ if source := blocks.source_of(part, NAME, read_block):
            return source
        case Media() if role in ("user", "tool"):
            return _write_media(part, index)
        case Media():
            raise cannot_hold(NAME, index, part, f"in a turn of the {role}")
        case _:
            raise cannot_hold(NAME, index, part)
    return restored(block, part.envelope, NAME)


def _write_result(result: ToolResult, index: int, report: Report | None) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": result.call_id}
    if (text := _bare_string(result.parts)) is not None:
        block["content"] = text
    elif result.parts:
        block["content"] = [
            _write_block(part, index, "tool", report)
            for part in result.parts
            if _says_something(part) or own(part.envelope, NAME)
        ]
    if result.failed:
        block["is_error"] = True
    return block


def _write_media(media: Media, index: int) -> Json:
    media_type, data = blocks.inline_data(media) or ("", "")
    source: Json
    if media_type in (_IMAGE_TYPES if media.kind == "image" else ("application/pdf",)):
        source = {"type": "base64", "media_type": media_type, "data": data}
    elif media_type == "text/plain" and (text := _decoded(data)) is not None:
        source = {"type": "text", "media_type": media_type, "data": text}
    elif media.kind != "audio" and media.url and not media.url.startswith("data:"):
        source = {"type": "url", "url": media.url}
    else:
        raise cannot_hold(NAME, index, media, "" if media.kind == "audio" else blocks.IN_THIS_FORM)
    if media.kind == "image":
        return {"type": "image", "source": source}
    title = {"title": media.filename} if media.filename else {}
    return {"type": "document", "source": source, **title}


def _decoded(data: str) -> str | None:
    try:
        return b64decode(data).decode()
    except ValueError:
        return None
