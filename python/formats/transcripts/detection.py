"""Narrows down which format a transcript is in, without reading its turns.

A format's evidence is what a text shows of it: the fixed texts of its templates, and the rules that
those bring into play. A format is ruled out if another has all its evidence, and more.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import astuple

from formats.families.format import Format
from formats.families.reply import SLOTS, Tagged, spellings
from formats.families.templates import RESULT_SLOTS, TURN_SLOTS, any_of, around, cut
from formats.transcripts.turns import TurnReader

_SLOTS = (*TURN_SLOTS, *RESULT_SLOTS, *SLOTS)


class Signs:
    def __init__(self, format: Format) -> None:
        self.name = format.name
        self._format = format
        self.has_marker = any_of(format.turn_markers).search
        heads = [template for head in format.heads for template in astuple(head)]
        turns = [format.system, format.user, format.assistant]
        if format.insert:
            turns += (format.insert.turn, format.insert.without_tools)
        others = [format.begin, format.results.section, *format.also_read, *heads]
        openers = (cut(turn, _SLOTS)[0][0].strip() for turn in (*turns, *others))
        self.openers = tuple(filter(None, dict.fromkeys(openers)))
        rules = [*turns, *_inside_turns(format)]
        declaring = [template for template in (*turns, *others) if "{tools}" in template]
        # A text, and what finding it is evidence of.
        self.evidence: set[tuple[str, Hashable]] = {
            *((text, None) for template in (*rules, *others) for text in _fixed(template)),
            *((text, template) for template in rules for text in _fixed(template)[:1]),
            *((max(_fixed(template), key=len, default=""), format.tools) for template in declaring),
        }

    def reads_tools(self, text: str) -> bool:
        return any(slot.name == "tools" for slot in self._turns.read_head(text)[0])

    @cached_property
    def _turns(self) -> TurnReader:
        return TurnReader(self._format)


def candidates(text: str, known: Sequence[Signs]) -> list[str]:
    """The formats that `text` may be in. Of those with the same evidence, only the first."""
    start = text[:4096].lstrip().removeprefix("\ufeff").lstrip()
    likely = [signs for signs in known if start.startswith(signs.openers)]
    # In some formats, system text stands bare at the start.
    likely = likely or [signs for signs in known if signs.has_marker(text)]
    if len(likely) > 1:
        likely = _best_supported(text, likely)
    if len(likely) > 1:
        likely = [signs for signs in likely if signs.reads_tools(text)] or likely
    return [signs.name for signs in likely]


def _best_supported(text: str, likely: list[Signs]) -> list[Signs]:
    found = set(filter(text.__contains__, {sign for each in likely for sign, _ in each.evidence}))
    first: dict[frozenset[object], Signs] = {}
    for signs in likely:
        first.setdefault(frozenset([e for e in signs.evidence if e[0] in found]), signs)
    return [signs for own, signs in first.items() if not any(own < other for other in first)]


def _inside_turns(format: Format) -> Iterator[str]:
    reply, notation = format.reply, format.reply.calls.arguments
    groups = [reply.calls.section, reply.calls.call, format.results.result]
    if format.layout.blank:
        groups.append(around(format.assistant, "assistant")[0] + format.layout.blank)
    if reply.thinking:
        groups.append(reply.thinking.region)
    if isinstance(notation, Tagged):
        groups += (notation.inline, notation.string, notation.json)
    return (template for group in groups for template in spellings(group))


def _fixed(template: str) -> list[str]:
    """Its fixed texts without padding, which others may write otherwise, or mere punctuation."""
    return [text.strip() for text in cut(template, _SLOTS)[0] if any(map(str.isalpha, text))]
