"""The values that a tool's schema admits, in JSON or a literal syntax that resembles it."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from formats._core import dumps
from formats.families.reply import Literals, spellings
from formats.grammar import strings
from formats.grammar.forms import Array, Constants, Form, Forms, Object, Place, String, unwritable
from formats.grammar.numbers import Number
from formats.grammar.regexes import BLANK, escape, times
from formats.grammar.rules import MAX_PADDING, Member, Rules, Span, choice, literal
from formats.grammar.strings import Miss, key_span, string_span

JSON = Literals('"', escapes=True)

_PAD = BLANK + times(0, MAX_PADDING)
_is_bare_key = re.compile(r'(?! )[^\x00-\x1f{}\[\]:,<"]+(?<! )').fullmatch
_is_keyword = re.compile(r"""(?! )[^\x00-\x1f=,(){}\[\]<"']+(?<! )""").fullmatch


class Syntax:
    """The punctuation of a notation. `markers` are what a string without escapes cannot hold."""

    def __init__(self, rules: Rules, literals: Literals, markers: tuple[str, ...]) -> None:
        self.literals = literals
        self.quote = spellings(literals.quotes)[0]
        self.open_quote = rules.markup(self.quote)
        self.marks = {mark: rules.regex(escape(mark) + _PAD) for mark in "([{:="}
        self.marks |= {mark: rules.regex(_PAD + escape(mark)) for mark in ")]}"}
        self.marks[","] = rules.regex(f"{_PAD},{_PAD}")
        self.words = {True: literals.true, False: literals.false, None: literals.null}
        if not literals.escapes:
            self.alphabet = strings.verbatim([self.quote, *markers])
        else:
            self.alphabet = strings.JSON if literals is JSON else strings.PYTHON


class Values:
    """Writes the rules for one tool. Call `finish` when all its values have been asked for."""

    def __init__(self, rules: Rules, syntax: Syntax, forms: Forms) -> None:
        self.forms = forms
        self._rules = rules
        self._syntax = syntax
        self._names: dict[Array | Object, str] = {}
        self._pending: list[tuple[str, Array | Object, Place]] = []

    def arguments(self) -> str:
        write = self._keywords if self._syntax.literals.keywords else self._object
        return choice(write(form) for form in self.forms.arguments())

    def finish(self) -> None:
        """Arrays and objects are written from a queue, since references may chain without end."""
        for name, form, place in self._pending:
            body = self._array(form, place) if isinstance(form, Array) else self._object(form)
            self._rules.define(name, body)

    def at(self, place: Place) -> str | None:
        """None if no value fits."""
        options = [each for form in self.forms.at(place) for each in self.options(form, place)]
        return choice(options) if options else None

    def options(self, form: Form, place: Place) -> list[str]:
        syntax = self._syntax
        match form:
            case String():
                span = string_span(self._rules, form, syntax.alphabet, self.miss(place))
                return [self._quoted(span)]
            case Constants("string", texts):
                options = self._rules.any_text(syntax.alphabet.write_all(texts), syntax.quote)
                return [f"{syntax.open_quote} {option}" for option in options]
            case Constants(_, values):
                return [literal(word) for value in values for word in self._words(value)]
            case Number():
                return [self._number(form, place)]
        if form not in self._names:
            self._names[form] = self._rules.reserve()
            self._pending.append((self._names[form], form, place))
        return [self._names[form]]

    def members(self, form: Object, write: Callable[[str, Place], str | None]) -> list[Member]:
        """The listed members that can be written."""
        members = []
        for key, place in form.members.items():
            if expression := write(key, place):
                members.append(Member(self._rules.rule(expression), key in form.required))
            elif key in form.required:
                raise self.forms.impossible(place.path)
        return members

    def miss(self, place: Place) -> Miss:
        return partial(self.forms.miss, place.path)

    def _words(self, value: Any) -> tuple[str, ...]:
        if value is None or isinstance(value, bool):
            return spellings(self._syntax.words[value])
        return (dumps(value),)

    def _quoted(self, inside: str | Span) -> str:
        syntax, rules = self._syntax, self._rules
        if isinstance(inside, Span):
            return rules.rule(f"{syntax.open_quote} {rules.span(inside, syntax.quote)}")
        return f"{syntax.open_quote} {rules.text(syntax.alphabet.write(inside), syntax.quote)}"

    def _number(self, form: Number, place: Place) -> str:
        if form.multiples:
            if multiples := self._rules.multiples(form):
                return multiples
            self.forms.miss(place.path, "multipleOf")
        return self._rules.regex(form.regex)

    def _array(self, form: Array, place: Place) -> str:
        marks, count = self._syntax.marks, len(form.first)
        items = ""
        if (form.most is None or form.most > count) and (item := self.at(form.rest)):
            item = self._rules.rule(item)
            more = times(max(form.least - count - 1, 0), form.most and form.most - count - 1)
            items = item if form.most == count + 1 else f"{item} ({marks[',']} {item}){more}"
        for index in reversed(range(count + 1)):
            if index < count:
                item = self.at(form.first[index])
                items = f"{item} {items}" if item else ""
            if items:
                comma = marks[","] if index else ""
                items = self._rules.rule(f"{comma} {items}") + "?" * (index >= form.least)
            elif index < form.least:
                raise self.forms.impossible(place.path)
        return f"{marks['[']} {items} {marks[']']}"

    def _object(self, form: Object) -> str:
        if self._syntax.literals.bare_keys:
            return self._enclosed(form, "{:}", self._bare_key, self._other_bare_key)
        return self._enclosed(form, "{:}", self._quoted, self._other_quoted_key)

    def _keywords(self, form: Object) -> str:
        return self._enclosed(form, "(=)", self._keyword, self._other_bare_key)

    def _enclosed(
        self,
        form: Object,
        punctuation: str,
        listed_key: Callable[[str], str],
        other_key: Callable[[Object, str | None], str],
    ) -> str:
        opener, assign, closer, comma = map(self._syntax.marks.get, punctuation + ",")

        def member(key: str, place: Place) -> str | None:
            value = self.at(place)
            return value and f"{listed_key(key)} {assign} {value}"

        others = [
            f"{other_key(form, pattern)} {assign} {value}"
            for pattern, place in form.others.items()
            if (value := self.at(place))
        ]
        members = self._rules.members(self.members(form, member), others, str(comma))
        return f"{opener} {members} {closer}"

    def _bare_key(self, key: str) -> str:
        return literal(key) if _is_bare_key(key) else self._quoted(key)

    def _keyword(self, key: str) -> str:
        if not _is_keyword(key):
            raise unwritable(self.forms.tool, key)
        return literal(key)

    def _other_bare_key(self, form: Object, pattern: str | None) -> str:
        return self._rules.span(self.other_key(form, pattern, strings.BARE))

    def _other_quoted_key(self, form: Object, pattern: str | None) -> str:
        alphabet = self._syntax.alphabet
        return self._quoted(
            self.other_key(form, pattern, alphabet if alphabet.has_escapes else strings.BARE)
        )

    def other_key(self, form: Object, pattern: str | None, alphabet: strings.Alphabet) -> Span:
        miss = self.miss(form.others[pattern])
        return key_span(self._rules, pattern, form.members, alphabet, miss)
