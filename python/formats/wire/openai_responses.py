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
from formats.wire.sse import JsonObject, decode, encode
from formats.wire.writing import ProseKind, Writer


class _ItemType(Struct, frozen=True):
    """`events` is the stem of its `.delta` and `.done` events, and `key` holds its whole text."""

    name: str
    kind: BlockKind
    id_prefix: str
    events: bytes
    key: str
    # The type of its content part, if it keeps its text in one.
    part: str | None = None
    # Further members that those events must have.
    extras: bytes = b""


_MESSAGE = _ItemType(
    "message", "text", "msg", b"output_text", "text", "output_text", b',"logprobs":[]'
)
_REASONING = _ItemType("reasoning", "reasoning", "rs", b"reasoning_text", "text", "reasoning_text")
_FUNCTION = _ItemType("function_call", "call", "fc", b"function_call_arguments", "arguments")
_CUSTOM = _ItemType("custom_tool_call", "freeform", "ctc", b"custom_tool_call_input", "input")

_HEAD = b'event: response.%b\ndata: {"type":"response.%b",'
_LABEL, _TAIL = b',"sequence_number":', b"}\n\n"
_EVENT = _HEAD + b"%b" + _LABEL + b"%d" + _TAIL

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
    """Events are numbered, and each item is sent again whole, so this writer keeps the text.

    It holds its JSON encoded: `_header` and `_place` are runs of an object's members.
    """

    __slots__ = ("_fields", "_header", "_output", "_place", "_type")

    ID_PREFIX = "resp_"

    def __init__(self, model: str, stream_arguments: bool, request: Mapping[str, Any]) -> None:
        super().__init__(model, stream_arguments, request)
        header = {
            "id": self._id,
            "object": "response",
            "created_at": int(time()),
            "model": model,
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": True,
        }
        if request:
            header |= {key: request[key] for key in _ECHOED if request.get(key) is not None}
        self._header = encode(header)[1:-1]
        self._output: list[bytes] = []

    def _start(self) -> bytes:
        body = b'"response":' + self._response(b"in_progress")
        return self._event(b"created", body) + self._event(b"in_progress", body)

    def _open_prose(self, kind: ProseKind) -> bytes:
        return self._open(_MESSAGE if kind is TextDelta else _REASONING, None)

    def _open_call(self, id: str, name: str) -> bytes:
        return self._open(_FUNCTION, {"call_id": id, "name": name})

    def _streams(self, name: str) -> bool:
        # A parser's deltas are JSON, and a custom tool takes the text itself.
        return self._stream_arguments and not self._is_custom(name)

    def _call(self, call: ToolCall) -> bytes:
        type, fields, text = self._describe(call)
        return self._open(type, fields) + self._delta(text) + self._close(is_whole=True)

    def _open(self, type: _ItemType, fields: JsonObject | None) -> bytes:
        self._index += 1
        self._type, self._fields = type, fields
        place = b'"item_id":"%b","output_index":%d' % (self._item_id(type).encode(), self._index)
        self._place = place + b',"content_index":0' if type.part else place
        frames = self._item_event(b"added", self._item(type, fields, "", "in_progress"))
        if type.part:
            frames += self._part_event(b"added", "")
        name = type.events + b".delta"
        head = b'%b%b%b,"delta":' % (_HEAD % (name, name), self._place, type.extras)
        self._set_frame(head, _TAIL, _LABEL)
        self._keep_text()
        return frames

    def _close(self, is_whole: bool) -> bytes:
        type, text, frames = self._type, self._take_text(), b""
        # Clients take a call's `.done` event as the sign to run it.
        if is_whole or type.part:
            members = b'%b%b,"%b":%b' % (self._place, type.extras, type.key.encode(), encode(text))
            frames = self._event(type.events + b".done", members)
        if type.part:
            frames += self._part_event(b"done", text)
        item = self._item(type, self._fields, text, "completed" if is_whole else "incomplete")
        self._output.append(item)
        return frames + self._item_event(b"done", item)

    def _end(self, outcome: Outcome, usage: Usage | None) -> bytes:
        return self._event(_status(outcome), b'"response":' + self._last_response(outcome, usage))

    def _error(self, message: str) -> bytes:
        error = {"code": "server_error", "message": message}
        return self._event(b"failed", b'"response":' + self._response(b"failed", error=error))

    def _whole(self, parts: list[ReplyPart], outcome: Outcome, usage: Usage | None) -> JsonObject:
        for part in parts:
            self._index += 1
            was_cut = outcome in _INCOMPLETE and part is parts[-1] and type(part) is not ToolCall
            status = "incomplete" if was_cut else "completed"
            self._output.append(self._item(*self._describe(part), status))
        return decode(self._last_response(outcome, usage))

    def _describe(self, part: ReplyPart) -> tuple[_ItemType, JsonObject | None, str]:
        if isinstance(part, (Text, Reasoning)):
            return _MESSAGE if isinstance(part, Text) else _REASONING, None, part.text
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

    def _item_id(self, type: _ItemType) -> str:
        return f"{type.id_prefix}_{self._id.removeprefix(self.ID_PREFIX)}_{self._index}"

    def _item(self, type: _ItemType, fields: JsonObject | None, text: str, status: str) -> bytes:
        item = {"id": self._item_id(type), "type": type.name, "status": status}
        if fields:
            return encode({**item, **fields, type.key: text})
        content = [] if status == "in_progress" else [_part(type, text)]
        if type is _MESSAGE:
            return encode({**item, "role": "assistant", "content": content})
        return encode({**item, "summary": [], "content": content})

    def _last_response(self, outcome: Outcome, usage: Usage | None) -> bytes:
        details = {"reason": _INCOMPLETE[outcome]} if outcome in _INCOMPLETE else None
        return self._response(_status(outcome), details, _usage(usage) if usage else None)

    def _response(
        self,
        status: bytes,
        details: JsonObject | None = None,
        usage: JsonObject | None = None,
        error: JsonObject | None = None,
    ) -> bytes:
        rest = encode({"error": error, "incomplete_details": details, "usage": usage})[1:]
        output = b",".join(self._output)
        return b'{%b,"status":"%b","output":[%b],%b' % (self._header, status, output, rest)

    def _item_event(self, stage: bytes, item: bytes) -> bytes:
        members = b'"output_index":%d,"item":%b' % (self._index, item)
        return self._event(b"output_item." + stage, members)

    def _part_event(self, stage: bytes, text: str) -> bytes:
        members = b'%b,"part":%b' % (self._place, encode(_part(self._type, text)))
        return self._event(b"content_part." + stage, members)

    def _event(self, name: bytes, members: bytes) -> bytes:
        number = self._sequence
        self._sequence = number + 1
        return _EVENT % (name, name, members, number)


def _status(outcome: Outcome) -> bytes:
    return b"incomplete" if outcome in _INCOMPLETE else b"completed"


def _part(type: _ItemType, text: str) -> JsonObject:
    if type is _MESSAGE:
        return {"type": type.part, "text": text, "annotations": [], "logprobs": []}
    return {"type": type.part, "text": text}


def _usage(usage: Usage) -> JsonObject:
    return {
        "input_tokens": usage.input_tokens,
        "input_tokens_details": {"cached_tokens": usage.cached_tokens, "cache_write_tokens": 0},
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.input_tokens + usage.output_tokens,
    }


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
    *(f"response.{type.events.decode()}.delta" for type in _ITEM_TYPES.values()),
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
