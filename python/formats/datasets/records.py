"""Records as they stand in files: bytes, with the place that they came from."""

from collections.abc import Iterator
from typing import Any

import msgspec

from formats._core import loads
from formats.errors import LoadError

BOM = b"\xef\xbb\xbf"


class Record(msgspec.Struct, frozen=True):
    """One JSON value, not yet decoded. `line` is its first line, or its row in Parquet.

    `fault` is what the reader already knows to be wrong with it.
    """

    file: str
    line: int
    data: bytes
    fault: str | None = None

    def records(self) -> Iterator["Record"]:
        yield self

    def decode(self) -> Any:
        if self.fault:
            raise LoadError(self.fault)
        text = decode_text(self.data)
        try:
            # Unlike most readers, this one does not let a repeated key replace the first.
            return loads(text)
        except ValueError as error:
            raise LoadError(self._explain(text, str(error))) from None

    def _explain(self, text: str, error: str) -> str:
        cause, _, place = error.rpartition(" (at character ")
        if cause.endswith("found the end"):
            return "the JSON is cut off before its end"
        offset = int(place.rstrip(")"))
        line = self.line + text.count("\n", 0, offset)
        excerpt = text[max(offset - 12, 0) : offset + 20]
        cause = cause.replace("the arguments", "values")
        return f"not valid JSON: {cause} on line {line}, near {excerpt!r}"


class Lines(msgspec.Struct, frozen=True):
    """Whole lines of a JSON Lines file, left for a worker to cut up."""

    file: str
    line: int
    data: bytes

    def records(self) -> Iterator[Record]:
        for line, text in enumerate(self.data.split(b"\n"), self.line):
            # Files that were joined with `cat` have byte-order marks in the middle.
            if data := text.removeprefix(BOM).strip():
                yield Record(self.file, line, data)


Piece = Record | Lines


def decode_text(data: bytes) -> str:
    try:
        return data.removeprefix(BOM).decode()
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data":
            raise LoadError("the text is cut off in the middle of a character") from None
        found = f"0x{error.object[error.start]:02x}"
        raise LoadError(f"not UTF-8 text (it holds the byte {found}): save it as UTF-8") from None


def saved_text(data: bytes) -> str:
    """The text of a file, less what saving it on Windows added.

    Carriage returns are content unless every line ends with one.
    """
    text = decode_text(data)
    return text.replace("\r\n", "\n") if text.count("\r\n") == text.count("\n") else text
