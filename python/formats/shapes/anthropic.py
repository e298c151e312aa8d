"""Anthropic's Messages API."""

import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from formats.conversation import (
    Conversation,
    Envelope,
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
    refuse_content_in,
    restored,
    style_of,
    text_at,
)
from formats.shapes.tool_lists import Spelling, write_tools
from formats.tools.definitions import write_tool

NAME = "anthropic"

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_API_ROLES = {**_ROLES, "tool": "user", "developer": "system"}
_MESSAGE_KEYS = frozenset({"role", "content"})
_CALL_KEYS = frozenset({"type", "id", "name", "input"})
_RESULT_KEYS = frozenset({"type", "tool_use_id", "content", "is_error"})
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_is_legal_id = re.compile(r"[a-zA-Z0-9_-]+").fullmatch
_Content = str | list[Json]
_TOOLS = Spelling(
    NAME, lambda tool, report: write_tool(tool, NAME, report), lambda tool: "input_schema" in tool
)


def read(items: Sequence[Any], rest: Json, key: str) -> Conversation:
    messages = flattened(each(items, key, read_message))
    if rest.get("system"):
        messages.insert(0, Message("system", _read_parts(rest.pop("system"), "system")))
    return records.assemble(NAME, messages, rest)


def read_message(item: Json) -> list[Message]:
    """The turns in one message. Results make a turn of their own, so there may be several.

    They share one envelope, by which the writer knows to join them again.
    """
    role, content = item.get("role"), item.get("content")
    if type(content) is str and content and len(item) == 2 and role in ("user", "assistant"):
        return [Message(role, (Text(content),))]
    role = choice_at(item, "role", _ROLES)
    if "content" not in item and role != "system":
        raise LoadError("content: a message needs one")
    parts = _read_parts(content, "content")
    envelope = envelope_of(NAME, item, _MESSAGE_KEYS) or Envelope(NAME, {})
    if envelope.fields:
        refuse_content_in(envelope.fields, NAME)
    kinds = set(map(type, parts))
    if role != "assistant" and ToolCall in kinds:
        raise LoadError(f"content: only an assistant calls tools, not a {role}")
    if ToolResult not in kinds or len(kinds) == 1:
        return [Message("tool" if ToolResult in kinds else role, parts, None, None, envelope)]
    return [
        Message("tool" if are_results else role, tuple(run), None, None, envelope)
        for are_results, run in groupby(parts, lambda part: type(part) is ToolResult)
    ]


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
                envelope_of(NAME, block, _RESULT_KEYS),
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
    prompt: _Content = ""
    items: list[Json] = []
    previous = None
    for index, message in enumerate(after_their_calls(messages, report).messages):
        role = _API_ROLES[message.role]
        content = _write_content(message.parts, index, message.role, report)
        item: Json = {"role": role, "content": content} if message.parts else {"role": role}
        if is_native and own(message.envelope, NAME):
            restored(item, message.envelope, NAME)
            continues = previous is not None and message.envelope is previous.envelope
        elif not content:
            tally(report, "empty turns left out")
            continue
        else:
            # A turn's results go in one message, ahead of the user's text.
            joins = message.role == "tool" or (role == "user" and not is_native)
            continues = joins and previous is not None and previous.role == "tool"
            if role == "system" and not items:
                prompt = _joined(prompt, content) if prompt else content
                continue
        if continues:
            items[-1]["content"] = _joined(items[-1]["content"], content)
        else:
            items.append(item if role == "system" or "content" in item else {**item, "content": ""})
        previous = message
    record: Json = {"system": prompt} if prompt else {}
    record["messages"] = items
    if tools := write_tools(conversation, _TOOLS, report):
        record["tools"] = tools
    return record


def write_reasoning(part: Reasoning) -> Json:
    if style_of(part.envelope, NAME) == "redacted":
        return restored({"type": "redacted_thinking"}, part.envelope, NAME)
    return restored({"type": "thinking", "thinking": part.text}, part.envelope, NAME)


def _joined(first: _Content, second: _Content) -> list[Json]:
    joined = [{"type": "text", "text": first}] if isinstance(first, str) else first
    joined += [{"type": "text", "text": second}] if isinstance(second, str) else second
    return joined


def _write_content(
    parts: Sequence[Part], index: int, role: Role, report: Report | None
) -> _Content:
    # A request with nothing but text blocks may have been read as either shape.
    if (text := blocks.only_text(parts, (NAME, "openai-chat"))) is not None:
        return text
    content = []
    for part in parts:
        block: Json
        if type(part) is Text:
            if not part.text and not own(part.envelope, NAME):  # The API rejects empty text.
                continue
            block = {"type": "text", "text": part.text}
        elif type(part) is ToolCall:
            arguments = arguments_object(part, index, NAME, report)
            block = {"type": "tool_use", "id": part.id, "name": part.name, "input": arguments}
        elif type(part) is ToolResult:
            block = {"type": "tool_result", "tool_use_id": part.call_id}
            if part.parts:
                block["content"] = _write_content(part.parts, index, "tool", report)
            if part.failed:
                block["is_error"] = True
        elif type(part) is Reasoning:
            if not part.text and not own(part.envelope, NAME):
                continue
            block = write_reasoning(part)
            if block["type"] == "thinking" and not block.setdefault("signature", ""):
                tally(report, "thinking blocks written with an empty signature")
        else:
            block = blocks.source_of(part, NAME, read_block) or _write_media(part, index, role)
        content.append(restored(block, part.envelope, NAME) if part.envelope else block)
    return content


def _write_media(part: Part, index: int, role: Role) -> Json:
    media = blocks.portable_media(part, index, NAME)
    if role not in ("user", "tool"):
        raise cannot_hold(NAME, index, media, f"in a turn of the {role}")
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
