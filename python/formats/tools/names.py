"""Which valid name a wrong one was meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches

_COMPARED_CHARACTERS = 100
_SEPARATORS = str.maketrans("", "", "_- \\")


def fold(name: str) -> str:
    """`name` without case or separators. Some models write `file\\_path`, as in Markdown."""
    return name.translate(_SEPARATORS).casefold()


def nearest(name: str, valid: Iterable[str], cutoff: float = 0.6) -> str | None:
    folded = {fold(each): each for each in valid}
    found = get_close_matches(fold(name[:_COMPARED_CHARACTERS]), folded, 1, cutoff)
    return folded[found[0]] if found else None
