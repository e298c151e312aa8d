"""xgrammar's dialect: a structural tag that holds one EBNF grammar.

Its own JSON Schema formats take keys in one order, or else let them repeat or go missing, and drop
some keywords without a word.
"""

import re

from formats._core import dumps
from formats.grammar.regexes import ANY, WHITESPACE, none_of, times
from formats.grammar.rules import Rules, Span, choice, literal

# A counted repetition is slow to compile. Longer spans get a budget of written characters.
_MAX_COUNTED = 64
_ANY = r"[\u0000-\U0010ffff]"
_ESCAPE = re.compile(r"\\(?:x(..)|u\{(\w+)\}|(.))")
_PIECE = re.compile(rf"\[(?:\\.|[^\]])+\]|\{{[\d,]+\}}|{_ESCAPE.pattern}|.")


class Ebnf(Rules):
    intersects = False

    def finish(self, start: str) -> str:
        grammar = "\n".join([f"root ::= {start}", *self._lines, ""])
        return dumps({"type": "structural_tag", "format": {"type": "grammar", "grammar": grammar}})

    def define(self, name: str, body: str) -> None:
        self._lines.append(f"{name} ::= {body}")

    def regex(self, regex: str) -> str:
        return self.rule(_PIECE.sub(_piece, f"({regex})"))

    def _token(self, text: str, id: int | None) -> str:
        return literal(text) if id is None else self.rule(f"Token({id})")

    def _span(self, span: Span, then: str) -> str:
        if span.patterns:
            text = self.regex(span.patterns[0])
        elif not span.avoids:
            text = _run(span.unit, span.least, None)
        elif span.barred:
            rest = self._not_empty(span.avoids, span.barred + WHITESPACE)
            text = f"{self.pad} {rest}{'?' * (not span.least)}"
        else:
            text = self._not_empty(span.avoids, "") if span.least else _free(span.avoids)
        if span.most is None:
            name = self.rule(text)
        elif span.most <= _MAX_COUNTED and not span.avoids:
            name = self.rule(_run(span.unit, span.least, span.most))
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


def _run(unit: str, least: int, most: int | None) -> str:
    """`Regex` is quicker than rules, but fit only for this: it takes `10` for `1(\\.0+)?`."""
    return f"Regex({literal(unit + times(least, most))})"


def _piece(found: re.Match[str]) -> str:
    """A piece of a regular expression, as EBNF has it."""
    match (piece := found[0])[0]:
        case "(" | "|":
            return f' {piece}""'
        case ")" | "?" | "*" | "+" | "{":
            return piece
        case "[":
            return " " + (_ANY if piece == ANY else _ESCAPE.sub(_code_point, piece))
        case "\\":
            return f' "{_ESCAPE.sub(_code_point, piece)}"'
    return " " + literal(piece)


def _code_point(escape: re.Match[str]) -> str:
    code = ord(escape[3]) if escape[3] else int(escape[1] or escape[2], 16)
    return f"\\U{code:08x}"


def _free(avoids: tuple[str, ...]) -> str:
    return f"TagDispatch(excludes=({', '.join(map(literal, avoids))},))"
