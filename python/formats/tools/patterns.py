"""A schema's regular expressions, matched under a time limit."""

from functools import lru_cache

import regex

from formats.tools.limits import MAX_PATTERN_SECONDS


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> "regex.Pattern[str] | None":
    """None if `pattern` is no regular expression."""
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError):
        return None


def matches(pattern: str, text: str) -> bool:
    """Raises `TimeoutError` past the limit. A pattern that cannot be read rules nothing out."""
    compiled = compile_pattern(pattern)
    return compiled is None or compiled.search(text, timeout=MAX_PATTERN_SECONDS) is not None
