"""Cuts a stream into records, in memory that depends on the largest record alone."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import BufferedIOBase
from itertools import chain
from typing import Any

import msgspec

from formats import shapes
from formats.datasets.records import BOM, Lines, Piece, Record, saved_text
from formats.errors import LoadError

CHUNK_BYTES = 2**20

# Not `[INST]` or `[gMASK]`, with which transcripts start.
_STARTS_AS_JSON = re.compile(rb'\s*(\{|\[\s*([\[\]{"]|$))')
_NAMED_AS_JSON = re.compile(r"\.(jsonl?|ndjson)(\.\w+)?$", re.IGNORECASE)
# Datasets come as these too. Each would otherwise be read whole, and blamed on its encoding.
_UNREAD = {
    rb"BZh\d1AY&SY|\xfd7zXZ|PAR1\x15": "packed in a way that is not read: unpack it first",
    rb"PK\x03\x04|.{256}\0ustar": "an archive: unpack it first",
    rb"ARROW1|\xff{4}": "an Arrow file: save it as Parquet or JSON Lines",
    rb"version https://git-lfs": "a Git LFS pointer: fetch the data with `git lfs pull`",
}


def split(file: str, stream: BufferedIOBase) -> Iterator[Piece]:
    """The records of JSON Lines, of JSON laid out in any other way, or of one transcript."""
    line, head = 1, stream.readline(CHUNK_BYTES).removeprefix(BOM)
    while head.isspace():
        line, head = line + head.count(b"\n"), stream.readline(CHUNK_BYTES)
    if not head:
        return
    for signature, kind in _UNREAD.items():
        if re.match(signature, head, re.DOTALL):
            raise LoadError(f"it is {kind}")
    if head.startswith(b"{") and not head.endswith(b"\n"):
        head += stream.readline()
    chunks = chain([head], iter(partial(stream.read1, CHUNK_BYTES), b""))
    first = _value(Record(file, line, head))
    if isinstance(first, dict) or (isinstance(first, list) and first and _is_entry(first[0])):
        yield from _join_entries(_lines(file, line, chunks))
    elif _STARTS_AS_JSON.match(head) or _NAMED_AS_JSON.search(file):
        yield from _join_entries(_Scanner(file, line, chunks).records())
    else:
        yield _transcript(file, line, b"".join(chunks))


def _value(record: Record) -> Any:
    with suppress(LoadError):
        return record.decode()
    return None


def _is_entry(value: Any) -> bool:
    """Whether the value is only a part of a conversation: a message, or a line of a log."""
    return isinstance(value, dict) and (shapes.is_message(value) or shapes.is_log_line(value))


def _transcript(file: str, line: int, data: bytes) -> Record:
    try:
        return Record(file, line, msgspec.json.encode({"text": saved_text(data)}))
    except LoadError as error:
        return Record(file, line, data, str(error))


def _lines(file: str, line: int, chunks: Iterator[bytes]) -> Iterator[Lines]:
    held: list[bytes | memoryview] = []
    for chunk in chunks:
        if end := chunk.rfind(b"\n") + 1:
            data = b"".join([*held, memoryview(chunk)[:end]])
            yield Lines(file, line, data)
            line, held = line + data.count(b"\n"), []
        held.append(chunk[end:])
    yield Lines(file, line, b"".join(held))


def _join_entries(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Makes one record of a file of messages or log lines. Other files pass as they are."""
    for piece in pieces:
        value = next(filter(None, map(_value, piece.records())), None)
        if _is_entry(value):
            yield from _session([r for p in chain([piece], pieces) for r in p.records()])
            return
        yield piece
        if value is not None:
            yield from pieces


def _session(entries: list[Record]) -> Iterator[Record]:
    """A log that is still being written ends in a broken line, which is refused by itself.

    A broken line further up would leave a hole in the conversation, so it refuses the whole.
    """
    faults = [_fault(entry) for entry in entries]
    end = max(index for index, fault in enumerate(faults) if not fault) + 1
    data = b"[" + b",\n".join([entry.data for entry in entries[:end]]) + b"]"
    yield Record(entries[0].file, entries[0].line, data, next(filter(None, faults[:end]), None))
    yield from entries[end:]


def _fault(entry: Record) -> str | None:
    try:
        entry.decode()
    except LoadError as error:
        return f"line {entry.line} of this conversation is broken: {error}"
    return None


class _Scanner:
    """Finds where JSON values end. After a broken one, it goes on at the next line like its first.

    The buffer is Latin-1, so that it holds any bytes and gives them back unchanged.
    """

    _DECODER = json.JSONDecoder()
    _GAP = re.compile(r"(?:[ \t\r\n,]|\xef\xbb\xbf)*")
    _LONGEST_ATOM = len("-Infinity")

    def __init__(self, file: str, line: int, chunks: Iterator[bytes]) -> None:
        self._file, self._line, self._chunks = file, line, chunks
        self._text, self._at, self._indent = "", 0, ""

    def records(self) -> Iterator[Record]:
        while opener := self._skip_gap():
            if opener == "[" and not _is_entry(self._first_item()):
                yield from self._items()
            else:
                yield self._record()

    def _items(self) -> Iterator[Record]:
        self._take(1)
        record = None
        while (opener := self._skip_gap()) not in ("", "]"):
            yield (record := self._record())
        if opener:
            self._take(1)
        elif record is None or _value(record) is not None:
            yield Record(self._file, self._line, b"", "the file is cut off before its array ends")

    def _first_item(self) -> Any:
        return self._measure(self._gap_end(1))[0]

    def _record(self) -> Record:
        line = self._line
        length = self._measure(0)[1] or self._broken_length()
        return Record(self._file, line, self._take(length).encode("latin-1").rstrip())

    def _measure(self, offset: int) -> tuple[Any, int]:
        """The value that starts `offset` ahead and how far ahead it ends, or 0 if it is broken."""
        while True:
            try:
                value, end = self._DECODER.raw_decode(self._text, self._at + offset)
            except json.JSONDecodeError as error:
                is_at_end = error.pos >= len(self._text) - self._LONGEST_ATOM
                if (is_at_end or error.msg.startswith("Unterminated")) and self._read_more():
                    continue
            except (ValueError, RecursionError):
                pass
            else:
                if isinstance(value, dict | list | str):
                    return value, end - self._at
            return None, 0

    def _broken_length(self) -> int:
        next_record = re.compile(rf"\n{self._indent}[{{\[]")
        while not (found := next_record.search(self._text, self._at)):
            if not self._read_more():
                return len(self._text) - self._at
        return found.start() - self._at

    def _skip_gap(self) -> str:
        """Moves to the next value, and returns its first character."""
        _, newline, indent = self._take(self._gap_end(0)).rpartition("\n")
        if newline:
            self._indent = indent
        return self._text[self._at : self._at + 1]

    def _gap_end(self, offset: int) -> int:
        while True:
            gap = self._GAP.match(self._text, self._at + offset)
            assert gap
            length = gap.end() - self._at
            if gap.end() < len(self._text) or not self._read_more():
                return length

    def _take(self, length: int) -> str:
        text = self._text[self._at : self._at + length]
        self._at += length
        self._line += text.count("\n")
        return text

    def _read_more(self) -> bool:
        """At least doubles what is held, so that trying a long value again stays linear."""
        held = self._text[self._at :]
        added = bytearray()
        for chunk in self._chunks:
            added += chunk
            if len(added) >= len(held):
                break
        self._text, self._at = held + added.decode("latin-1"), 0
        return bool(added)
