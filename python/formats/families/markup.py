"""Rendered text is a list of pieces: a plain `str` is content, and `Markup` is the format's own."""

from typing import Literal

Kind = Literal["framing", "text", "reasoning", "call", "result", "tools"]


class Markup(str):
    """Fixed text, and the only place where a marker is a marker.

    `kind` is what it belongs to, and `then` what the content after it does.
    """

    kind: Kind
    then: Kind

    def __new__(cls, text: str, kind: Kind = "framing", then: Kind | None = None) -> "Markup":
        self = super().__new__(cls, text)
        self.kind = kind
        self.then = then or kind
        return self


class Unwritable(Exception):
    """Content that cannot be written. The renderer adds where it is, and raises a `LossError`."""

    def __init__(self, cause: str, way_out: str = "change it, or use another format") -> None:
        super().__init__(cause, way_out)
        self.cause = cause
        self.way_out = way_out
