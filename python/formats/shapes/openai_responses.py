"""OpenAI's Responses API, in which a turn is spread over several items."""

from collections.abc import Iterable, Sequence
from functools import partial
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
from formats.shapes.calls import arguments_text, call_envelope, freeform_call, read_call
from formats.shapes.fields import (
    Json,
    choice_at,
    each,
    envelope_of,
    label_at,
    leftover,
    own,
    restored,
    style_of,
    text_at,
)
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
    if kind in ("function_call_output", "custom_tool_call_output"):
        parts = blocks.read_output(item.get("output"), "output", _read_block)
        envelope = Envelope(NAME, leftover(item, _RESULT_KEYS), kind)
        result = ToolResult(
            parts, label_at(item, "call_id"), label_at(item, "name"), False, envelope
        )
        return Message("tool", (result,))
    if kind == "message" or (kind is None and item.keys() != {"id"}):
        return _read_message(item)
    return Message("assistant", (_read_part(item),))


def into_turns(messages: Iterable[Message]) -> list[Message]:
    """Joins the assistant's consecutive items. Only text right after text starts a new turn."""
    runs: list[list[Message]] = []
    for message in messages:
        if runs and _is_item(message) and _is_item(last := runs[-1][-1]):
            kinds = (type(last.parts[0]), type(message.parts[0]))
            if kinds != (Text, Text):
                runs[-1].append(message)
                continue
        runs.append([message])
    return [
        run[0] if len(run) == 1 else Message("assistant", tuple(item.parts[0] for item in run))
        for run in runs
    ]


def _is_item(message: Message) -> bool:
    return message.role == "assistant" and message.envelope is None


def _read_message(item: Json) -> Message:
    role = choice_at(item, "role", _ROLES)
    content = item.get("content")
    if isinstance(content, list | tuple):
        parts = tuple(each(content, "content", _read_block))
    else:
        parts = (Text(text_at(item, "content")),)
    fields = leftover(item, ("type", "role", "content"))
    if role == "assistant" and all(type(part) is Text for part in parts):
        text = "".join(part.text for part in parts if isinstance(part, Text))
        return Message(role, (Text(text, Envelope(NAME, fields, source=item)),))
    return Message(role, parts, envelope=Envelope(NAME, fields, item.get("type")))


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
    # A summary of reasoning that is there in full is envelope.
    used = ("type", "content") if content else ("type", "summary")
    return Reasoning(content or summary, Envelope(NAME, leftover(item, used), source=item))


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
        style = style_of(message.envelope, NAME)
        if style == "instructions" and index == 0:
            record["instructions"] = message.text
        elif style == "input" and not items and message is paired.messages[-1]:
            record["input"] = message.text
        elif message.role == "tool":
            items += [_write_result(part, next(calls, None), index) for part in message.parts]
        elif message.role == "assistant" and not own(message.envelope, NAME):
            for part in _with_texts_joined(message.parts):
                # A log's messages and reasoning lack fields that a request needs.
                is_whole = isinstance(part, (Text, Reasoning, Hosted) if is_native else Hosted)
                source = blocks.source_of(part, NAME, _read_part) if is_whole else None
                items += [source] if source else _write_part(part, index, len(items))
        else:
            item: Json = {"type": "message"} if style == "message" else {}
            item |= {"role": message.role, "content": _write_content(message.parts, index)}
            items.append(restored(item, message.envelope, NAME))
    record.setdefault("input", items)
    write_one = partial(write_tool, shape=NAME, report=report)
    if tools := records.write_tools(conversation, NAME, write_one, _is_native_tool):
        record["tools"] = tools
    return record


def _is_native_tool(definition: Json) -> bool:
    return "type" in definition and "name" in definition


def _with_texts_joined(parts: Sequence[Part]) -> list[Part]:
    """Each text becomes a message, so those of one turn are joined. An empty turn gets one."""
    joined: list[Part] = []
    for is_text, run in groupby(parts, lambda part: type(part) is Text):
        texts = list(run)
        if is_text and len(texts) > 1:
            texts = [Text(Message("assistant", tuple(texts)).text)]
        joined += texts
    return joined or [Text("")]


def _write_part(part: Part, index: int, position: int) -> list[Json]:
    item: Json
    envelope = own(part.envelope, NAME)
    if isinstance(part, Text):
        phase = envelope and envelope.fields.get("phase")
        return [{"role": "assistant", "content": part.text, **({"phase": phase} if phase else {})}]
    if isinstance(part, Reasoning):
        if not part.text and envelope is None:
            return []
        fields = {
            key: value for key, value in (envelope.fields if envelope else {}).items() if value
        }
        summary = [{"type": "summary_text", "text": part.text}] if part.text else []
        item = {"type": "reasoning", "id": f"rs_{position + 1}", **fields, "summary": summary}
        return [item]
    if not isinstance(part, ToolCall):
        place = "in a turn of the assistant" if isinstance(part, Media) else ""
        raise cannot_hold(NAME, index, part, place)
    if part.form == "freeform":
        item = {
            "type": "custom_tool_call",
            "call_id": part.id,
            "name": part.name,
            "input": part.raw,
        }
    else:
        text = arguments_text(part, index, NAME)
        item = {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": text}
    return [restored(item, envelope, NAME)]


def _write_result(result: Part, call: ToolCall | None, index: int) -> Json:
    if not isinstance(result, ToolResult):
        raise cannot_hold(NAME, index, result, "in a tool turn")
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
    text = blocks.only_text(parts, NAME)
    return [_write_block(part, index) for part in parts] if text is None else text


def _write_block(part: Part, index: int) -> Json:
    if isinstance(part, Text):
        return restored({"type": "input_text", "text": part.text}, part.envelope, NAME)
    if source := blocks.source_of(part, NAME, _read_block):
        return source
    if not isinstance(part, Media):
        raise cannot_hold(NAME, index, part)
    is_inline = blocks.inline_data(part) is not None
    if part.kind == "image" and part.url:
        return {"type": "input_image", "image_url": part.url, "detail": "auto"}
    if part.kind == "audio" and is_inline:
        return {"type": "input_audio", "audio_url": part.url}
    if part.kind == "file" and is_inline:
        return {"type": "input_file", "file_data": part.url, "filename": blocks.filename(part)}
    if part.kind == "file" and part.url:
        return {"type": "input_file", "file_url": part.url}
    raise cannot_hold(NAME, index, part, blocks.IN_THIS_FORM)
