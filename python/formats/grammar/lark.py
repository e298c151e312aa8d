"""llguidance's dialect of Lark.

Its own `%json` takes keys in one order only, and cannot write inline strings or other literals.
"""

from collections.abc import Sequence

from formats._core import dumps
from formats.grammar.numbers import Number
from formats.grammar.regexes import BLANK, either, escape, one_of, points, times
from formats.grammar.rules import Member, Rules, Span, literal

# A rule's parameter has one bit for each member that has been written.
_PARAMETER_BITS = 64
# llguidance keeps a step's digits in 32 bits, and its bounds as floats.
_MAX_STEP_LENGTH = 8
_MAX_EXACT = 2**53


class Lark(Rules):
    intersects = True

    def finish(self, start: str) -> str:
        return "\n".join(["%llguidance {}", f"start: {start}", *self._lines, ""])

    def define(self, name: str, body: str) -> None:
        self._lines.append(f"{name}: {body}")

    def regex(self, regex: str) -> str:
        return self._terminal(f"/{regex}/")

    def multiples(self, number: Number) -> str | None:
        schema = dict(number.multiples)
        step = str(schema["multipleOf"])
        bounds = [abs(value) for value in schema.values() if not isinstance(value, str)]
        if len(step) > _MAX_STEP_LENGTH or "e" in step or max(bounds) > _MAX_EXACT:
            return None
        return self.rule("%json " + dumps({**schema, "x-guidance": {"whitespace_flexible": False}}))

    def _terminal(self, body: str) -> str:
        if body not in self._names:
            self._names[body] = name = self.reserve().replace("r", "T")
            self.define(name, body)
        return self._names[body]

    def _token(self, text: str, id: int | None) -> str:
        if id is None:
            return text
        self.define(name := self.reserve(), f"<[{id}]>  // {text}")
        return name

    def _span(self, span: Span, then: str) -> str:
        required = list(span.patterns)
        if span.least or span.most is not None or not required:
            required.append(span.unit + times(span.least, span.most))
        conditions = list(map(self.regex, required))
        if span.unless:
            conditions.append("~" + self.regex(span.unless))
        # Any bytes. With any characters in their place, a bounded span exhausts the lexer's fuel.
        rest = self._terminal("~(/a/ & /b/)")
        if span.avoids:
            conditions.append(f"~({rest} {self.regex(either(map(escape, span.avoids)))} {rest})")
        if span.barred:
            conditions.append(f"~({self.regex(f'{BLANK}*{one_of(points(span.barred))}')} {rest})")
        text = self._terminal(" & ".join(conditions))
        return self._terminal(f"{text} {literal(then)}") if then else text

    def _some(self, members: Sequence[Member], separator: str) -> str:
        if not 1 < len(members) <= _PARAMETER_BITS:
            return super()._some(members, separator)
        required = [member for member in members if member.is_required]
        ranked = required + [member for member in members if not member.is_required]
        one, rest = self.reserve(), self.reserve()
        options = [
            f"{member.expression} {rest}::set_bit({bit}) %if bit_clear({bit})"
            for bit, member in enumerate(ranked)
        ]
        self.define(f"{one}::_", "\n  | ".join(options))
        end = f'"" %if is_ones([0:{len(required)}])' if required else '""'
        self.define(
            f"{rest}::_", f"{end} | {separator} {one}::_ %if not(is_ones([0:{len(ranked)}]))"
        )
        return self.rule(f"{one}::0x0")
