"""OpenAI's Responses API, in which a turn is spread over several items."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from formats.conversation import (
    Conversation,
    Envelope,
    Hosted,
    Media,
    Message,
    Part,
    Reasoning,
    Role,
    Text,
    ToolCall,
    ToolResult,
)
from formats.losses import cannot_hold
from formats.pairing import after_their_calls, pair, with_unique_ids
from formats.report import Report
from formats.shapes import blocks, records
from formats.shapes.calls import arguments_text, call_envelope, freeform_call, read_call, results_of
from formats.shapes.fields import (
    Json,
    choice_at,
    each,
    envelope_of,
    label_at,
    leftover,
    own,
    refuse_content_in,
    restored,
    style_of,
    text_at,
)
from formats.shapes.tool_lists import Spelling, write_tools
from formats.tools.definitions import write_tool

NAME = "openai-responses"
_MAX_ID_LENGTH = 64

_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "developer": "developer",
}
_CALL_KEYS = frozenset({"type", "call_id", "name", "arguments", "input"})
_RESULT_KEYS = frozenset({"type", "call_id", "name", "output"})
_TOOLS = Spelling(
    NAME,
    lambda tool, report: write_tool(tool, NAME, report),
    lambda tool: "type" in tool and "name" in tool,
)


def read(items: Sequence[Any], rest: Json, key: str) -> Conversation:
    if isinstance(items, str):
        messages = [Message("user", (Text(items),), envelope=Envelope(NAME, {}, "input"))]
    else:
        messages = into_turns(each(items, key, read_item))
    if instructions := rest.get("instructions"):
        del rest["instructions"]
        if isinstance(instructions, str):
            envelope = Envelope(NAME, {}, "instructions")
            messages.insert(0, Message("system", (Text(instructions),), envelope=envelope))
        else:
            messages[:0] = into_turns(each(instructions, "instructions", read_item))
    return records.assemble(NAME, messages, rest)


def read_item(item: Json) -> Message:
    """An item as a turn of its own. `into_turns` joins those of the assistant."""
    kind = item.get("type")
    if kind is None and len(item) == 2:
        role, content = item.get("role"), item.get("content")
        if type(content) is str and role in ("user", "assistant"):
            return Message(role, (Text(content),))
    if kind == "message" or (kind is None and item.keys() != {"id"}):
        return _read_message(item)
    if kind not in ("function_call_output", "custom_tool_call_output"):
        return Message("assistant", (_read_part(item),))
    parts = blocks.read_output(item.get("output"), "output", _read_block)
    envelope = Envelope(NAME, leftover(item, _RESULT_KEYS), kind)
    name = label_at(item, "name") if "name" in item else None
    return Message("tool", (ToolResult(parts, label_at(item, "call_id"), name, False, envelope),))


def into_turns(messages: Iterable[Message]) -> list[Message]:
    """Joins the assistant's consecutive items. Only text right after text starts a new turn."""
    turns: list[Message] = []
    parts: list[Part] = []
    for message in messages:
        is_item = message.role == "assistant" and message.envelope is None
        if parts and (not is_item or type(parts[-1]) is type(message.parts[0]) is Text):
            turns.append(Message("assistant", tuple(parts)))
            parts.clear()
        if is_item:
            parts += message.parts
        else:
            turns.append(message)
    return [*turns, Message("assistant", tuple(parts))] if parts else turns


def _read_message(item: Json) -> Message:
    role = choice_at(item, "role", _ROLES)
    content = item.get("content")
    if isinstance(content, (list, tuple)):
        parts = tuple(each(content, "content", _read_block))
    else:
        parts = (Text(text_at(item, "content")),)
    fields = leftover(item, ("type", "role", "content"))
    refuse_content_in(fields, NAME)
    message = Message(role, parts, envelope=Envelope(NAME, fields, item.get("type")))
    if role == "assistant" and all(type(part) is Text for part in parts):
        return Message(role, (Text(message.text, Envelope(NAME, fields, source=item)),))
    return message


def _read_part(item: Json) -> Part:
    """One of the assistant's items."""
    match item.get("type"):
        case "function_call":
            name, call_id = text_at(item, "name"), label_at(item, "call_id")
            envelope = call_envelope(NAME, leftover(item, _CALL_KEYS), item.get("arguments"))
            return read_call(name, item.get("arguments"), call_id, envelope)
        case "custom_tool_call":
            name, call_id = text_at(item, "name"), label_at(item, "call_id")
            text = text_at(item, "input")
            return freeform_call(name, text, call_id, envelope_of(NAME, item, _CALL_KEYS))
        case "reasoning":
            return _read_reasoning(item)
        case "message" | None if "role" in item:
            return _read_message(item).parts[0]
        case None:
            return Hosted("item_reference", Envelope(NAME, {}, source=item))
    return blocks.read_hosted(NAME, item)


def _read_reasoning(item: Json) -> Reasoning:
    summary, content = (
        "".join(each(item.get(key), key, lambda block: text_at(block, "text")))
        for key in ("summary", "content")
    )
    text = "\n\n".join(dict.fromkeys(filter(None, (summary, content))))
    fields = leftover(item, ("type", "summary", "content"))
    return Reasoning(text, Envelope(NAME, fields, source=item))


def _read_block(block: Json) -> blocks.Content:
    match block.get("type"):
        case "input_text" | "output_text" | "text":
            return blocks.read_text(NAME, block)
        case "refusal":
            return Text(text_at(block, "refusal"))
        case "input_image":
            return blocks.read_media(NAME, block, "image", block.get("image_url"))
        case "input_audio":
            return blocks.read_media(NAME, block, "audio", block.get("audio_url"))
        case "input_file" | "input_video":
            url = blocks.data_url(None, block.get("file_data")) or block.get("file_url")
            return blocks.read_media(NAME, block, "file", url, block.get("filename"))
    return blocks.read_hosted(NAME, block)


def write(conversation: Conversation, report: Report | None) -> Json:
    is_native = own(conversation.envelope, NAME) is not None
    is_legal = bool if is_native else lambda call_id: len(call_id) <= _MAX_ID_LENGTH
    messages = with_unique_ids(conversation.messages, is_legal, report)
    paired = (pair if is_native else after_their_calls)(messages, report)
    calls = iter(paired.calls)
    record: Json = {}
    items: list[Json] = []
    for index, message in enumerate(paired.messages):
        if message.role == "tool":
            for result in results_of(message, index, NAME):
                items.append(_write_result(result, next(calls), index))
        elif (text := blocks.bare_text(message)) is not None:
            items.append({"role": message.role, "content": text})
        elif message.role == "assistant" and not own(message.envelope, NAME):
            for part in _with_texts_joined(message.parts):
                # A log's messages and reasoning lack fields that a request needs.
                is_whole = type(part) is Hosted or (is_native and type(part) in (Text, Reasoning))
                source = blocks.source_of(part, NAME, _read_part) if is_whole else None
                if item := source or _write_part(part, index, len(items)):
                    items.append(item)
        elif (style := style_of(message.envelope, NAME)) == "instructions" and index == 0:
            record["instructions"] = message.text
        elif style == "input" and not items and message is paired.messages[-1]:
            record["input"] = message.text
        else:
            item = {"type": "message"} if style == "message" else {}
            item |= {"role": message.role, "content": _write_content(message.parts, index)}
            items.append(restored(item, message.envelope, NAME))
    record.setdefault("input", items)
    if tools := write_tools(conversation, _TOOLS, report):
        record["tools"] = tools
    return record


def _with_texts_joined(parts: Sequence[Part]) -> Sequence[Part]:
    """Each text becomes a message, so those of one turn are joined. An empty turn gets one."""
    if list(map(type, parts)).count(Text) < 2:
        return parts or [Text("")]
    joined: list[Part] = []
    for is_text, group in groupby(parts, lambda part: type(part) is Text):
        run = tuple(group)
        joined += [Text(Message("assistant", run).text)] if is_text and len(run) > 1 else run
    return joined


def _write_part(part: Part, index: int, position: int) -> Json | None:
    item: Json
    if type(part) is ToolCall:
        is_custom = part.form == "freeform"
        item = {
            "type": "custom_tool_call" if is_custom else "function_call",
            "call_id": part.id,
            "name": part.name,
            "input" if is_custom else "arguments": arguments_text(part, index, NAME),
        }
        return restored(item, part.envelope, NAME)
    fields = envelope.fields if (envelope := own(part.envelope, NAME)) else {}
    if type(part) is Text:
        item = {"role": "assistant", "content": part.text}
        return {**item, "phase": fields["phase"]} if fields.get("phase") else item
    if type(part) is not Reasoning:
        place = "in a turn of the assistant" if isinstance(part, Media) else ""
        raise cannot_hold(NAME, index, part, place)
    if not part.text and not fields:
        return None
    kept = {key: value for key, value in fields.items() if value}
    summary = [{"type": "summary_text", "text": part.text}] if part.text else []
    return {"type": "reasoning", "id": f"rs_{position + 1}", **kept, "summary": summary}


def _write_result(result: ToolResult, call: ToolCall | None, index: int) -> Json:
    is_custom = call is not None and call.form == "freeform"
    usual_kind = "custom_tool_call_output" if is_custom else "function_call_output"
    item: Json = {
        "type": style_of(result.envelope, NAME) or usual_kind,
        "call_id": result.call_id,
    }
    if result.name and (call is None or own(result.envelope, NAME)):
        item["name"] = result.name
    if result.parts:
        item["output"] = _write_content(result.parts, index)
    restored(item, result.envelope, NAME).setdefault("output", "")
    return item


def _write_content(parts: Sequence[Part], index: int) -> str | list[Json]:
    text = blocks.only_text(parts, (NAME,))
    return [_write_block(part, index) for part in parts] if text is None else text


def _write_block(part: Part, index: int) -> Json:
    if isinstance(part, Text):
        return restored({"type": "input_text", "text": part.text}, part.envelope, NAME)
    # The API defaults an image's detail, and Codex leaves it out, but the request type needs it.
    if source := blocks.source_of(part, NAME, _read_block):
        if source["type"] == "input_image":
            source.setdefault("detail", "auto")
        return source
    part = blocks.portable_media(part, index, NAME)
    is_inline = blocks.inline_data(part) is not None
    if part.kind == "image":
        return {"type": "input_image", "image_url": part.url, "detail": "auto"}
    if part.kind == "audio" and is_inline:
        return {"type": "input_audio", "audio_url": part.url}
    if part.kind == "file" and is_inline:
        return {"type": "input_file", "file_data": part.url, "filename": blocks.filename(part)}
    if part.kind == "file":
        return {"type": "input_file", "file_url": part.url}
    raise cannot_hold(NAME, index, part, blocks.IN_THIS_FORM)
