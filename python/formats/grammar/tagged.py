"""Arguments as a run of tagged parameters, whose strings stand inline."""

from collections.abc import Iterator

from msgspec.structs import replace

from formats._core import dumps
from formats.families.names import spell_name
from formats.families.reply import Spellings, Tagged, spellings
from formats.grammar import numbers, strings
from formats.grammar.forms import Constants, Form, Object, Place, String, unwritable
from formats.grammar.numbers import Number
from formats.grammar.regexes import BLANK, either
from formats.grammar.rules import Rules, Span, choice
from formats.grammar.templates import Template
from formats.grammar.values import Values
from formats.tables.templates import cut
from formats.tools.parameters import Admitted, Parameters

_INTEGER = "-?(0|[1-9][0-9]*)"
# How the parser knows a JSON scalar, and the form that has every value of its type.
_SCALARS: dict[str, tuple[str, Form | None]] = {
    "integer": (_INTEGER, numbers.number(True, ())),
    "number": (_INTEGER + r"(\.[0-9]+)?([eE][-+]?[0-9]+)?", numbers.number(False, ())),
    "boolean": ("true|false", Constants("boolean", (True, False))),
    "null": ("null", Constants("null", (None,))),
}
_BRACKETS = {"array": "[", "object": "{"}


class _Tag:
    """One template of a parameter. The padding next to its value is exact."""

    def __init__(self, rules: Rules, template: str) -> None:
        before, after = cut(template, "value")
        lead = before[len(before.rstrip()) :]
        self.header = Template(rules, before.rstrip())
        self._lead = rules.markup(lead) if lead else ""
        self.closer = after.rstrip()
        self.closing = rules.markup(self.closer)

    def around(self, key: str | Span, kind: str, values: list[str]) -> str:
        """Each of `values` holds the closer."""
        return f"{self.header.fill(key=key, type=kind)} {self._lead} {choice(values)}"


class TaggedArguments:
    """`markers` are what an inline string cannot hold."""

    def __init__(self, rules: Rules, notation: Tagged, markers: tuple[str, ...]) -> None:
        def tag(templates: Spellings) -> _Tag | None:
            return _Tag(rules, spellings(templates)[0]) if templates else None

        self._rules = rules
        self._notation = notation
        self._inline, self._string = tag(notation.inline), tag(notation.string)
        self._json = tag(notation.json)
        self._alphabet = strings.verbatim(markers)
        separator = notation.separator.strip()
        self._separator = Template(rules, f"{separator}\n").fill() if separator else ""
        tags = filter(None, (self._inline, self._string, self._json))
        self._key_stops = {"<", "\n", *(each.header.sequel("key")[:1] for each in tags)}

    def write(self, values: Values, parameters: Parameters) -> str:
        return choice(self._run(values, form, parameters) for form in values.forms.arguments())

    def _run(self, values: Values, form: Object, parameters: Parameters) -> str:
        def member(key: str, place: Place) -> str | None:
            written = spell_name(self._notation, key)
            if not written or not self._key_stops.isdisjoint(written):
                raise unwritable(values.forms.tool, key)
            admitted = parameters.declared.get(key, parameters.other)
            return self._parameter(values, written, place, admitted)

        others = [
            self._parameter(
                values, values.other_key(form, pattern, strings.BARE), place, parameters.other
            )
            for pattern, place in form.others.items()
        ]
        separator = f"{self._rules.pad} {self._separator}"
        return self._rules.members(values.members(form, member), [*filter(None, others)], separator)

    def _parameter(
        self, values: Values, key: str | Span, place: Place, admitted: Admitted
    ) -> str | None:
        """`admitted` are the types by which the parser reads an inline value."""
        ways = self._ways(values, place, admitted)
        options = [tag.around(key, kind, written) for tag, kind, written in ways if written]
        return choice(options) if options else None

    def _ways(
        self, values: Values, place: Place, admitted: Admitted
    ) -> Iterator[tuple[_Tag, str, list[str]]]:
        """Each tag that can hold a value, with the type that it names and the values."""
        if tag := self._inline:
            yield tag, "", [*self._typed_by_schema(values, place, admitted, tag)]
        for form in values.forms.at(place):
            if form.kind == "string" and (tag := self._string):
                yield tag, form.kind, self._strings(values, form, place, tag)
            elif tag := self._json:
                yield tag, form.kind, self._closed(values, form, place, tag)

    def _closed(self, values: Values, form: Form, place: Place, tag: _Tag) -> list[str]:
        return [f"{each} {tag.closing}" for each in values.options(form, place)]

    def _strings(self, values: Values, form: Form, place: Place, tag: _Tag) -> list[str]:
        if isinstance(form, Constants):
            return self._rules.any_text(self._alphabet.write_all(form.values), tag.closer)
        assert isinstance(form, String)
        return [self._rules.span(self._span(values, form, place), tag.closer)]

    def _span(self, values: Values, form: String, place: Place) -> Span:
        return strings.string_span(self._rules, form, self._alphabet, values.miss(place))

    def _typed_by_schema(
        self, values: Values, place: Place, admitted: Admitted, tag: _Tag
    ) -> Iterator[str]:
        """A scalar is one lexeme with its closer, so that a string beside it cannot swallow it."""
        rules, forms = self._rules, values.forms.at(place)
        for form in forms:
            match form:
                case String() if admitted.types != {"string"}:
                    yield rules.span(self._unlike_json(values, form, place, admitted), tag.closer)
                case String() | Constants("string"):
                    yield from self._strings(values, form, place, tag)
                case Constants(kind, constants):
                    words = [dumps(_whole(constant)) for constant in constants]
                    if self._notation.python_scalars and "string" not in admitted.types:
                        words += map(str, constants if kind != "number" else ())
                    yield from (rules.text(word, tag.closer) for word in words)
                case Number(regex, multiples) if "string" in admitted.whole:
                    if multiples:
                        values.forms.miss(place.path, "multipleOf")
                    yield rules.span(Span(patterns=(regex,)), tag.closer)
                case _:
                    yield from self._closed(values, form, place, tag)

    def _unlike_json(self, values: Values, form: String, place: Place, admitted: Admitted) -> Span:
        """The strings that the parser does not read as a value of another admitted type."""
        span, types = self._span(values, form, place), admitted.types
        barred = "".join(bracket for kind, bracket in _BRACKETS.items() if kind in types)
        scalars = [kind for kind in _SCALARS if kind in types]
        if "number" in admitted.whole:
            scalars.remove("integer")
        if self._rules.intersects and scalars:
            json = either(_SCALARS[kind][0] for kind in scalars)
            return replace(span, barred=barred, unless=f"{BLANK}*{json}{BLANK}*")
        forms = values.forms.at(place)
        is_loose = any(_SCALARS[kind][1] not in forms for kind in scalars)
        if is_loose or (barred and span.patterns and not self._rules.intersects):
            values.forms.miss(place.path, "anyOf")
        return replace(span, barred=barred)


def _whole(constant: object) -> object:
    """A schema's `2.0` counts as an integer, and so is read inline only if it is written as one."""
    return int(constant) if isinstance(constant, float) and constant.is_integer() else constant
