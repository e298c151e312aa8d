"""Server-sent events whose data is JSON, in both directions."""

from codecs import BOM_UTF8
from typing import Any

from msgspec import DecodeError
from msgspec.json import Decoder, Encoder

from formats.errors import LoadError

JsonObject = dict[str, Any]

# JSON escapes both line breaks of an event stream, so no text can end its event.
encode = Encoder().encode
_decode = Decoder(JsonObject).decode

DONE = b"data: [DONE]\n\n"


def unnamed(data: JsonObject) -> bytes:
    return b"data: %b\n\n" % encode(data)


def named(data: JsonObject) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (data["type"].encode(), encode(data))


def objects(stream: bytes) -> list[JsonObject]:
    """The object of each event in `stream`, such as a writer returns. `[DONE]` is left out."""
    decoder = EventDecoder()
    return decoder.feed(stream) + decoder.finish()


class EventDecoder:
    """Reads the objects of an event stream that arrives split anywhere."""

    __slots__ = ("_after_return", "_count", "_data", "_line")

    def __init__(self) -> None:
        self._line = bytearray()
        self._data: list[bytearray] = []
        self._after_return = False
        self._count = 0

    def feed(self, chunk: bytes) -> list[JsonObject]:
        found: list[JsonObject] = []
        for piece in chunk.splitlines(keepends=True):
            is_rest_of_break = self._after_return and piece == b"\n"
            self._after_return = piece.endswith(b"\r")
            if is_rest_of_break:
                continue
            self._line += piece
            if piece.endswith((b"\n", b"\r")):
                if piece.isspace() and self._line.isspace():
                    found += self._end_event()
                self._end_line()
        return found

    def finish(self) -> list[JsonObject]:
        """The last event, if only its blank line is missing. One that was cut short is none."""
        self._end_line()
        if len(self._data) == 1 and b"[DONE]".startswith(self._data[0]):
            return []
        try:
            return self._end_event()
        except LoadError as error:
            if "truncated" in str(error.__cause__):
                return []
            raise

    def _end_line(self) -> None:
        line = self._line.removeprefix(BOM_UTF8)
        if line.startswith(b"data:"):
            self._data.append(line[5:].strip())
        self._line.clear()

    def _end_event(self) -> list[JsonObject]:
        data = b"\n".join(self._data)
        self._data.clear()
        if data in (b"", b"[DONE]"):
            return []
        self._count += 1
        try:
            return [_decode(data)]
        except (DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise LoadError(
                f"event {self._count} of the stream is not one JSON object ({error}). "
                "Pass the stream as it was received, blank lines included."
            ) from error
