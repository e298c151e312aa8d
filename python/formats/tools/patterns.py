"""A schema's regular expressions, matched under a time limit."""

from functools import lru_cache

import regex

from formats.tools.limits import MAX_PATTERN_SECONDS, MAX_PATTERN_SIZE

_PIECE = regex.compile(r"\{(\d{1,18})(?:,\d*+)?\}|\\.|\[(?:\\.|[^\[\]\\])*+\]|.", regex.DOTALL)


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> "regex.Pattern[str] | None":
    """None if `pattern` is no regular expression, or is past the limit."""
    if _size(pattern) > MAX_PATTERN_SIZE:
        return None
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError):
        return None


def matches(pattern: str, text: str) -> bool:
    """Raises `TimeoutError` past the limit. A pattern that cannot be read rules nothing out."""
    compiled = compile_pattern(pattern)
    return compiled is None or compiled.search(text, timeout=MAX_PATTERN_SECONDS) is not None


def _size(pattern: str) -> int:
    """Compiling writes out counted repeats, so `((a{999}){999}){999}` would fill the memory."""
    groups, last = [0], 0
    for piece in _PIECE.finditer(pattern):
        if piece[0] == "(":
            groups.append(last := 0)
        elif piece[1]:
            groups[-1] += last * max(int(piece[1]) - 1, 0)
        else:
            last = groups.pop() if piece[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
        if groups[-1] > MAX_PATTERN_SIZE:
            break
    return sum(groups)
