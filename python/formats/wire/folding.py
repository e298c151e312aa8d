"""From a protocol's events back to a completion: the part that all protocols share."""

from abc import ABC, abstractmethod
from typing import Literal, TypeVar

from msgspec import Struct, ValidationError, convert

from formats._core import loads, new_call_id
from formats.completion import Completion, Problem
from formats.conversation import Envelope, Reasoning, Text, ToolCall
from formats.errors import LoadError
from formats.wire.delivery import Outcome, ReplyPart, Usage
from formats.wire.sse import EventDecoder

BlockKind = Literal["text", "reasoning", "call", "freeform"]
_T = TypeVar("_T")
_RAW = (str, bytes, bytearray, memoryview)


class Block(Struct):
    """A part that is being put together."""

    kind: BlockKind
    pieces: list[str] = []
    id: str | None = None
    name: str | None = None
    # Whether the stream says that all of it has come. None where the protocol does not tell.
    is_whole: bool | None = None
    envelope: Envelope | None = None


class Failure(Struct, frozen=True):
    """What all three protocols send when the server gives up."""

    message: str | None = None


def read(event: object, kind: type[_T]) -> _T:
    """An event, whether a dictionary or a client library's object, as the fields that we use."""
    # A pydantic model is slow to say that it lacks an attribute.
    if (extras := getattr(event, "__pydantic_extra__", None)) is not None:
        event = event.__dict__ | extras if extras else event.__dict__
    return convert(event, kind, from_attributes=True)


def signed_envelope(shape: str, entry: object) -> Envelope | None:
    """The envelope of the reasoning in `entry`, with which it can go back to its provider."""
    from formats.shapes import load

    return load([entry], shape=shape).messages[0].parts[0].envelope


class Reader(ABC):
    """Folds one stream. `finish_reason` stays None if it is cut, and `usage` if it gives none."""

    def __init__(self) -> None:
        self.finish_reason: Outcome | None = None
        self.usage: Usage | None = None
        self._blocks: dict[int, Block] = {}
        self._failure: Failure | None = None
        self._decoder = EventDecoder()
        self._count = 0

    def feed(self, chunk: object) -> None:
        """Takes bytes or text split anywhere, or one event as a dictionary or a client's object."""
        if not isinstance(chunk, _RAW):
            self._take(chunk)
            return
        data = chunk.encode(errors="surrogatepass") if isinstance(chunk, str) else bytes(chunk)
        for event in self._decoder.feed(data):
            self._take(event)

    def finish(self) -> Completion:
        for event in self._decoder.finish():
            self._take(event)
        parts: list[ReplyPart] = []
        problems: list[Problem] = []
        offset = 0
        for _, block in sorted(self._blocks.items()):
            text = "".join(block.pieces)
            if block.kind in ("call", "freeform"):
                match self._call(block, text, offset):
                    case Problem() as problem:
                        problems.append(problem)
                    case call:
                        parts.append(call)
            elif text or block.envelope:
                parts.append((Text if block.kind == "text" else Reasoning)(text, block.envelope))
            offset += len(text)
        if self._failure:
            message = f"the server ended the stream with an error: {self._failure.message}"
            problems.append(Problem("cut_off", message, offset, ""))
        elif self.finish_reason is None:
            problems.append(Problem("cut_off", "the stream ended with no finish event", offset, ""))
        return Completion(
            reasoning="".join([part.text for part in parts if isinstance(part, Reasoning)]),
            content="".join([part.text for part in parts if isinstance(part, Text)]),
            tool_calls=[part for part in parts if isinstance(part, ToolCall)],
            problems=problems,
            parts=parts,
        )

    def _take(self, event: object) -> None:
        self._count += 1
        try:
            self._read(event)
        except (ValidationError, LoadError) as error:
            raise LoadError(
                f"event {self._count} of the stream: {error}. Is the protocol the right one?"
            ) from None

    def _call(self, block: Block, text: str, offset: int) -> ToolCall | Problem:
        was_cut = self.finish_reason not in ("stop", "tool_calls") and (not block.is_whole)
        # An object shows its own end. Free text, or no text, needs the stream's word for it.
        is_whole = block.is_whole is not False and not was_cut
        name, id = block.name, block.id or new_call_id()
        try:
            if not name:
                raise ValueError("it has no name")
            if block.kind == "freeform":
                if not is_whole:
                    raise ValueError("its text was not finished")
                return ToolCall(name, {"input": text}, id, text, "freeform")
            raw = text or ("{}" if is_whole else "")
            if not isinstance(arguments := loads(raw), dict):
                raise ValueError("its arguments are not an object")
            return ToolCall(name, arguments, id, raw)
        except ValueError as error:
            if was_cut:
                return Problem("cut_off", "the call is cut off", offset, text, None, name, id)
            message = f"the call cannot be read: {error}"
            return Problem("unreadable", message, offset, text, None, name, id)

    @abstractmethod
    def _read(self, event: object) -> None: ...
