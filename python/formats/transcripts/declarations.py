"""Reads tool declarations, with the engine where they are written like calls."""

from functools import cache

from formats.families.declarations import Declarations, DeclaredAsCalls, Definition
from formats.parsing import build_engine

_engine = cache(build_engine)


def read_declarations(notation: Declarations, text: str) -> list[Definition]:
    """Raises `ValueError` if `text` is not in the notation."""
    if not isinstance(notation, DeclaredAsCalls):
        return notation.read(text)
    opener, closer = notation.frame
    read = _engine(notation.reply).parse_turn(opener + text + closer, None, False, "")
    if read.content or read.problems:
        raise ValueError("expected declarations")
    return list(map(notation.definition, read.tool_calls))
