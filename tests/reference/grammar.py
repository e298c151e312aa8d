"""A Lark grammar of the folder `grammars`, ready to parse."""

import re
from contextlib import suppress
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedInput
from lark.load_grammar import load_grammar

GRAMMARS = Path(__file__).parent / "grammars"

# In the grammars, `.` takes a line break and `\s` only ASCII.
_FLAGS = re.DOTALL | re.ASCII


class Rejected(Exception):
    """The text is not in the format."""


class Grammar:
    """`edit` changes the source of the file `name`, and of each file that it imports."""

    def __init__(self, name, edit):
        def source(_, file):
            return file, edit((GRAMMARS / file).read_text(encoding="utf-8"))

        file, text = source(None, f"{name}.lark")
        self._rules, _ = load_grammar(text, file, [source], global_keep_all_tokens=False)
        self._parsers = {}
        self._openers = {}

    def parser(self, rule):
        """Each rule has its own, or what may follow one would be looked for after another."""
        if rule not in self._parsers:
            self._parsers[rule] = Lark(self._rules, start=rule, parser="lalr", g_regex_flags=_FLAGS)
        return self._parsers[rule]

    def tree(self, text, rule):
        try:
            return self.parser(rule).parse(text)
        except UnexpectedInput as error:
            raise Rejected(f"no {rule}, from {text[error.pos_in_stream :]!r}") from error

    def opener(self, rule):
        """A pattern that matches, with no width, wherever `rule` may start."""
        if rule not in self._openers:
            parser = self.parser(rule)
            first = map(parser.get_terminal, sorted(parser.parse_interactive().accepts()))
            either = "|".join(terminal.pattern.to_regexp() for terminal in first)
            self._openers[rule] = re.compile(f"(?={either})", _FLAGS)
        return self._openers[rule]

    def occurrences(self, text, rule, first, last):
        """The span and the tree of each match of `rule` that starts in `text[first:last]`."""
        for opener in self.opener(rule).finditer(text, first, last):
            rest = text[opener.start() :]
            try:
                yield range(opener.start(), len(text)), self.parser(rule).parse(rest)
            except UnexpectedInput as error:
                # If the rule was complete, it is the text after it that was unexpected.
                with suppress(Rejected):
                    tree = self.tree(rest[: error.pos_in_stream], rule)
                    yield range(opener.start(), opener.start() + error.pos_in_stream), tree


def kind(node):
    """A rule's or terminal's name, less the file it was imported from."""
    name = node.type if isinstance(node, Token) else node.data
    return name.rpartition("__")[2]


def find(node, *kinds):
    """The outermost nodes of these kinds below `node`, in order."""
    for child in node.children:
        if kind(child) in kinds:
            yield child
        elif isinstance(child, Tree):
            yield from find(child, *kinds)


def joined(node, *kinds):
    return "".join(find(node, *kinds))
