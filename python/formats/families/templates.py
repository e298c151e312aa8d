"""Cuts the templates of a `Format` at their slots."""

import re
from collections.abc import Iterable

TURN_SLOTS = ("system", "user", "assistant", "results", "tools", "any")
RESULT_SLOTS = ("content", "name", "id", "index", "channel")


def cut(template: str, slots: Iterable[str]) -> tuple[list[str], list[str]]:
    """The fixed texts, and the slots that stand between them."""
    pieces = re.split(r"\{(" + "|".join(slots) + r")\}", template)
    return pieces[::2], pieces[1::2]


def around(template: str, slot: str) -> tuple[str, str]:
    """The text before a slot, and after it."""
    before, _, after = template.partition("{" + slot + "}")
    return before, after


def any_of(markers: Iterable[str]) -> re.Pattern[str]:
    """Matches any of `markers`, the longest first, and nothing if there are none."""
    return re.compile("|".join(map(re.escape, sorted(markers, key=len, reverse=True))) or "(?!)")
