"""LangChain's messages: live objects, their dumps, `messages_to_dict`, `dumpd` and tuples."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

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
from formats.pairing import after_their_calls, with_unique_ids
from formats.report import Report
from formats.shapes import anthropic, blocks, openai_chat, openai_responses, records
from formats.shapes.calls import arguments_object, freeform_call, read_call, results_of
from formats.shapes.fields import (
    Json,
    each,
    envelope_of,
    label_at,
    leftover,
    object_at,
    own,
    plain,
    restored,
    text_at,
)
from formats.shapes.tool_lists import Spelling, write_tools
from formats.tools.definitions import write_tool

NAME = "langchain"

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "developer",
    "human": "user",
    "user": "user",
    "ai": "assistant",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_TYPES = {"system": "system", "developer": "system", "user": "human", "assistant": "ai"}
_ROLE_KEY = "__openai_role__"
_MESSAGE_KEYS = frozenset(
    {"type", "role", "content", "name", "additional_kwargs"}
    | {"tool_calls", "invalid_tool_calls", "tool_call_chunks", "tool_call_id", "status"}
)
_CALL_BLOCKS = {
    "tool_use": "input",
    "tool_call": "args",
    "invalid_tool_call": "args",
    "tool_call_chunk": "args",
    "function_call": "arguments",
}
_MEDIA_KINDS: dict[str, blocks.MediaKind] = {
    "image": "image",
    "audio": "audio",
    "video": "file",
    "file": "file",
    "text-plain": "file",
}
_TOOLS = Spelling(NAME, lambda tool, report: write_tool(tool, NAME, report), lambda _: True)


def type_of(item: Json) -> str | None:
    """A message's type however it is wrapped, with `AIMessageChunk` as `ai`. None if unknown."""
    match item:
        case {"lc": _, "id": [*_, str(name)]} | {"type": str(name)} | {"role": str(name)}:
            name = name.removesuffix("Chunk").removesuffix("Message").lower()
            return name if name in _ROLES or name == "chat" else None
    return None


def read(items: Sequence[Any], rest: Json, key: str) -> Conversation:
    items = [_as_item(item) for item in items]
    call_ids: set[str | None] = set()
    messages = each(items, key, lambda item: _read_message(item, call_ids))
    system = records.system_messages(rest, messages)
    is_whole = not system and not any(map(_lacks_call_id, items))
    content = {"messages": items} if is_whole else None
    return records.assemble(NAME, system + messages, rest, content=content)


def _as_item(item: Any) -> Any:
    match item:
        case [str(kind), content]:
            return {"type": kind, "content": content}
        case dict():
            return item
    item = plain(item)
    return {**item, "type": type_of(item)} if isinstance(item, dict) else item


def _unwrapped(item: Json) -> Json:
    key = "kwargs" if "lc" in item else "data" if "content" not in item else None
    return object_at(item, key) if key in item else item


def _lacks_call_id(item: Json) -> bool:
    return type_of(item) == "tool" and not _unwrapped(item).get("tool_call_id")


def _read_message(item: Json, call_ids: set[str | None]) -> Message:
    kind = type_of(item)
    item = _unwrapped(item)
    role = _ROLES.get(text_at(item, "role") if kind == "chat" else kind or "")
    if role is None:
        raise LoadError(f"type: expected one of {', '.join(_ROLES)}")
    if "content" not in item and not item.get("tool_calls"):
        raise LoadError("content: a message needs one")
    extras = object_at(item, "additional_kwargs") if item.get("additional_kwargs") else {}
    fields = {key: value for key, value in item.items() if key not in _MESSAGE_KEYS}
    used = (_ROLE_KEY, "reasoning_content", "reasoning", "tool_calls", "function_call", "refusal")
    if unused := leftover(extras, used):
        fields["additional_kwargs"] = unused
    envelope = Envelope(NAME, fields)
    content, name = item.get("content"), label_at(item, "name")
    if role == "tool":
        call_id = label_at(item, "tool_call_id")
        # Some traces give the call's id as the message's.
        if call_id is None and (not call_ids or label_at(item, "id") in call_ids):
            call_id = label_at(item, "id")
        output = blocks.read_output(content, "content", _read_content)
        failed = item.get("status") == "error"
        return Message("tool", (ToolResult(output, call_id, name, failed, envelope),))
    parts = _read_parts(content)
    if role == "assistant":
        parts = _read_reply(parts, item, extras)
        call_ids.update(part.id for part in parts if isinstance(part, ToolCall))
    elif any(isinstance(part, ToolCall) for part in parts):
        raise LoadError(f"content: only an assistant calls tools, not a {role}")
    elif extras.get(_ROLE_KEY) == "developer":
        role = "developer"
    return Message(role, tuple(parts), name, None, envelope)


def _read_parts(content: Any) -> list[Part]:
    if isinstance(content, str):
        return [Text(content)]
    if isinstance(content, list):
        content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in content]
    return each(content, "content", _read_block)


def _read_reply(parts: list[Part], item: Json, extras: Json) -> list[Part]:
    """A call may stand in the content, in `tool_calls` and in the extras. It counts once."""
    calls = each(item.get("tool_calls"), "tool_calls", _read_call)
    calls += each(item.get("invalid_tool_calls"), "invalid_tool_calls", _read_call)
    if not calls:
        calls = each(extras.get("tool_calls"), "tool_calls", openai_chat.read_tool_call)
    if not calls and extras.get("function_call"):
        calls = [openai_chat.read_tool_call(object_at(extras, "function_call"))]
    # The listed call is the better copy: a streamed block's arguments may be unparsed.
    listed: dict[str | None, list[ToolCall]] = {}
    for call in reversed(calls):
        listed.setdefault(call.id, []).append(call)
    parts = [
        listed[part.id].pop() if isinstance(part, ToolCall) and listed.get(part.id) else part
        for part in parts
    ]
    placed = set(map(id, parts))
    if not any(isinstance(part, Reasoning) for part in parts):
        parts[:0] = _read_extra_reasoning(extras)
    if extras.get("refusal"):
        parts.append(Text(text_at(extras, "refusal")))
    return parts + [call for call in calls if id(call) not in placed]


def _read_extra_reasoning(extras: Json) -> Sequence[Part]:
    if isinstance(reasoning := extras.get("reasoning"), dict):
        return openai_responses.read_item({**reasoning, "type": "reasoning"}).parts
    return [Reasoning(part.text) for part in openai_chat.read_reasoning(extras)]


def _read_call(item: Json) -> ToolCall:
    if "function" in item:
        return openai_chat.read_tool_call(item)
    envelope = envelope_of(NAME, item, ("type", "name", "args", "id"))
    return read_call(text_at(item, "name"), item.get("args"), label_at(item, "id"), envelope)


def _read_block(block: Json) -> Part:
    match block.get("type"):
        case str(kind) if kind in _CALL_BLOCKS:
            call_id = label_at(block, "call_id") or label_at(block, "id")
            return read_call(text_at(block, "name"), block.get(_CALL_BLOCKS[kind]), call_id)
        case "custom_tool_call":
            name, text = text_at(block, "name"), text_at(block, "input")
            return freeform_call(name, text, label_at(block, "call_id"), None)
        case "thinking" | "redacted_thinking":
            return anthropic.read_block(block)
        case "reasoning" if "summary" in block:
            return openai_responses.read_item(block).parts[0]
        case "reasoning":
            text = text_at(block, "reasoning") if block.get("reasoning") else ""
            return Reasoning(text, Envelope(NAME, leftover(block, ("type", "reasoning"))))
        case "reasoning_content":  # Bedrock's.
            return Reasoning(text_at(object_at(block, "reasoning_content"), "text"))
    return _read_content(block)


def _read_content(block: Json) -> blocks.Content:
    match block.get("type"):
        case "text":
            return blocks.read_text(NAME, block)
        case "refusal":
            return Text(text_at(block, "refusal"))
        case "image" | "document" if "source" in block:
            media = anthropic.read_block(block)
        case "image_url" | "input_audio" | "file" as kind if kind in block:
            media = openai_chat.read_content(block)
        case str(kind) if kind in _MEDIA_KINDS:
            data = block.get("base64") or block.get("data")
            url = blocks.data_url(block.get("mime_type"), data) or block.get("url")
            return blocks.read_media(NAME, block, _MEDIA_KINDS[kind], url, block.get("filename"))
        case _:
            return blocks.read_hosted(NAME, block)
    assert isinstance(media, Media)
    return blocks.read_media(NAME, block, media.kind, media.url, media.filename)


def write(conversation: Conversation, report: Report | None) -> Json:
    is_native = own(conversation.envelope, NAME) is not None
    paired = after_their_calls(with_unique_ids(conversation.messages, bool, report), report)
    record = records.original_content(replace(conversation, messages=tuple(paired.messages)), NAME)
    if record is None:
        items: list[Json] = []
        record = {"messages": items}
        for index, message in enumerate(paired.messages):
            if message.role == "tool":
                items += [_write_result(r, index) for r in results_of(message, index, NAME)]
            else:
                items.append(_write_message(message, index, is_native, report))
    if tools := write_tools(conversation, _TOOLS, report):
        record["tools"] = tools
    return record


def _write_message(message: Message, index: int, is_native: bool, report: Report | None) -> Json:
    content: list[Part] = []
    calls: Json = {}
    for part in message.parts:
        if isinstance(part, ToolCall):
            is_valid = part.form != "malformed"
            kind = "tool_call" if is_valid else "invalid_tool_call"
            arguments = arguments_object(part, index, NAME, report) if is_valid else part.raw
            call = {"type": kind, "id": part.id, "name": part.name, "args": arguments}
            calls.setdefault(f"{kind}s", []).append(restored(call, part.envelope, NAME))
        elif is_native or not isinstance(part, Reasoning) or part.text:
            content.append(part)
    item = {
        "type": _TYPES[message.role],
        "content": _write_content(content, index, is_native),
        **calls,
    }
    if message.role == "developer":
        item["additional_kwargs"] = {_ROLE_KEY: "developer"}
    if message.name is not None:
        item["name"] = message.name
    return restored(item, message.envelope, NAME)


def _write_result(result: ToolResult, index: int) -> Json:
    content = _write_content(result.parts, index, is_native=False)
    item = {"type": "tool", "content": content, "tool_call_id": result.call_id}
    if result.name is not None:
        item["name"] = result.name
    if result.failed:
        item["status"] = "error"
    return restored(item, result.envelope, NAME)


def _write_content(parts: Sequence[Part], index: int, is_native: bool) -> str | list[Json]:
    text = blocks.only_text(parts, (NAME,)) if parts else ""
    if text is not None:
        return text
    # A signature stays only in a conversation that LangChain held before.
    return [
        anthropic.write_reasoning(part)
        if is_native and isinstance(part, Reasoning) and own(part.envelope, anthropic.NAME)
        else _write_block(part, index)
        for part in parts
    ]


def _write_block(part: Part, index: int) -> Json:
    if isinstance(part, Text):
        return restored({"type": "text", "text": part.text}, part.envelope, NAME)
    if isinstance(part, Reasoning):
        return restored({"type": "reasoning", "reasoning": part.text}, part.envelope, NAME)
    if source := blocks.source_of(part, NAME, _read_block):
        return source
    part = blocks.portable_media(part, index, NAME)
    block = {"type": part.kind, **({"filename": part.filename} if part.filename else {})}
    if inline := blocks.inline_data(part):
        return {**block, "mime_type": inline[0], "base64": inline[1]}
    return {**block, "url": part.url}
