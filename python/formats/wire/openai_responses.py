"""OpenAI Responses."""

from collections.abc import Mapping
from time import time
from typing import Any

from msgspec import Struct

from formats.conversation import Reasoning, Text, ToolCall
from formats.errors import LoadError
from formats.events import TextDelta
from formats.wire.delivery import Outcome, ReplyPart, Usage, arguments_json
from formats.wire.folding import Block, BlockKind, Failure, Reader, read, signed_envelope
from formats.wire.sse import JsonObject, encode, named
from formats.wire.writing import ProseKind, Writer


class _ItemType(Struct, frozen=True):
    """`events` is the stem of its `.delta` and `.done` events, and `key` holds its whole text."""

    name: str
    kind: BlockKind
    id_prefix: str
    events: str
    key: str
    # The type of its content part, if it keeps its text in one.
    part: str | None = None


_MESSAGE = _ItemType("message", "text", "msg", "response.output_text", "text", "output_text")
_REASONING = _ItemType(
    "reasoning", "reasoning", "rs", "response.reasoning_text", "text", "reasoning_text"
)
_FUNCTION = _ItemType(
    "function_call", "call", "fc", "response.function_call_arguments", "arguments"
)
_CUSTOM = _ItemType(
    "custom_tool_call", "freeform", "ctc", "response.custom_tool_call_input", "input"
)

# The settings of a request that its response repeats.
_ECHOED = (
    *("tools", "tool_choice", "parallel_tool_calls"),
    *("instructions", "max_output_tokens", "metadata", "temperature", "top_p"),
)
_INCOMPLETE: dict[Outcome, str] = {
    "length": "max_output_tokens",
    "content_filter": "content_filter",
}


class ResponsesWriter(Writer):
    """Events are numbered, and each item is sent again whole, so this writer keeps the text."""

    __slots__ = ("_fields", "_header", "_output", "_place", "_sequence", "_text", "_type")

    ID_PREFIX = "resp_"

    def __init__(self, model: str, stream_arguments: bool, request: Mapping[str, Any]) -> None:
        super().__init__(model, stream_arguments, request)
        self._header = {
            "id": self._id,
            "object": "response",
            "created_at": int(time()),
            "model": model,
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": True,
        }
        if request:
            self._header |= {key: request[key] for key in _ECHOED if request.get(key) is not None}
        self._output: list[JsonObject] = []
        self._sequence = -1

    def _start(self) -> bytes:
        body = {"response": self._response("in_progress")}
        return self._event("response.created", body) + self._event("response.in_progress", body)

    def _open_prose(self, kind: ProseKind) -> bytes:
        return self._open(_MESSAGE if kind is TextDelta else _REASONING, {})

    def _open_call(self, id: str, name: str) -> bytes:
        return self._open(_FUNCTION, {"call_id": id, "name": name})

    def _streams(self, name: str) -> bool:
        # A parser's deltas are JSON, and a custom tool takes the text itself.
        return self._stream_arguments and not self._is_custom(name)

    def _call(self, call: ToolCall) -> bytes:
        type, fields, text = self._describe(call)
        return self._open(type, fields) + self._delta(text) + self._close(is_whole=True)

    def _open(self, type: _ItemType, fields: JsonObject) -> bytes:
        self._index += 1
        self._type, self._fields, self._text = type, fields, bytearray()
        item = self._item(type, fields, "", "in_progress")
        frames = self._event(
            "response.output_item.added", {"output_index": self._index, "item": item}
        )
        self._place = place = {"item_id": item["id"], "output_index": self._index}
        if type.part:
            place["content_index"] = 0
            frames += self._event("response.content_part.added", {**place, "part": _part(type, "")})
        if type is _MESSAGE:
            place["logprobs"] = []
        head = named({"type": type.events + ".delta", **place})[:-3] + b',"delta":'
        self._frame = (head, b',"sequence_number":%d}\n\n')
        return frames

    def _delta(self, text: str) -> bytes:
        self._text += text.encode()
        self._sequence += 1
        head, tail = self._frame
        return encode(text).join((head, tail % self._sequence))

    def _close(self, is_whole: bool) -> bytes:
        type, place, text = self._type, self._place, self._text.decode()
        self._text.clear()
        item = self._item(type, self._fields, text, "completed" if is_whole else "incomplete")
        self._output.append(item)
        frames = b""
        # Clients take this event as the sign to run a call.
        if is_whole or type.part:
            frames = self._event(type.events + ".done", {**place, type.key: text})
        if type.part:
            place.pop("logprobs", None)
            frames += self._event(
                "response.content_part.done", {**place, "part": _part(type, text)}
            )
        done = {"output_index": self._index, "item": item}
        return frames + self._event("response.output_item.done", done)

    def _end(self, outcome: Outcome, usage: Usage | None) -> bytes:
        response = self._last_response(outcome, usage)
        return self._event("response." + response["status"], {"response": response})

    def _error(self, message: str) -> bytes:
        error = {"code": "server_error", "message": message}
        response = {**self._response("failed"), "error": error}
        return self._event("response.failed", {"response": response})

    def _whole(self, parts: list[ReplyPart], outcome: Outcome, usage: Usage | None) -> JsonObject:
        for self._index, part in enumerate(parts):
            was_cut = outcome in _INCOMPLETE and part is parts[-1] and type(part) is not ToolCall
            status = "incomplete" if was_cut else "completed"
            self._output.append(self._item(*self._describe(part), status))
        return self._last_response(outcome, usage)

    def _describe(self, part: ReplyPart) -> tuple[_ItemType, JsonObject, str]:
        if isinstance(part, (Text, Reasoning)):
            return _MESSAGE if isinstance(part, Text) else _REASONING, {}, part.text
        fields = {"call_id": part.id, "name": part.name}
        match part.arguments:
            case {"input": str(text), **others} if not others and (
                part.form == "freeform" or self._is_custom(part.name)
            ):
                return _CUSTOM, fields, text
        return _FUNCTION, fields, arguments_json(part)

    def _is_custom(self, name: str) -> bool:
        return any(
            tool.get("type") == "custom" and tool.get("name") == name
            for tool in self._request.get("tools") or ()
        )

    def _item(self, type: _ItemType, fields: JsonObject, text: str, status: str) -> JsonObject:
        id = f"{type.id_prefix}_{self._id[len(self.ID_PREFIX) :]}_{self._index}"
        item: JsonObject = {"id": id, "type": type.name, "status": status}
        if not type.part:
            return {**item, **fields, type.key: text}
        item["content"] = [] if status == "in_progress" else [_part(type, text)]
        return {**item, "role": "assistant"} if type is _MESSAGE else {**item, "summary": []}

    def _last_response(self, outcome: Outcome, usage: Usage | None) -> JsonObject:
        reason = _INCOMPLETE.get(outcome)
        response = self._response("incomplete" if reason else "completed")
        if reason:
            response["incomplete_details"] = {"reason": reason}
        if usage:
            response["usage"] = {
                "input_tokens": usage.input_tokens,
                "input_tokens_details": {
                    "cached_tokens": usage.cached_tokens,
                    "cache_write_tokens": 0,
                },
                "output_tokens": usage.output_tokens,
                "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
                "total_tokens": usage.input_tokens + usage.output_tokens,
            }
        return response

    def _response(self, status: str) -> JsonObject:
        return {
            **self._header,
            "status": status,
            "output": self._output,
            "error": None,
            "incomplete_details": None,
            "usage": None,
        }

    def _event(self, name: str, fields: JsonObject) -> bytes:
        self._sequence += 1
        return named({"type": name, **fields, "sequence_number": self._sequence})


def _part(type: _ItemType, text: str) -> JsonObject:
    if type is _MESSAGE:
        return {"type": type.part, "text": text, "annotations": [], "logprobs": []}
    return {"type": type.part, "text": text}


class _Part(Struct, frozen=True):
    text: str | None = None
    refusal: str | None = None


class _Item(Struct, frozen=True):
    type: str
    status: str | None = None
    call_id: str | None = None
    name: str | None = None


class _ItemText(Struct, frozen=True):
    """Read apart from `_Item`, as provider-run tools give these names to other values."""

    arguments: str | None = None
    input: str | None = None
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    encrypted_content: str | None = None


class _Details(Struct, frozen=True):
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    reason: str | None = None


class _Usage(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_details: _Details | None = None
    output_tokens_details: _Details | None = None


class _Response(Struct, frozen=True):
    output: list[Any] | None = None
    usage: _Usage | None = None
    error: Failure | None = None
    incomplete_details: _Details | None = None


class _Event(Struct, frozen=True):
    type: str
    output_index: int = 0
    item: Any = None
    delta: Any = None
    response: _Response = _Response()
    message: str | None = None
    error: Failure | None = None


_ITEM_TYPES = {type.name: type for type in (_MESSAGE, _REASONING, _FUNCTION, _CUSTOM)}
_DELTAS = {
    "response.refusal.delta",
    "response.reasoning_summary_text.delta",
    *(type.events + ".delta" for type in _ITEM_TYPES.values()),
}


class ResponsesReader(Reader):
    """An item that comes whole replaces what its deltas added up to."""

    def _read(self, event: object) -> None:
        fields = read(event, _Event)
        match fields.type:
            case "response.output_item.added":
                self._set_item(fields.output_index, fields.item, is_done=False)
            case "response.output_item.done":
                self._set_item(fields.output_index, fields.item, is_done=True)
            case name if name in _DELTAS:
                if fields.output_index not in self._blocks:
                    raise LoadError(f"item {fields.output_index} was never added")
                self._blocks[fields.output_index].pieces.append(read(fields.delta, str))
            case "response.completed" | "response.incomplete":
                self._read_last(fields.response, was_cut=fields.type == "response.incomplete")
            case "response.failed" | "error":
                self._failure = fields.response.error or fields.error or Failure(fields.message)

    def _set_item(self, index: int, value: object, is_done: bool) -> None:
        item = read(value, _Item)
        if item.type not in _ITEM_TYPES:
            return
        text = read(value, _ItemText)
        pieces = [part.text or part.refusal or "" for part in text.content or ()]
        summary = "\n\n".join([part.text or "" for part in text.summary or ()])
        self._blocks[index] = block = Block(
            _ITEM_TYPES[item.type].kind,
            pieces or [text.arguments or text.input or summary],
            item.call_id,
            item.name,
            is_whole=is_done and item.status != "incomplete",
        )
        if text.encrypted_content:
            block.envelope = signed_envelope("openai-responses", value)

    def _read_last(self, response: _Response, was_cut: bool) -> None:
        for index, item in enumerate(response.output or ()):
            self._set_item(index, item, is_done=True)
        if usage := response.usage:
            self.usage = Usage(
                usage.input_tokens,
                usage.output_tokens,
                (usage.input_tokens_details or _Details()).cached_tokens,
                (usage.output_tokens_details or _Details()).reasoning_tokens,
            )
        if was_cut:
            reason = (response.incomplete_details or _Details()).reason
            self.finish_reason = "content_filter" if reason == "content_filter" else "length"
        else:
            calls = [block for block in self._blocks.values() if block.name and block.is_whole]
            self.finish_reason = "tool_calls" if calls else "stop"
