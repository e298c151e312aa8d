"""Anthropic Messages."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from formats._core import dumps
from formats.conversation import Envelope, Reasoning, Text
from formats.errors import LoadError
from formats.events import ReasoningDelta, TextDelta
from formats.wire.delivery import Outcome, ReplyPart, Usage
from formats.wire.folding import Block, Failure, Reader, read, signed_envelope
from formats.wire.sse import JsonObject, encode, named
from formats.wire.writing import ProseKind, Writer

_STOP_REASONS: dict[Outcome, str] = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
}
_START = (
    b'event: content_block_start\ndata: {"type":"content_block_start",'
    b'"index":%d,"content_block":%b}\n\n'
)
_DELTA = b'event: content_block_delta\ndata: {"type":"content_block_delta","index":%d,"delta":{%b:'
_STOP = b'event: content_block_stop\ndata: {"type":"content_block_stop","index":%d}\n\n'
_MESSAGE_START = b'event: message_start\ndata: {"type":"message_start","message":%b}\n\n'
_MESSAGE_END = (
    b'event: message_delta\ndata: {"type":"message_delta",'
    b'"delta":{"stop_reason":"%b","stop_sequence":null},"usage":%b}\n\n'
) + named({"type": "message_stop"})


class MessagesWriter(Writer):
    """Clients drop thinking that has no signature, so the message's id stands in for one."""

    __slots__ = ()

    ID_PREFIX = "msg_"

    def _start(self) -> bytes:
        return _MESSAGE_START % encode(self._message([], None, None))

    def _open_prose(self, kind: ProseKind) -> bytes:
        if kind is TextDelta:
            return self._open(b'{"type":"text","text":""}', b'"type":"text_delta","text"')
        block = b'{"type":"thinking","thinking":"","signature":""}'
        return self._open(block, b'"type":"thinking_delta","thinking"')

    def _open_call(self, id: str, name: str) -> bytes:
        block = b'{"type":"tool_use","id":%b,"name":%b,"input":{}}' % (encode(id), encode(name))
        return self._open(block, b'"type":"input_json_delta","partial_json"')

    def _open(self, block: bytes, delta: bytes) -> bytes:
        self._index += 1
        self._frame_deltas(delta)
        return _START % (self._index, block)

    def _frame_deltas(self, delta: bytes) -> None:
        self._set_frame(_DELTA % (self._index, delta), b"}}\n\n")

    def _close(self, is_whole: bool) -> bytes:
        if self._block is not ReasoningDelta:
            return _STOP % self._index
        self._frame_deltas(b'"type":"signature_delta","signature"')
        return self._delta(self._id) + _STOP % self._index

    def _end(self, outcome: Outcome, usage: Usage | None) -> bytes:
        return _MESSAGE_END % (_STOP_REASONS[outcome].encode(), encode(_usage(usage)))

    def _error(self, message: str) -> bytes:
        return named({"type": "error", "error": {"type": "api_error", "message": message}})

    def _whole(self, parts: list[ReplyPart], outcome: Outcome, usage: Usage | None) -> JsonObject:
        return self._message([*map(self._content, parts)], _STOP_REASONS[outcome], usage)

    def _content(self, part: ReplyPart) -> JsonObject:
        if isinstance(part, Text):
            return {"type": "text", "text": part.text}
        if isinstance(part, Reasoning):
            return {"type": "thinking", "thinking": part.text, "signature": self._id}
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments}

    def _message(
        self, content: list[JsonObject], stop_reason: str | None, usage: Usage | None
    ) -> JsonObject:
        return {
            "id": self._id,
            "type": "message",
            "role": "assistant",
            "model": self._model,
            "content": content,
            "stop_reason": stop_reason,
            "stop_sequence": None,
            "usage": _usage(usage),
        }


def _usage(usage: Usage | None) -> JsonObject:
    if usage is None:
        return {"input_tokens": 0, "output_tokens": 0}
    return {
        # Here the cached tokens are not among the input tokens.
        "input_tokens": usage.input_tokens - usage.cached_tokens,
        "cache_read_input_tokens": usage.cached_tokens,
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"thinking_tokens": usage.reasoning_tokens},
    }


class _Content(Struct, frozen=True):
    """A block, a block's delta or the message's delta."""

    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    partial_json: str | None = None
    stop_reason: str | None = None


class _Details(Struct, frozen=True):
    thinking_tokens: int = 0


class _Usage(Struct, frozen=True):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None
    output_tokens_details: _Details | None = None


class _Message(Struct, frozen=True):
    usage: _Usage | None = None


class _Event(Struct, frozen=True):
    type: str
    index: int = 0
    content_block: _Content = _Content()
    # Read apart, which is quicker for a client's objects.
    delta: Any = _Content()
    message: _Message = _Message()
    usage: _Usage | None = None
    error: Failure = Failure()


_OUTCOMES: dict[str, Outcome] = {
    **{reason: outcome for outcome, reason in _STOP_REASONS.items()},
    "stop_sequence": "stop",
    "pause_turn": "stop",
}


class MessagesReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._counts = _Usage()
        self._hosted: set[int] = set()

    def _read(self, event: object) -> None:
        fields = read(event, _Event)
        match fields.type:
            case "content_block_delta":
                if block := self._blocks.get(fields.index):
                    _add(block, read(fields.delta, _Content))
                elif fields.index not in self._hosted:
                    raise LoadError(f"block {fields.index} was never started")
            case "message_start":
                self._add_usage(fields.message.usage)
            case "content_block_start":
                self._start_block(fields.index, fields.content_block)
            case "message_delta":
                self._add_usage(fields.usage)
                if reason := read(fields.delta, _Content).stop_reason:
                    self.finish_reason = _OUTCOMES.get(reason, "length")
            case "error":
                self._failure = fields.error

    def _start_block(self, index: int, content: _Content) -> None:
        # A block that is cut off gets its stop event too. Only a next block shows it was whole.
        if previous := self._blocks.get(index - 1):
            previous.is_whole = True
        match content.type:
            case "text":
                block = Block("text")
            case "thinking":
                block = Block("reasoning")
            case "redacted_thinking":
                block = Block("reasoning", envelope=_envelope(type=content.type, data=content.data))
            case "tool_use":
                pieces = [dumps(content.input)] if content.input else []
                block = Block("call", pieces, content.id, content.name)
            case _:
                self._hosted.add(index)
                return
        self._blocks[index] = block
        _add(block, content)

    def _add_usage(self, usage: _Usage | None) -> None:
        if usage is None:
            return
        # Counts are totals, and one that is left out keeps its earlier value.
        given = {key: count for key, count in asdict(usage).items() if count is not None}
        self._counts = counts = _Usage(**asdict(self._counts) | given)
        cached = counts.cache_read_input_tokens or 0
        self.usage = Usage(
            (counts.input_tokens or 0) + cached + (counts.cache_creation_input_tokens or 0),
            counts.output_tokens or 0,
            cached,
            (counts.output_tokens_details or _Details()).thinking_tokens,
        )


def _add(block: Block, content: _Content) -> None:
    block.pieces.append(content.text or content.thinking or content.partial_json or "")
    if content.signature:
        block.envelope = _envelope(type="thinking", thinking="…", signature=content.signature)


def _envelope(**block: str | None) -> Envelope | None:
    return signed_envelope("anthropic", {"role": "assistant", "content": [block]})
