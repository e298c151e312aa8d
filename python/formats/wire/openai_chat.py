"""OpenAI Chat Completions, with reasoning in `reasoning_content`."""

from time import time

from msgspec import Struct

from formats.conversation import Message
from formats.errors import LoadError
from formats.events import TextDelta
from formats.wire.delivery import Outcome, ReplyPart, Usage, arguments_json
from formats.wire.folding import Block, BlockKind, Failure, Reader, read
from formats.wire.sse import DONE, JsonObject, encode, unnamed
from formats.wire.writing import ProseKind, Writer

_TAIL = b',"logprobs":null,"finish_reason":null}]}\n\n'
_PROSE_TAIL, _CALL_TAIL = b"}" + _TAIL, b"}}]}" + _TAIL


class ChatWriter(Writer):
    """Only calls are numbered. Every chunk starts with the same `_head`."""

    __slots__ = ("_head",)

    ID_PREFIX = "chatcmpl-"

    def _start(self) -> bytes:
        self._head = b'data: %b,"choices":[' % encode(self._header("chat.completion.chunk"))[:-1]
        return self._head + b'{"index":0,"delta":{"role":"assistant","content":""}' + _TAIL

    def _open_prose(self, kind: ProseKind) -> bytes:
        key = b"content" if kind is TextDelta else b"reasoning_content"
        self._set_frame(b'{"index":0,"delta":{"%b":' % key, _PROSE_TAIL, lead=self._head)
        return b""

    def _open_call(self, id: str, name: str) -> bytes:
        self._index += 1
        head = b'{"index":0,"delta":{"tool_calls":[{"index":%d,' % self._index
        self._set_frame(head + b'"function":{"arguments":', _CALL_TAIL, lead=self._head)
        call = b'%b%b"id":%b,"type":"function","function":{"name":%b,"arguments":""%b'
        return call % (self._head, head, encode(id), encode(name), _CALL_TAIL)

    def _close(self, is_whole: bool) -> bytes:
        return b""

    def _end(self, outcome: Outcome, usage: Usage | None) -> bytes:
        last = b'%b{"index":0,"delta":{},"logprobs":null,"finish_reason":%b}]}\n\n'
        frames = last % (self._head, encode(outcome))
        if usage:
            frames += b'%b],"usage":%b}\n\n' % (self._head, encode(_usage(usage)))
        return frames + DONE

    def _error(self, message: str) -> bytes:
        error = {"message": message, "type": "server_error", "param": None, "code": None}
        return unnamed({"error": error}) + DONE

    def _whole(self, parts: list[ReplyPart], outcome: Outcome, usage: Usage | None) -> JsonObject:
        turn = Message("assistant", tuple(parts))
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": arguments_json(call)},
            }
            for call in turn.tool_calls
        ]
        message: JsonObject = {"role": "assistant", "content": turn.text or (None if calls else "")}
        if reasoning := turn.reasoning:
            message["reasoning_content"] = reasoning
        if calls:
            message["tool_calls"] = calls
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": outcome}
        counts = _usage(usage) if usage else None
        return {**self._header("chat.completion"), "choices": [choice], "usage": counts}

    def _header(self, kind: str) -> JsonObject:
        return {"id": self._id, "object": kind, "created": int(time()), "model": self._model}


def _usage(usage: Usage) -> JsonObject:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
    }


class _Function(Struct, frozen=True):
    name: str | None = None
    arguments: str | None = None
    input: str | None = None


class _Call(Struct, frozen=True):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    custom: _Function | None = None


class _Delta(Struct, frozen=True):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_Call] | None = None
    function_call: _Function | None = None


class _Choice(Struct, frozen=True):
    index: int = 0
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Details(Struct, frozen=True):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(Struct, frozen=True):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None


class _Chunk(Struct, frozen=True):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Failure | str | None = None


_OUTCOMES: dict[str, Outcome] = {
    "stop": "stop",
    "tool_calls": "tool_calls",
    "function_call": "tool_calls",
    "content_filter": "content_filter",
}


class ChatReader(Reader):
    """A chunk does not say where its text belongs, so blocks are kept in order of arrival."""

    def __init__(self) -> None:
        super().__init__()
        self._calls: dict[int, Block] = {}

    def _read(self, event: object) -> None:
        chunk = read(event, _Chunk)
        if error := chunk.error:
            self._failure = Failure(error) if isinstance(error, str) else error
        elif chunk.choices is None and chunk.usage is None:
            raise LoadError("it has no `choices`")
        if usage := chunk.usage:
            self.usage = Usage(
                usage.prompt_tokens,
                usage.completion_tokens,
                (usage.prompt_tokens_details or _Details()).cached_tokens or 0,
                (usage.completion_tokens_details or _Details()).reasoning_tokens or 0,
            )
        for choice in chunk.choices or ():
            self._read_choice(choice)

    def _read_choice(self, choice: _Choice) -> None:
        if choice.index:
            raise LoadError("it belongs to a second choice, and a completion holds one")
        if choice.finish_reason:
            self.finish_reason = _OUTCOMES.get(choice.finish_reason, "length")
        delta = choice.delta or choice.message or _Delta()
        # Some servers send the same reasoning under both names.
        self._add_prose("reasoning", delta.reasoning_content or delta.reasoning)
        self._add_prose("text", delta.content)
        self._add_prose("text", delta.refusal)
        for call in delta.tool_calls or ():
            self._add_call(call)
        if delta.function_call:
            self._add_call(_Call(function=delta.function_call))

    def _add_prose(self, kind: BlockKind, text: str | None) -> None:
        if text:
            last = self._blocks.get(len(self._blocks) - 1)
            (last if last and last.kind == kind else self._new(kind)).pieces.append(text)

    def _add_call(self, call: _Call) -> None:
        piece = call.function or call.custom or _Function()
        index = call.index or 0
        block = self._calls.get(index)
        # Some servers give all calls one index, or none. A new id and a name then start the next.
        if block is None or (piece.name and call.id and block.id not in (None, call.id)):
            block = self._calls[index] = self._new("freeform" if call.custom else "call")
        block.id = block.id or call.id or None
        block.name = block.name or piece.name
        block.pieces.append(piece.arguments or piece.input or "")

    def _new(self, kind: BlockKind) -> Block:
        self._blocks[len(self._blocks)] = block = Block(kind)
        return block
