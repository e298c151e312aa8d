"""OpenAI's Chat Completions, with the additions of the servers and datasets that imitate it."""

from collections.abc import Sequence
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
    Tool,
    ToolCall,
    ToolResult,
)
from formats.errors import LoadError
from formats.losses import cannot_hold
from formats.pairing import after_their_calls, pair, with_unique_ids
from formats.report import Report, tally
from formats.shapes import blocks, records
from formats.shapes.calls import arguments_text, call_envelope, freeform_call, read_call, results_of
from formats.shapes.fields import (
    Json,
    choice_at,
    each,
    envelope_of,
    label_at,
    leftover,
    object_at,
    own,
    refuse_content_in,
    restored,
    style_of,
    text_at,
    weight_at,
)
from formats.shapes.tool_lists import Spelling, write_tools
from formats.tools.definitions import write_tool
from formats.tools.schema import Schema

NAME = "openai-chat"
_LEGACY = "legacy"
_LISTED_ID = "tool_call_ids"  # SWE-agent's spelling.
_MAX_ID_LENGTH = 40

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "developer",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
    "ipython": "tool",
    "model": "assistant",
}
_SPEAKERS = ("user", "assistant", "system")
_REASONING_TEXTS = ("reasoning_content", "reasoning", "thinking", "tool_plan")
_REASONING_LISTS = ("reasoning_details", "thinking_blocks")
# Media that stand beside the content: OpenAI's spoken replies, and Ollama's pictures.
_ATTACHMENTS: dict[str, blocks.MediaKind] = {"audio": "audio", "images": "image"}
_ATTACHED = "attached"
_MESSAGE_KEYS = frozenset({"role", "content", "name", "weight", *_ATTACHMENTS})
_USUAL_REPLY_KEYS = frozenset({"role", "content", "tool_calls", "reasoning_content"})
_AS_REASONING_CONTENT = Envelope(NAME, {}, "reasoning_content")
_REPLY_KEYS = _MESSAGE_KEYS.union(
    ("tool_calls", "function_call", "refusal"), _REASONING_TEXTS, _REASONING_LISTS
)
_RESULT_KEYS = frozenset({"role", "content", "name", "tool_call_id", *_ATTACHMENTS})
_AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mp3": "mp3", "audio/mpeg": "mp3"}


def read(items: Sequence[Any], rest: Json, key: str) -> Conversation:
    messages = each(items, key, read_message if key == "messages" else _read_recorded)
    style = None
    if rest:
        messages[:0] = records.system_messages(rest, messages)
        if rest.get("functions"):
            style = None if rest.get("tools") else _LEGACY
            functions = records.listed(rest.pop("functions"))
            rest["tools"] = [*records.listed(rest.get("tools")), *functions]
    return records.assemble(NAME, messages, rest, style)


def read_message(item: Json) -> Message:
    role = item.get("role")
    content = item.get("content")
    if type(content) is str:
        size = len(item)
        if size == 2 and role in _SPEAKERS:
            return Message(role, (Text(content),))
        if size == 3 and role == "tool" and type(call_id := item.get("tool_call_id")) is str:
            return Message("tool", (ToolResult((Text(content),), call_id or None),))
    known_role = "assistant" if role == "assistant" else choice_at(item, "role", _ROLES)
    if known_role == "tool":
        return Message("tool", (_read_result(item),))
    parts: list[Part] = []
    if isinstance(content, str):
        parts.append(Text(content))
    elif content is not None:
        parts += each([content] if isinstance(content, dict) else content, "content", read_block)
    if known_role != "assistant":
        return _message(known_role, parts, item, _MESSAGE_KEYS)
    if calls := item.get("tool_calls"):
        parts += each(calls, "tool_calls", read_tool_call)
    thought = item.get("reasoning_content", "")
    if parts and type(thought) is str and item.keys() <= _USUAL_REPLY_KEYS:
        if thought:
            parts.insert(0, Reasoning(thought, _AS_REASONING_CONTENT))
        envelope = None if all(item.values()) else Envelope(NAME, leftover(item, _USUAL_REPLY_KEYS))
        return Message("assistant", tuple(parts), None, None, envelope)
    parts[:0] = read_reasoning(item)
    if refusal := item.get("refusal") and text_at(item, "refusal"):
        parts.append(Text(refusal, Envelope(NAME, {}, "refusal")))
    if item.get("function_call"):
        parts.append(_read_function(object_at(item, "function_call"), None, {}, _LEGACY))
    return _message("assistant", parts, item, _REPLY_KEYS)


def _read_recorded(item: Json) -> Message:
    """A message of a response or a trajectory, whose null fields no request would take."""
    return read_message({k: v for k, v in item.items() if v is not None or k == "content"})


def read_reasoning(item: Json) -> list[Reasoning]:
    """Reasoning under any server's key. Copies and signatures go to the first part's envelope."""
    texts: dict[str, str] = {}
    extras = {}
    for key in _REASONING_TEXTS + _REASONING_LISTS:
        if not (value := item.get(key)):
            continue
        if isinstance(value, str) and value not in texts:
            texts[value] = key
        else:
            extras[key] = value
    parts = [
        Reasoning(text, Envelope(NAME, {} if position else extras, key))
        for position, (text, key) in enumerate(texts.items())
    ]
    if extras and not parts:
        text = "".join(map(_text_of_details, extras.values()))
        parts.append(Reasoning(text, Envelope(NAME, extras, "details")))
    return parts


def read_tool_call(item: Json) -> ToolCall:
    call_id = item.get("id")
    function = item.get("function")
    if type(function) is dict and type(call_id) is str and len(item) == 3 and len(function) == 2:
        name, arguments = function.get("name"), function.get("arguments")
        if type(name) is str and arguments and "type" in item:
            return read_call(name, arguments, call_id or None)
    call_id = label_at(item, "id")
    fields = leftover(item, ("id", "type", "function", "custom"))
    if item.get("custom"):
        custom = object_at(item, "custom")
        name, text = text_at(custom, "name"), text_at(custom, "input")
        return freeform_call(name, text, call_id, Envelope(NAME, fields))
    if function is None:
        # Hugging Face's datasets also put the name and arguments in the call itself.
        flat = {key: value for key, value in item.items() if key not in ("id", "type")}
        return _read_function(flat, call_id, {}, None)
    return _read_function(object_at(item, "function"), call_id, fields, None)


def read_block(block: Json) -> Text | Reasoning | Media | Hosted:
    kind = block.get("type")
    if kind == "thinking":
        text = _text_of_details(block.get("thinking"))
        return Reasoning(text, Envelope(NAME, leftover(block, ("type", "thinking")), None, block))
    return read_content(block)


def read_content(block: Json) -> blocks.Content:
    kind = block.get("type")
    if kind in ("text", "input_text", "output_text") or (kind is None and "text" in block):
        return blocks.read_text(NAME, block)
    if kind == "refusal":
        return Text(text_at(block, "refusal"), Envelope(NAME, {}, source=block))
    inner = block.get(kind) if isinstance(kind, str) else None
    details = inner if isinstance(inner, dict) else {"url": inner or block.get("url")}
    match kind:
        case "image_url" | "image":
            return blocks.read_media(NAME, block, "image", details.get("url"))
        case "audio_url" | "audio":
            return blocks.read_media(NAME, block, "audio", details.get("url"))
        case "input_audio":
            url = blocks.data_url(f"audio/{details.get('format')}", details.get("data"))
            return blocks.read_media(NAME, block, "audio", url)
        case "file" | "video_url" | "video":
            url = blocks.data_url(None, details.get("file_data")) or details.get("url")
            return blocks.read_media(NAME, block, "file", url, details.get("filename"))
    return blocks.read_hosted(NAME, block)


def _message(role: Role, parts: list[Part], item: Json, used: frozenset[str]) -> Message:
    envelope = envelope_of(NAME, item, used)
    if envelope is not None:
        refuse_content_in(envelope.fields, NAME)
    if item.get("channel") in ("analysis", "commentary"):
        raise LoadError("channel: this is one of Harmony's messages; give its rendered text")
    parts += _read_attachments(item)
    if not parts and "content" not in item and (role != "assistant" or item.get("text")):
        raise LoadError("content: a message needs one")
    return Message(role, tuple(parts), label_at(item, "name"), weight_at(item, "weight"), envelope)


def _read_attachments(item: Json) -> list[Media]:
    return [
        Media(kind, envelope=Envelope(NAME, {key: item[key]}, _ATTACHED))
        for key, kind in _ATTACHMENTS.items()
        if item.get(key)
    ]


def _read_function(
    function: Json, call_id: str | None, fields: Json, style: str | None
) -> ToolCall:
    key = next((key for key in ("arguments", "args", "parameters") if key in function), "arguments")
    if extras := {name: value for name, value in function.items() if name not in ("name", key)}:
        fields = {**fields, "function": extras}
    arguments = function.get(key)
    envelope = call_envelope(NAME, fields, arguments, style)
    return read_call(text_at(function, "name"), arguments, call_id, envelope)


def _read_result(item: Json) -> ToolResult:
    call_id = label_at(item, "tool_call_id")
    style = _LEGACY if item["role"] == "function" else None
    match item:
        case {"tool_call_ids": [str(only_id)]} if call_id is None:
            call_id, style = only_id, _LISTED_ID
    if "content" not in item:
        raise LoadError("content: a tool message needs one")
    envelope = Envelope(NAME, leftover(item, _RESULT_KEYS), style)
    parts = (
        *blocks.read_output(item["content"], "content", read_content),
        *_read_attachments(item),
    )
    failed = item.get("is_error") is True or item.get("status") == "error"
    return ToolResult(parts, call_id, label_at(item, "name"), failed, envelope)


def _text_of_details(details: Any) -> str:
    """The readable text in a list of reasoning blocks, of which each server has its own."""
    if isinstance(details, str):
        return details
    entries = details if isinstance(details, list) else [details]
    return "".join(
        text
        for entry in entries
        if isinstance(entry, dict)
        for key in ("text", "thinking", "summary")
        if isinstance(text := entry.get(key), str)
    )


def write(conversation: Conversation, report: Report | None) -> Json:
    is_native = own(conversation.envelope, NAME) is not None
    is_legacy = is_native and _is_legacy(conversation)
    if is_legacy:
        paired = pair(conversation.messages, report)
    else:
        # Servers that imitate the API issue longer ids, and want them back.
        is_legal = bool if is_native else lambda call_id: len(call_id) <= _MAX_ID_LENGTH
        messages = with_unique_ids(conversation.messages, is_legal, report)
        paired = after_their_calls(messages, report)
    calls = iter(paired.calls)
    written: list[Json] = []
    for index, message in enumerate(paired.messages):
        if message.role == "tool":
            for result in results_of(message, index, NAME):
                written.append(_write_result(result, next(calls), index))
        elif (text := blocks.bare_text(message)) is not None:
            written.append({"role": message.role, "content": text})
        else:
            item = _write_message(message, index)
            if "content" not in item and (not is_native or message.role != "assistant"):
                item["content"] = None if "tool_calls" in item else ""
            written.append(item)
    if is_legacy:
        for item in written:
            _respell_as_legacy(item)
    record: Json = {"messages": written}
    if is_legacy and (functions := _legacy_functions(conversation)):
        record["functions"] = functions
    elif tools := write_tools(conversation, _TOOLS, report):
        record["tools"] = tools
    return record


def _write_tool(tool: Tool, report: Report | None) -> Json:
    """The API takes only standard JSON Schema, whatever the dataset's definition holds."""
    definition = write_tool(tool, NAME, report)
    if tool.definition and tool.parameters:
        schema = Schema(tool).root
        if schema != tool.parameters:
            tally(report, "tool schemas rewritten as standard JSON Schema")
            return {**definition, "function": {**definition["function"], "parameters": schema}}
    return definition


def _is_native_tool(definition: Json) -> bool:
    kind = definition.get("type")
    return kind in ("function", "custom") and isinstance(definition.get(kind), dict)


_TOOLS = Spelling(NAME, _write_tool, _is_native_tool)


def _is_legacy(conversation: Conversation) -> bool:
    """Whether all of a record's calls, results and tools are in the older spelling."""
    styles = {
        style_of(part.envelope, NAME)
        for message in conversation.messages
        for part in message.parts
        if isinstance(part, (ToolCall, ToolResult))
    }
    return styles == {_LEGACY} or (not styles and style_of(conversation.envelope, NAME) == _LEGACY)


def _legacy_functions(conversation: Conversation) -> Any:
    if style_of(conversation.envelope, NAME) != _LEGACY:
        return None
    return records.original_definitions(conversation, NAME)


def _respell_as_legacy(item: Json) -> None:
    if item["role"] == "tool":
        item["role"] = "function"
        del item["tool_call_id"]
    elif item.get("tool_calls"):
        item["function_call"] = item.pop("tool_calls")[0]["function"]


def _write_message(message: Message, index: int) -> Json:
    item: Json = {"role": message.role, "content": None}
    content: list[Part] = []
    calls: list[Json] = []
    for part in message.parts:
        style = part.envelope and style_of(part.envelope, NAME)
        if type(part) is Text:
            if style == "refusal":
                item["refusal"] = part.text
            else:
                content.append(part)
        elif type(part) is ToolCall and message.role == "assistant":
            calls.append(_write_call(part, index))
        elif type(part) is Reasoning and not blocks.source_of(part, NAME, read_block):
            if part.text and style != "details":
                key = style or "reasoning_content"
                item[key] = item.get(key, "") + part.text
            restored(item, part.envelope, NAME)
        elif style == _ATTACHED:
            restored(item, part.envelope, NAME)
        else:
            content.append(part)
    if content:
        item["content"] = _write_content(content, message.role, index)
    else:
        del item["content"]
    if calls:
        item["tool_calls"] = calls
    if message.name is not None:
        item["name"] = message.name
    if message.weight is not None:
        item["weight"] = message.weight
    return restored(item, message.envelope, NAME)


def _write_call(call: ToolCall, index: int) -> Json:
    item: Json
    if call.form == "freeform":
        item = {"id": call.id, "type": "custom", "custom": {"name": call.name, "input": call.raw}}
    else:
        function = {"name": call.name, "arguments": arguments_text(call, index, NAME)}
        item = {"id": call.id, "type": "function", "function": function}
    return restored(item, call.envelope, NAME)


def _write_result(result: ToolResult, call: ToolCall | None, index: int) -> Json:
    item: Json = {"role": "tool", "tool_call_id": result.call_id}
    # The API has no name here. It is written where it was given so, or nothing else tells it.
    if result.name and (call is None or own(result.envelope, NAME)):
        item["name"] = result.name
    content = []
    for part in result.parts:
        if part.envelope and style_of(part.envelope, NAME) == _ATTACHED:
            restored(item, part.envelope, NAME)
        else:
            content.append(part)
    if content:
        item["content"] = _write_content(content, "tool", index)
    restored(item, result.envelope, NAME).setdefault("content", "")
    if style_of(result.envelope, NAME) == _LISTED_ID:
        item["tool_call_ids"] = [result.call_id]
    return item


def _write_content(parts: Sequence[Part], role: Role, index: int) -> str | list[Json]:
    text = blocks.only_text(parts, (NAME,))
    return [_write_block(part, role, index) for part in parts] if text is None else text


def _write_block(part: Part, role: Role, index: int) -> Json:
    if source := blocks.source_of(part, NAME, read_block):
        return source
    if isinstance(part, Text):
        return restored({"type": "text", "text": part.text}, part.envelope, NAME)
    part = blocks.portable_media(part, index, NAME)
    if role != "user":
        raise cannot_hold(NAME, index, part, f"in a turn of the {role}")
    media_type, data = blocks.inline_data(part) or ("", "")
    if part.kind == "image":
        return {"type": "image_url", "image_url": {"url": part.url}}
    if part.kind == "audio" and media_type in _AUDIO_FORMATS:
        audio = {"data": data, "format": _AUDIO_FORMATS[media_type]}
        return {"type": "input_audio", "input_audio": audio}
    if part.kind == "file" and data:
        return {"type": "file", "file": {"file_data": part.url, "filename": blocks.filename(part)}}
    raise cannot_hold(NAME, index, part, blocks.IN_THIS_FORM)
