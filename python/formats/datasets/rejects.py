"""The file that keeps refused records."""

import json
import os
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from io import BufferedIOBase
from itertools import count
from pathlib import Path

import msgspec

from formats.datasets import compression
from formats.datasets.task import Refusal
from formats.datasets.writing import open_output


class Rejects(ExitStack):
    """Writes to `path`, or else, from the first refusal, to a new file named after `beside`."""

    def __init__(self, path: str | None, beside: Path) -> None:
        super().__init__()
        self.path, self._beside = path, beside
        self._file = self.enter_context(open_output(path)) if path else None

    def write(self, refusals: Iterable[Refusal]) -> None:
        for refusal in refusals:
            self._file = self._file or self._create()
            self._file.write(_line(refusal))

    def _create(self) -> BufferedIOBase:
        name = self._beside
        if name.suffix.lower() in compression.SUFFIXES:
            name = name.with_suffix("")
        folder = name.parent if os.access(name.parent, os.W_OK) else Path(tempfile.mkdtemp())
        for number in count(1):
            path = folder / f"{name.stem}.rejects{f'.{number}' * (number > 1)}.jsonl"
            with suppress(FileExistsError):
                file = self.enter_context(path.open("xb"))
                break
        self.path = str(path)
        self.push(lambda failure, *_: path.unlink() if failure else None)
        return file


def _line(refusal: Refusal) -> bytes:
    """JSON is kept under `record`. Anything else is text under `raw`, stray bytes escaped."""
    record = refusal.record
    place = {"file": record.file, "line": record.line, "cause": refusal.cause}
    try:
        record.data.decode()
        kept = b'"record": ' + msgspec.json.format(record.data, indent=0)
    except (ValueError, RecursionError):
        kept = b'"raw": ' + json.dumps(record.data.decode(errors="surrogateescape")).encode()
    return json.dumps(place).encode()[:-1] + b", " + kept + b"}\n"
