"""Regular expressions, in the syntax that llguidance and xgrammar share."""

from collections.abc import Iterable

# Inclusive ranges of code points.
Ranges = list[tuple[int, int]]

LAST = 0x10FFFF
WHITESPACE = " \t\r\n"
CONTROLS = "".join(map(chr, range(0x20)))
_SURROGATES = (0xD800, 0xDFFF)
_ESCAPES = {ord(c): f"\\x{ord(c):02x}" for c in CONTROLS + "\x7f/&~-"} | {
    ord(c): "\\" + c for c in "\\.+*?()|[]{}^$"
}


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def either(options: Iterable[str]) -> str:
    return f"({'|'.join(options)})"


def times(least: int, most: int | None) -> str:
    """A quantifier, which rules write in the same way."""
    if most is None:
        return {0: "*", 1: "+"}.get(least, f"{{{least},}}")
    return f"{{{least},{most}}}"


def points(characters: Iterable[str]) -> Ranges:
    return [(ord(character), ord(character)) for character in characters]


def holds(ranges: Ranges, character: str) -> bool:
    return any(first <= ord(character) <= last for first, last in ranges)


def complement(ranges: Ranges) -> Ranges:
    """All other characters. A surrogate is none."""
    others, start = [], 0
    for first, last in sorted([*ranges, _SURROGATES]):
        if first > start:
            others.append((start, first - 1))
        start = max(start, last + 1)
    return [*others, (start, LAST)] if start <= LAST else others


def without(ranges: Ranges, characters: Iterable[str]) -> Ranges:
    return complement(complement(ranges) + points(characters))


def one_of(ranges: Ranges) -> str:
    """A class of at least one character."""
    others = without(complement(ranges), "")
    is_negated = bool(others) and others[-1][1] < LAST
    listed = "".join(
        _point(first) if first == last else f"{_point(first)}-{_point(last)}"
        for first, last in (others if is_negated else without(ranges, ""))
    )
    return f"[{'^' * is_negated}{listed}]"


def none_of(characters: Iterable[str]) -> str:
    return one_of(complement(points(characters)))


def unlike(words: Iterable[str], barred: str, rest: str) -> str:
    """Any text but `words` and the empty one.

    It parts from the words at a character that is not `barred`, and goes on as `rest`.
    """
    sequels: dict[str, set[str]] = {"": set()}
    for word in (taken := dict.fromkeys(words)):
        for length in range(len(word) + 1):
            if set(word[:length]).isdisjoint(barred):
                sequels.setdefault(word[:length], set()).update(word[length : length + 1])
    partings = [escape(start) + none_of([*barred, *after]) for start, after in sequels.items()]
    starts = [escape(start) for start in sequels if start and start not in taken]
    return either([either(partings) + rest, *starts])


def _point(code: int) -> str:
    return escape(chr(code)) if code < 0x80 else f"\\u{{{code:x}}}"


ANY = r"[\s\S]"
BLANK = one_of(points(WHITESPACE))
