"""xgrammar's dialect: a structural tag that holds one EBNF grammar.

Tags nested in one another could share no part, and so could express neither recursion nor keys in
any order.
"""

from formats._core import dumps
from formats.grammar.regexes import WHITESPACE, none_of, times
from formats.grammar.rules import Rules, Span, choice, literal

# A counted repetition is slow to compile. Longer spans get a budget of written characters.
_MAX_COUNTED = 64


class Ebnf(Rules):
    intersects = False

    def finish(self, start: str) -> str:
        grammar = "\n".join([f"root ::= {start}", *self._lines, ""])
        return dumps({"type": "structural_tag", "format": {"type": "grammar", "grammar": grammar}})

    def define(self, name: str, body: str) -> None:
        self._lines.append(f"{name} ::= {body}")

    def regex(self, regex: str) -> str:
        return self.rule(_regex(regex))

    def _token(self, text: str, id: int | None) -> str:
        return literal(text) if id is None else self.rule(f"Token({id})")

    def _span(self, span: Span, then: str) -> str:
        if span.patterns:
            text = _regex(span.patterns[0])
        elif not span.avoids:
            text = _regex(span.unit + times(span.least, None))
        elif span.barred:
            rest = self._not_empty(span.avoids, span.barred + WHITESPACE)
            text = f"{self.pad} {rest}{'?' * (not span.least)}"
        else:
            text = self._not_empty(span.avoids, "") if span.least else _free(span.avoids)
        if span.most is None:
            name = self.rule(text)
        elif span.most <= _MAX_COUNTED and not span.avoids:
            name = self.regex(span.unit + times(span.least, span.most))
        else:
            self.define(f"{(name := self.reserve())}[max_chars={span.most}]", text)
        return self.rule(f"{name} {literal(then)}") if then else name

    def _not_empty(self, avoids: tuple[str, ...], barred: str) -> str:
        """Text that starts with a character that is not `barred`."""
        initials = sorted({word[0] for word in avoids}.difference(barred))
        options = [f"{self.regex(none_of([*barred, *initials]))} {self.rule(_free(avoids))}"]
        for initial in initials:
            rests = tuple(word.removeprefix(initial) for word in avoids)
            options.append(f"{literal(initial)} {self.rule(_free(rests))}")
        return self.rule(choice(options))


def _regex(regex: str) -> str:
    return f"Regex({literal(regex)})"


def _free(avoids: tuple[str, ...]) -> str:
    return f"TagDispatch(excludes=({', '.join(map(literal, avoids))},))"
