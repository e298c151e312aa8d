"""Writing for people, in such a way that data can never steer their terminal."""

import os
import re
from io import BufferedIOBase
from typing import Any

import click

# Control characters but tab and newline, those that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with each control character spelled out, as `\\x1b` is."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def escaped(data: bytes) -> bytes:
    """UTF-8 with each control character as JSON escapes it, so that JSON keeps its value."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", data.decode()).encode()


class Escaping(BufferedIOBase):
    """Stands before a terminal that data is written to."""

    def __init__(self, terminal: BufferedIOBase) -> None:
        self._terminal = terminal

    def write(self, data: Any, /) -> int:
        self._terminal.write(escaped(data))
        self._terminal.flush()
        return len(data)


def say(message: str, colour: str | None = None) -> None:
    """Prints one line to standard error."""
    line = printable(message).replace("\n", "\\n")
    click.secho(line, fg=None if os.environ.get("NO_COLOR") else colour, err=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
