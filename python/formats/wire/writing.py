"""From parser events to a protocol's events: the part that all protocols share."""

from abc import abstractmethod
from collections.abc import Mapping
from os import urandom
from typing import Any, ClassVar

from formats._core import Framer
from formats.completion import Completion, Problem
from formats.conversation import ToolCall
from formats.errors import UsageError
from formats.events import ArgumentsDelta, CallEnd, CallStart, Event, ReasoningDelta, TextDelta
from formats.wire.delivery import Delivery, Outcome, ReplyPart, Usage, arguments_json
from formats.wire.sse import JsonObject

Delta = TextDelta | ReasoningDelta | ArgumentsDelta
ProseKind = type[TextDelta] | type[ReasoningDelta]

_NO_REQUEST: Mapping[str, Any] = {}


class Writer(Framer):
    """Writes one reply as a run of blocks: text, reasoning or a call. One is open at a time.

    `Framer.write` frames the deltas of the open block itself, and gives all else to `_write`.
    """

    __slots__ = (
        "_block",
        "_delivery",
        "_id",
        "_index",
        "_is_used",
        "_model",
        "_request",
        "_stream_arguments",
    )

    ID_PREFIX: ClassVar[str]

    def __init__(
        self, model: str, stream_arguments: bool, request: Mapping[str, Any] | None
    ) -> None:
        self._id = self.ID_PREFIX + urandom(12).hex()
        self._model = model
        self._stream_arguments = stream_arguments
        self._request = request or _NO_REQUEST
        self._delivery = Delivery()
        self._is_used = False
        # The protocol's number for the open block, and the kind of delta that the block takes.
        self._index = -1
        self._block: type[Delta] | None = None

    @property
    def problems(self) -> list[Problem]:
        """Every problem so far, whatever the client was shown."""
        return self._delivery.problems

    def finish(self, finish_reason: str | None = "stop", usage: Usage | None = None) -> bytes:
        """Ends the stream. Write the events of `parser.finish` first."""
        frames = self.write([]) + self._withdraw()
        if text := self._delivery.last_resort(finish_reason):
            frames += self._write(TextDelta(text))
        outcome = self._delivery.outcome(finish_reason)
        frames += self._end_block(is_whole=outcome in ("stop", "tool_calls"))
        self._is_open = False
        return frames + self._end(outcome, usage)

    def fail(self, message: str) -> bytes:
        """Ends the stream with the protocol's error event, which clients raise."""
        frames = self.write([])
        self._is_open = False
        return frames + self._error(message)

    def response(
        self, completion: Completion, finish_reason: str | None = "stop", usage: Usage | None = None
    ) -> JsonObject:
        """The body of the whole response, in place of a stream."""
        self._claim()
        parts = self._delivery.parts(completion, finish_reason)
        return self._whole(parts, self._delivery.outcome(finish_reason), usage)

    def _claim(self) -> None:
        if self._is_used:
            raise UsageError("this writer has written its reply; make a new one for each reply")
        self._is_used = True

    def _begin(self) -> bytes:
        self._claim()
        self._is_open = True
        return self._start()

    def _write(self, event: Event) -> bytes:
        if isinstance(event, ArgumentsDelta):
            if self._block is not ArgumentsDelta:
                raise UsageError("arguments came with no call open; write every event, in order")
            self._flowing = ArgumentsDelta
            return self._delta(event.text)
        if isinstance(event, (TextDelta, ReasoningDelta)):
            return self._write_prose(event)
        if isinstance(event, CallStart):
            self._holds_arguments = not self._streams(event.name)
            if self._holds_arguments:
                return b""
            frames = self._end_block(is_whole=True)
            self._block = ArgumentsDelta
            return frames + self._open_call(self._delivery.unique_id(event.id), event.name)
        if isinstance(event, CallEnd):
            if self._block is ArgumentsDelta:
                self._delivery.has_call = True
                return self._end_block(is_whole=True)
            return self._end_block(is_whole=True) + self._call(self._delivery.deliver(event.call))
        if isinstance(event, Problem):
            self._delivery.problems.append(event)
            return self._withdraw()
        raise UsageError(f"a writer takes the events of a parser, not {type(event).__name__}")

    def _write_prose(self, event: TextDelta | ReasoningDelta) -> bytes:
        kind, text, frames = type(event), event.text, b""
        if kind is not self._block:
            frames = self._end_block(is_whole=True) + self._open_prose(kind)
            self._block = kind
        # Until a block holds more than whitespace, each of its deltas comes here.
        if text.strip():
            self._flowing = kind
            self._delivery.has_text |= kind is TextDelta
        return frames + self._delta(text)

    def _withdraw(self) -> bytes:
        if self._block is not ArgumentsDelta:
            return b""
        # Clients take no arguments at all for `{}`, which would make a valid call.
        frames = b"" if self._flowing else self._delta("{")
        return frames + self._end_block(is_whole=False)

    def _end_block(self, is_whole: bool) -> bytes:
        frames = self._close(is_whole) if self._block else b""
        self._block = self._flowing = None
        return frames

    def _streams(self, name: str) -> bool:
        return self._stream_arguments

    def _call(self, call: ToolCall) -> bytes:
        """A call that was held until it was complete."""
        frames = self._open_call(str(call.id), call.name) + self._delta(arguments_json(call))
        return frames + self._close(is_whole=True)

    @abstractmethod
    def _start(self) -> bytes: ...

    @abstractmethod
    def _open_prose(self, kind: ProseKind) -> bytes: ...

    @abstractmethod
    def _open_call(self, id: str, name: str) -> bytes: ...

    @abstractmethod
    def _close(self, is_whole: bool) -> bytes: ...

    @abstractmethod
    def _end(self, outcome: Outcome, usage: Usage | None) -> bytes: ...

    @abstractmethod
    def _error(self, message: str) -> bytes: ...

    @abstractmethod
    def _whole(
        self, parts: list[ReplyPart], outcome: Outcome, usage: Usage | None
    ) -> JsonObject: ...
