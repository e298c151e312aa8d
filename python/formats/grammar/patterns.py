"""A schema's `pattern`, as a regular expression over a whole string in its written form."""

import re
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import regex

from formats.grammar.regexes import LAST, Ranges, complement, either, points, times

# Writes the ways to spell any one of some characters; None if there is no way.
Spell = Callable[[Ranges], str | None]

# Python's own parser, which was renamed in 3.11.
_sre = import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")

_LAST_ASCII = 0x7F
_CLASSES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_STARTS = ("AT_BEGINNING", "AT_BEGINNING_STRING")
_ENDS = ("AT_END", "AT_END_STRING")


class _Irregular(Exception):
    """A lookaround, a back reference, a flag, or another thing that has no translation."""


def translate(pattern: str, spell: Spell) -> tuple[str, int, int] | None:
    """The expression, and the least and most length of a match. None if it cannot be written."""
    if "[:" in pattern and ":]" in pattern:  # A POSIX class, which Python's parser misreads.
        return None
    try:
        parsed = _sre.parse(pattern)
        if parsed.state.flags != re.UNICODE:
            return None
        translator = _Translator(spell)
        written, (least, most) = translator.sequence(parsed, True, True), parsed.getwidth()
        return written, least, sys.maxsize if translator.is_open else most
    except (re.error, _Irregular, RecursionError, OverflowError):
        return None


class _Translator:
    """A pattern is searched for, so anything may stand at an open side that has no anchor."""

    def __init__(self, spell: Spell) -> None:
        self._spell = spell
        self.is_open = False

    def sequence(self, parsed: Any, open_start: bool, open_end: bool) -> str:
        items = [(str(operator), operand) for operator, operand in parsed]
        if open_start and items and items[0][0] == "AT" and str(items[0][1]) in _STARTS:
            items, open_start = items[1:], False
        if open_end and items and items[-1][0] == "AT" and str(items[-1][1]) in _ENDS:
            items, open_end = items[:-1], False
        if not items:
            return self._margin(open_start or open_end)
        return "".join(
            self._item(*item, open_start and index == 0, open_end and index == len(items) - 1)
            for index, item in enumerate(items)
        )

    def _item(self, operator: str, operand: Any, open_start: bool, open_end: bool) -> str:
        match operator, operand:
            case "BRANCH", (_, branches):
                return either(self.sequence(each, open_start, open_end) for each in branches)
            case "SUBPATTERN", (_, 0, 0, group):
                return self.sequence(group, open_start, open_end)
            case "MAX_REPEAT" | "MIN_REPEAT", (least, most, repeated):
                quantifier = times(least, None if most == _sre.MAXREPEAT else most)
                written = f"({self.sequence(repeated, False, False)}){quantifier}"
            case _:
                written = self._class(_characters(operator, operand))
        return self._margin(open_start) + written + self._margin(open_end)

    def _margin(self, is_open: bool) -> str:
        self.is_open |= is_open
        return self._class([(0, LAST)]) + "*" if is_open else ""

    def _class(self, ranges: Ranges) -> str:
        if (written := self._spell(ranges)) is None:
            raise _Irregular
        return written


def _characters(operator: str, operand: Any, is_negated: bool = False) -> Ranges:
    match operator:
        case "LITERAL":
            return [(operand, operand)]
        case "RANGE":
            return [operand]
        case "NOT_LITERAL":
            return complement([(operand, operand)])
        case "ANY":
            return complement(points("\n"))
        case "CATEGORY":
            # `\d` is ASCII in JSON Schema and Unicode in `check`: take what both admit.
            name = str(operand)
            is_other = "_NOT_" in name
            last = LAST if is_other != is_negated else _LAST_ASCII
            ranges = _category(_CLASSES[name.rpartition("_")[2]], last)
            return complement(ranges) if is_other else ranges
        case "IN":
            negates = str(operand[0][0]) == "NEGATE"
            members = [_characters(str(kind), item, negates) for kind, item in operand[negates:]]
            ranges = [each for member in members for each in member]
            return complement(ranges) if negates else ranges
    raise _Irregular


@cache
def _category(escape: str, last: int) -> Ranges:
    runs = regex.finditer(escape + "+", "".join(map(chr, range(last + 1))))
    return [(run.start(), run.end() - 1) for run in runs]
