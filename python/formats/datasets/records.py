"""Records as they stand in files: bytes, with the place that they came from."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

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
        try:
            return msgspec.json.decode(self.data)
        except RecursionError:
            raise LoadError("the JSON is nested too deeply") from None
        except ValueError as error:
            raise LoadError(self._explain(str(error))) from None

    def _explain(self, error: str) -> str:
        decode_text(self.data)
        if "truncated" in error:
            return "the JSON is cut off before its end"
        located = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", error)
        if not located:
            return f"not valid JSON: {error}"
        before, after = self.data[: int(located[2])], self.data[int(located[2]) :]
        line = self.line + before.count(b"\n")
        excerpt = (before[-12:] + after[:20]).decode(errors="ignore")
        return f"not valid JSON: {located[1]} on line {line}, near {excerpt!r}"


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
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        found = f"0x{error.object[error.start]:02x}"
        raise LoadError(f"not UTF-8 text (it holds the byte {found}): save it as UTF-8") from None


def saved_text(data: bytes) -> str:
    """The text of a file, less what saving it on Windows added.

    Carriage returns are content unless every line ends with one.
    """
    text = decode_text(data)
    return text.replace("\r\n", "\n") if text.count("\r\n") == text.count("\n") else text
