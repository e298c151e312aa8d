"""Turns the trees of the reference grammars into replies and calls.

The grammars share the names of their rules, and each name means one thing here. A rule that is not
named here only groups its children.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from lark import Token

from tests.reference.grammar import Grammar, Rejected, find, joined, kind
from tests.reference.values import CONSTANTS, object_of, value_of

JSON_WHITESPACE = " \t\r\n"
_ALL_TYPES = {"string", "number", "boolean", "null", "array", "object"}
_CONSTANT_TYPES = {word: "null" if it is None else "boolean" for word, it in CONSTANTS.items()}
# What an inline string cannot hold as text, and what one that lacks its closer cannot.
_STRUCTURE = re.compile(
    r"<parameter[ =][^<>]*>|</arg_key>\s*<arg_value>|</(parameter|arg_value)>\s*<(/|parameter|arg_)"
)
_CLOSER = re.compile("</(parameter|arg_value)")
_NAMES = ("NAME", "QUOTED_NAME", "name", "attribute", "escaped")
_CONTENT = ("BLANK", "PROSE", "FENCE", "SPAN", "STRAY", "BODY")


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict

    def __eq__(self, other):
        """`repr` tells 1 from 1.0 and True, and sees the order of keys."""
        return repr(self) == repr(other)


@dataclass(frozen=True)
class Reply:
    reasoning: str
    content: str
    calls: tuple[Call, ...]


def calls_of(message):
    return tuple(Call(call.name, call.arguments) for call in message.tool_calls)


@dataclass
class Reader:
    """`types` gives the JSON types that a tool's parameter admits, or None for all."""

    grammar: Grammar
    types: Callable[[str, str], set[str] | None]

    def reply(self, text):
        tree = self.grammar.tree(text, "completion")
        self._reject_overlaps(text, tree)
        calls = tuple(self.call(node) for node in find(tree, "call"))
        return Reply(joined(tree, "THOUGHT"), _content(tree), calls)

    def _reject_overlaps(self, text, tree):
        """A call that starts in reasoning or in code, and ends outside it, can be read two ways."""
        thoughts = [list(find(node, "THOUGHT")) for node in find(tree, "thinking")]
        quotes = [(tokens[0].start_pos, tokens[-1].end_pos) for tokens in thoughts if tokens]
        quotes += [(token.start_pos, token.end_pos) for token in find(tree, "FENCE", "SPAN")]
        for first, last in quotes:
            if any(
                span.stop > last for span, _ in self.grammar.occurrences(text, "call", first, last)
            ):
                raise Rejected("a call overlaps the end of a quote")

    def calls_anywhere(self, text):
        """Each well-formed call in `text`, whatever surrounds it, with its span."""
        for span, tree in self.grammar.occurrences(text, "call", 0, len(text)):
            with suppress(Rejected):
                yield span, self.call(tree)

    def call(self, tree):
        nodes = list(find(tree, *_NAMES, "object", "parameter", "ignored"))
        names = [value_of(node) for node in nodes if kind(node) in _NAMES]
        objects = [value_of(node) for node in nodes if kind(node) == "object"]
        if len(names) != 1 or not names[0] or len(objects) > 1:
            raise Rejected("a call has one name, and one set of arguments")
        pairs = [self._parameter(names[0], node) for node in nodes if kind(node) == "parameter"]
        return Call(names[0], objects[0] if objects else object_of(pairs))

    def _parameter(self, name, tree):
        *key, node = [child for child in tree.children if kind(child) != "unclosed"]
        key = value_of(*key) if key else ""
        if kind(node) not in ("inline", "framed"):
            return key, value_of(node)
        text, types = (
            joined(node, "INLINE", "JSON_TEXT"),
            self.types(name, key) or _ALL_TYPES,
        )
        if any(find(tree, "unclosed")) and not joined(node, "JSON_TEXT") and _CLOSER.search(text):
            raise Rejected("the closer is not missing but broken")
        if kind(node) == "framed":
            text = text.removeprefix("\n").removesuffix("\n")
            word = text.strip(JSON_WHITESPACE)
            if "string" not in types and _CONSTANT_TYPES.get(word) in types:
                return key, CONSTANTS[word]
        value, as_json = self._inline(text, types), joined(node, "JSON_TEXT")
        if isinstance(value, str) and _STRUCTURE.search(as_json):
            raise Rejected("only in JSON do quotes hide a tag")
        return key, value

    def _inline(self, text, types):
        """Where only a string fits it stays one. Otherwise a JSON non-string wins."""
        if types == {"string"}:
            return text
        try:
            document = self.grammar.tree(text, "document")
        except Rejected:
            if "string" not in types and text.lstrip(JSON_WHITESPACE).startswith(("[", "{")):
                raise
            return text
        (node,) = document.children
        is_string = kind(node) == "string" or ("string" in types and not _fits(node, types))
        return text if is_string else value_of(node)


def _content(tree):
    """All text but the whitespace that only leads up to reasoning."""
    content, run = "", ""
    for node in find(tree, "thinking", "call", *_CONTENT):
        if isinstance(node, Token):
            run += node
        elif kind(node) == "call" or run.strip(JSON_WHITESPACE):
            content, run = content + run, ""
        else:
            run = ""
    return content + run


def _fits(node, types):
    """Whether `types` admit the JSON value `node`."""
    if kind(node) == "constant":
        return _CONSTANT_TYPES[node.children[0]] in types
    is_integer = kind(node) == "number" and node.children[0].lstrip("-").isdigit()
    return kind(node) in types or (is_integer and "integer" in types)
