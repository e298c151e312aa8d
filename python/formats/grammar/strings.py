"""The strings that a schema admits, in each way that formats have of writing one."""

from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from formats._core import dumps
from formats.grammar.forms import String
from formats.grammar.patterns import translate
from formats.grammar.regexes import (
    ANY,
    CONTROLS,
    Ranges,
    either,
    escape,
    holds,
    none_of,
    one_of,
    unlike,
    without,
)
from formats.grammar.rules import Rules, Span

# Takes a keyword that the grammar leaves out.
Miss = Callable[[str], None]

_HEX = "[0-9a-fA-F]"
# Half a surrogate pair is no character.
_UNICODE = either(
    [
        f"([0-9a-cA-CefEF]{_HEX}|[dD][0-7]){_HEX}{_HEX}",
        rf"[dD][89abAB]{_HEX}{_HEX}\\u[dD][c-fC-F]{_HEX}{_HEX}",
    ]
)


class Alphabet(Struct, frozen=True):
    """`unit` is one character as it is written. `special` ones never stand for themselves."""

    unit: str
    special: str = ""
    has_escapes: bool = False
    avoids: tuple[str, ...] = ()

    def spell(self, ranges: Ranges) -> str | None:
        """The ways to write one of some characters."""
        plain = without(ranges, self.special)
        options = [one_of(plain)] if plain else []
        if self.has_escapes:
            options += [escape(self.write(each)) for each in self.special if holds(ranges, each)]
        return either(options) if options else None

    def write(self, text: str) -> str:
        return dumps(text)[1:-1] if self.has_escapes else text

    def write_all(self, texts: Iterable[str]) -> list[str]:
        """Those that can be written."""
        return [self.write(text) for text in texts if not any(w in text for w in self.avoids)]


def _quoted(letters: str) -> Alphabet:
    special = '"\\' + CONTROLS
    return Alphabet(either([none_of(special), rf"\\[{letters}]", rf"\\u{_UNICODE}"]), special, True)


def verbatim(avoids: Iterable[str]) -> Alphabet:
    """A string with no escapes, which therefore cannot hold the markers around it."""
    return Alphabet(ANY, avoids=tuple(dict.fromkeys(avoids)))


JSON = _quoted(r'"\\\x2fbfnrt')
PYTHON = _quoted(r"""'"\\bfnrt""")
# What is safe in a key of the model's own choice, wherever keys have no escapes.
_PUNCTUATION = CONTROLS + " \"&'(),:<=>[\\]{}"
BARE = Alphabet(none_of(_PUNCTUATION), _PUNCTUATION)


def string_span(rules: Rules, form: String, alphabet: Alphabet, miss: Miss) -> Span:
    span = Span(alphabet.unit, form.least, form.most, alphabet.avoids)
    if form.patterns:
        span = _with_patterns(rules, span, form.patterns, alphabet, miss)
    if span.least > 1 and span.avoids and not rules.intersects:
        miss("minLength")
        return replace(span, least=1)
    return span


def key_span(
    rules: Rules, pattern: str | None, listed: Iterable[str], alphabet: Alphabet, miss: Miss
) -> Span:
    """A key that matches `pattern`, if there is one, and is none of those `listed`."""
    taken = [alphabet.write(key) for key in listed]
    if pattern is not None:
        found = translate(pattern, alphabet.spell)
        if not found or (taken and not rules.intersects):
            miss("patternProperties")
        if found:
            unless = either(map(escape, taken)) if taken and rules.intersects else None
            return Span(alphabet.unit, patterns=(found[0],), unless=unless)
    if not taken:
        return Span(alphabet.unit, least=1)
    return Span(alphabet.unit, patterns=(unlike(taken, alphabet.special, alphabet.unit + "*"),))


def _with_patterns(
    rules: Rules, span: Span, patterns: tuple[str, ...], alphabet: Alphabet, miss: Miss
) -> Span:
    def spell(ranges: Ranges) -> str | None:
        may_mark = any(holds(ranges, word[0]) for word in alphabet.avoids)
        return None if may_mark and not rules.intersects else alphabet.spell(ranges)

    found = [each for pattern in patterns if (each := translate(pattern, spell))]
    kept = found if rules.intersects else found[:1]
    if len(kept) < len(patterns):
        miss("pattern")
    if rules.intersects or not kept:
        return replace(span, patterns=tuple(regex for regex, _, _ in kept))
    regex, shortest, longest = kept[0]
    if shortest < span.least:
        miss("minLength")
    if span.most is not None and longest > span.most:
        miss("maxLength")
    return Span(alphabet.unit, patterns=(regex,))
