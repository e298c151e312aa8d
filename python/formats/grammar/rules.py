"""A grammar under construction. Expressions are text, in what Lark and EBNF have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from msgspec import Struct

from formats._core import dumps
from formats.families.templates import any_of
from formats.grammar.numbers import Number
from formats.grammar.regexes import ANY, BLANK, either, escape

EMPTY = '""'
# Padding is bounded, so that a model cannot write whitespace for ever.
MAX_PADDING = 32

# Without counters in the back end, any order costs a rule for each subset of the members.
_MAX_FREE_MEMBERS = 5
_MAX_FREE_REQUIRED = 3
_MAX_OPTIONS = 100


class Span(Struct, frozen=True):
    """A run of `unit`s that meets all of these conditions."""

    unit: str = ANY
    least: int = 0
    most: int | None = None
    avoids: tuple[str, ...] = ()
    # The first character after any whitespace is none of these.
    barred: str = ""
    patterns: tuple[str, ...] = ()
    unless: str | None = None


BLANKS = Span(BLANK, most=MAX_PADDING)


class Member(Struct, frozen=True):
    """A key with its value."""

    expression: str
    is_required: bool


def choice(options: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(options))
    return distinct[0] if len(distinct) == 1 else f"({' | '.join(distinct)})"


def literal(text: str) -> str:
    return dumps(text).replace("\x7f", r"\u007f")


class Rules(ABC):
    """`tokens` are the markers that are single tokens, with their ids where those are known."""

    # Whether a span may have `unless`, or a pattern beside another pattern, `avoids` or `least`.
    intersects: bool

    def __init__(self, tokens: Mapping[str, int | None]) -> None:
        self._lines: list[str] = []
        self._count = 0
        self._names: dict[str, str] = {}
        self._spans: dict[tuple[Span, str], str] = {}
        self._cuts: dict[str, tuple[str, str]] = {}
        self._tokens = {text: self._token(text, id) for text, id in tokens.items()}
        self._split = re.compile(f"({any_of(tokens).pattern})").split
        self.pad = self.rule(self.regex(f"{BLANK}{{1,{MAX_PADDING}}}") + "?")

    @abstractmethod
    def finish(self, start: str) -> str:
        """The grammar, as its back end takes it."""

    @abstractmethod
    def define(self, name: str, body: str) -> None: ...

    @abstractmethod
    def regex(self, regex: str) -> str: ...

    @abstractmethod
    def _token(self, text: str, id: int | None) -> str: ...

    @abstractmethod
    def _span(self, span: Span, then: str) -> str: ...

    def multiples(self, number: Number) -> str | None:
        """The numbers that keep to a step, if the back end can write them."""
        return None

    def reserve(self) -> str:
        """A name for a rule that is defined later."""
        self._count += 1
        return f"r{self._count}"

    def rule(self, body: str) -> str:
        if body not in self._names:
            self._names[body] = name = self.reserve()
            self.define(name, body)
        return self._names[body]

    def markup(self, text: str) -> str:
        """A format's fixed text, in which a marker is its token."""
        pieces = [self._tokens.get(piece) or literal(piece) for piece in self._split(text) if piece]
        return " ".join(pieces) or EMPTY

    def span(self, span: Span, then: str = "") -> str:
        """A span, and the markup that ends it.

        llguidance's lexer is greedy and never backs up. It has to take both as one lexeme, or the
        span would swallow the start of the markup.
        """
        if (span, then) not in self._spans:
            plain, rest = self._cut(then)
            self._spans[span, then] = self._span(span, plain) + rest
        return self._spans[span, then]

    def text(self, text: str, then: str) -> str:
        """Fixed content, and the markup that ends it, joined as in `span`."""
        plain, rest = self._cut(then)
        return literal(text + plain) + rest

    def any_text(self, texts: Sequence[str], then: str) -> list[str]:
        """Options for one of `texts`. Many are one lexeme, since llguidance limits the options."""
        if len(texts) > _MAX_OPTIONS:
            return [self.span(Span(patterns=(either(map(escape, texts)),)), then)]
        return [self.text(text, then) for text in texts]

    def _cut(self, markup: str) -> tuple[str, str]:
        """The text before the first token, and an expression for the rest."""
        if markup not in self._cuts:
            plain = self._split(markup)[0]
            rest = markup[len(plain) :]
            self._cuts[markup] = plain, rest and " " + self.markup(rest)
        return self._cuts[markup]

    def members(self, members: Sequence[Member], others: Sequence[str], separator: str) -> str:
        """Each member at most once, and any number of `others` among them."""
        needs_one = any(member.is_required for member in members)
        if not others:
            return self._some(members, separator) + "?" * (not needs_one) if members else EMPTY
        other = self.rule(choice(others))
        before, after = self.rule(f"({other} {separator})*"), f"({separator} {other})*"
        options = [] if needs_one else [f"({other} {after})?"]
        if members:
            options.append(f"{before} {self._some(members, f'{separator} {before}')} {after}")
        return choice(options)

    def _some(self, members: Sequence[Member], separator: str) -> str:
        """A rule for one member or more. Those that are not `free` keep the order given."""
        free = list(members)
        if len(free) > _MAX_FREE_MEMBERS:
            free = [member for member in members if member.is_required]
            free = free if len(free) <= _MAX_FREE_REQUIRED else []
        ordered = [member for member in members if member not in free]
        last_required = max((i for i, m in enumerate(ordered) if m.is_required), default=-1)

        # What may follow, by the free members that are left and the place in the ordered ones.
        sequels: dict[tuple[tuple[Member, ...], int], str] = {}
        start = EMPTY
        for left in (each for size in range(len(free) + 1) for each in combinations(free, size)):
            later: list[str] = []
            for place in reversed(range(len(ordered) + 1)):
                if place < len(ordered):
                    own = f"{ordered[place].expression} {sequels[left, place + 1]}"
                    later = [self.rule(choice([own, *later * (not ordered[place].is_required)]))]
                options = later + [
                    f"{member.expression} {sequels[left[:index] + left[index + 1 :], place]}"
                    for index, member in enumerate(left)
                ]
                may_end = place > last_required and not any(m.is_required for m in left)
                if options:
                    start = self.rule(choice(options))
                sequels[left, place] = f"({separator} {start}){'?' * may_end}" if options else EMPTY
        return start
