"""OpenAI Responses."""

from collections.abc import Mapping
from time import time
from typing import Any

from msgspec import Struct, convert

from formats.conversation import Reasoning, Text, ToolCall
from formats.errors import LoadError
from formats.events import TextDelta
from formats.wire.delivery import Outcome, ReplyPart, Usage, arguments_json
from formats.wire.folding import Block, BlockKind, Failure, Reader, read, signed_envelope
from formats.wire.sse import JsonObject, encode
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
    "message", "text", "msg", b"output_text", "text", "output_text", b'"logprobs":[],'
)
_REASONING = _ItemType("reasoning", "reasoning", "rs", b"reasoning_text", "text", "reasoning_text")
_FUNCTION = _ItemType("function_call", "call", "fc", b"function_call_arguments", "arguments")
_CUSTOM = _ItemType("custom_tool_call", "freeform", "ctc", b"custom_tool_call_input", "input")

_TYPES = (_MESSAGE, _REASONING, _FUNCTION, _CUSTOM)

_HEAD = b'event: response.%b\ndata: {"type":"response.%b",'
_LABEL, _TAIL = b',"sequence_number":', b"}\n\n"
_EVENT = _HEAD + b"%b" + _LABEL + b"%d" + _TAIL
_DELTA_LEADS = {
    type.name: _HEAD % ((type.events + b".delta",) * 2) + type.extras + b'"item_id":'
    for type in _TYPES
}

# The settings of a request that its response repeats.
_ECHOED = (
    *("tools", "tool_choice", "parallel_tool_calls"),
    *("instructions", "max_output_tokens", "metadata", "temperature", "top_p"),
)
_INCOMPLETE: dict[Outcome, str] = {
    "length": "max_output_tokens",
    "content_filter": "content_filter",
}


class _Output(Struct, gc=False):
    """An item of the response."""

    type: _ItemType
    call_id: str | None = None
    name: str | None = None
    text: str = ""
    status: str = "in_progress"


class ResponsesWriter(Writer):
    """Events are numbered, and each item is sent again whole, so this writer keeps the text."""

    __slots__ = ("_created", "_output")

    ID_PREFIX = "resp_"

    def __init__(
        self, model: str, stream_arguments: bool, request: Mapping[str, Any] | None
    ) -> None:
        super().__init__(model, stream_arguments, request)
        self._created = int(time())
        self._output: list[_Output] = []

    def _start(self) -> bytes:
        body = b'"response":' + encode(self._response("in_progress"))
        return self._event(b"created", body) + self._event(b"in_progress", body)

    def _open_prose(self, kind: ProseKind) -> bytes:
        return self._open(_Output(_MESSAGE if kind is TextDelta else _REASONING))

    def _open_call(self, id: str, name: str) -> bytes:
        return self._open(_Output(_FUNCTION, id, name))

    def _streams(self, name: str) -> bool:
        # A parser's deltas are JSON, and a custom tool takes the text itself.
        return self._stream_arguments and not self._is_custom(name)

    def _call(self, call: ToolCall) -> bytes:
        item, text = self._describe(call)
        return self._open(item) + self._delta(text) + self._close(is_whole=True)

    def _open(self, item: _Output) -> bytes:
        self._index += 1
        self._output.append(item)
        frames, place = self._item_event(b"added"), self._place(item.type)
        if item.type.part:
            frames += self._part_event(b"added", place)
        self._set_frame(
            place + b',"delta":', _TAIL, lead=_DELTA_LEADS[item.type.name], label=_LABEL
        )
        self._keep_text()
        return frames

    def _close(self, is_whole: bool) -> bytes:
        item = self._output[-1]
        item.text, item.status = self._take_text(), "completed" if is_whole else "incomplete"
        type, place, frames = item.type, self._place(item.type), b""
        # Clients take a call's `.done` event as the sign to run it.
        if is_whole or type.part:
            members = type.extras, place, type.key.encode(), encode(item.text)
            frames = self._event(type.events + b".done", b'%b"item_id":%b,"%b":%b' % members)
        if type.part:
            frames += self._part_event(b"done", place)
        return frames + self._item_event(b"done")

    def _end(self, outcome: Outcome, usage: Usage | None) -> bytes:
        return self._last_event(self._last_response(outcome, usage))

    def _error(self, message: str) -> bytes:
        if self._block:
            self._output[-1].text, self._output[-1].status = self._take_text(), "incomplete"
        error = {"code": "server_error", "message": message}
        return self._last_event(self._response("failed") | {"error": error})

    def _whole(self, parts: list[ReplyPart], outcome: Outcome, usage: Usage | None) -> JsonObject:
        for part in parts:
            item, text = self._describe(part)
            was_cut = outcome in _INCOMPLETE and part is parts[-1] and type(part) is not ToolCall
            item.text, item.status = text, "incomplete" if was_cut else "completed"
            self._output.append(item)
        return self._last_response(outcome, usage)

    def _describe(self, part: ReplyPart) -> tuple[_Output, str]:
        if isinstance(part, (Text, Reasoning)):
            return _Output(_MESSAGE if isinstance(part, Text) else _REASONING), part.text
        match part.arguments:
            case {"input": str(text), **others} if not others and (
                part.form == "freeform" or self._is_custom(part.name)
            ):
                return _Output(_CUSTOM, part.id, part.name), text
        return _Output(_FUNCTION, part.id, part.name), arguments_json(part)

    def _is_custom(self, name: str) -> bool:
        for tool in self._request.get("tools") or ():
            if tool.get("type") == "custom" and tool.get("name") == name:
                return True
        return False

    def _item_id(self, type: _ItemType, index: int) -> str:
        return f"{type.id_prefix}_{self._id.removeprefix(self.ID_PREFIX)}_{index}"

    def _place(self, type: _ItemType) -> bytes:
        """The open item's id, and the members that follow it in an event."""
        place = b'"%b","output_index":%d' % (self._item_id(type, self._index).encode(), self._index)
        return place + b',"content_index":0' if type.part else place

    def _item(self, index: int) -> JsonObject:
        item = self._output[index]
        type = item.type
        fields = {"id": self._item_id(type, index), "type": type.name, "status": item.status}
        if not type.part:
            return {**fields, "call_id": item.call_id, "name": item.name, type.key: item.text}
        content = [] if item.status == "in_progress" else [_part(item)]
        if type is _MESSAGE:
            return {**fields, "role": "assistant", "content": content}
        return {**fields, "summary": [], "content": content}

    def _response(self, status: str) -> JsonObject:
        response = {
            "id": self._id,
            "object": "response",
            "created_at": self._created,
            "model": self._model,
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": True,
            "status": status,
            "output": [*map(self._item, range(len(self._output)))],
            "error": None,
            "incomplete_details": None,
            "usage": None,
        }
        if request := self._request:
            response |= {key: request[key] for key in _ECHOED if request.get(key) is not None}
        return response

    def _last_response(self, outcome: Outcome, usage: Usage | None) -> JsonObject:
        response = self._response("incomplete" if outcome in _INCOMPLETE else "completed")
        if outcome in _INCOMPLETE:
            response["incomplete_details"] = {"reason": _INCOMPLETE[outcome]}
        if usage:
            response["usage"] = _usage(usage)
        return response

    def _last_event(self, response: JsonObject) -> bytes:
        return self._event(response["status"].encode(), b'"response":' + encode(response))

    def _item_event(self, stage: bytes) -> bytes:
        members = b'"output_index":%d,"item":%b' % (self._index, encode(self._item(self._index)))
        return self._event(b"output_item." + stage, members)

    def _part_event(self, stage: bytes, place: bytes) -> bytes:
        members = b'"item_id":%b,"part":%b' % (place, encode(_part(self._output[-1])))
        return self._event(b"content_part." + stage, members)

    def _event(self, name: bytes, members: bytes) -> bytes:
        number = self._sequence
        self._sequence = number + 1
        return _EVENT % (name, name, members, number)


def _part(item: _Output) -> JsonObject:
    if item.type is _MESSAGE:
        return {"type": item.type.part, "text": item.text, "annotations": [], "logprobs": []}
    return {"type": item.type.part, "text": item.text}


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


_ITEM_TYPES = {type.name: type for type in _TYPES}
_DELTAS = {
    "response.refusal.delta",
    "response.reasoning_summary_text.delta",
    *(f"response.{type.events.decode()}.delta" for type in _TYPES),
}


class ResponsesReader(Reader):
    """An item that comes whole replaces what its deltas added up to."""

    def _read(self, event: object) -> None:
        fields = read(event, _Event)
        match fields.type:
            case name if name in _DELTAS:
                if fields.output_index not in self._blocks:
                    raise LoadError(f"item {fields.output_index} was never added")
                self._blocks[fields.output_index].pieces.append(convert(fields.delta, str))
            case "response.output_item.added":
                self._set_item(fields.output_index, fields.item, is_done=False)
            case "response.output_item.done":
                self._set_item(fields.output_index, fields.item, is_done=True)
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
