"""A description's templates, as expressions."""

import re

from formats.families.reply import split
from formats.grammar.rules import EMPTY, Rules, Span

_PADDING = re.compile(r"\s*\n\s*")


class Template:
    """A slot is filled with fixed text or a span. Padding at its start is left out."""

    def __init__(self, rules: Rules, text: str) -> None:
        self._rules = rules
        start, *rest = split(text.replace("{gap}", "\n"))
        self.opener, self._lead = self._words(start.lstrip())
        self._slots = [
            (slot, *self._words(after)) for slot, after in zip(rest[::2], rest[1::2], strict=True)
        ]

    def fill(self, **slots: str | Span) -> str:
        opener = self._rules.markup(self.opener) if self.opener else ""
        return f"{opener}{self._rest(slots)}".lstrip() or EMPTY

    def after(self, span: Span, **slots: str | Span) -> str:
        """The template with `span` before it."""
        return self._rules.span(span, self.opener) + self._rest(slots)

    def sequel(self, slot: str) -> str:
        """The fixed text that ends a slot."""
        return next(word for name, word, _ in self._slots if name == slot)

    def _rest(self, slots: dict[str, str | Span]) -> str:
        rules, written = self._rules, self._lead
        for slot, word, rest in self._slots:
            value = slots[slot]
            filled = rules.text(value, word) if isinstance(value, str) else rules.span(value, word)
            written += f" {filled}{rest}"
        return written

    def _words(self, text: str) -> tuple[str, str]:
        """The first word of fixed text, and the expression for the rest of it."""
        first, *others = _PADDING.split(text)
        pad, markup = self._rules.pad, self._rules.markup
        return first, "".join(f" {pad} {markup(word)}" if word else f" {pad}" for word in others)
