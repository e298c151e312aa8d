"""Writes values in a format's literal syntax, for its calls and its declarations."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from formats._core import dumps
from formats.families.markup import Kind, Markup
from formats.families.reply import Literals, spellings

# Holds no punctuation of the syntax, and has no space at either end.
_BARE_KEY = r"(?! )[^\x00-\x1f{}\[\]:,<\"]+(?<! )"


class Written(list[str]):
    """Pieces that stand in a value as they are."""


class LiteralWriter:
    """`escape` is applied to each string that is written with JSON's escapes."""

    def __init__(
        self,
        syntax: Literals,
        kind: Kind,
        *,
        sorts_keys: bool = False,
        escape: Callable[[str], str] = str,
    ) -> None:
        self._syntax = syntax
        self._sorts_keys = sorts_keys
        self._escape = escape
        self._is_bare = re.compile(_BARE_KEY).fullmatch
        space = " " if syntax.keywords else ""
        self._marks = {mark: Markup(mark, kind) for mark in "{}[]()="}
        self._comma, self._colon = Markup("," + space, kind), Markup(":" + space, kind)
        self._quote = Markup(spellings(syntax.quotes)[0], kind)
        self._words = {True: syntax.true, False: syntax.false, None: syntax.null}

    def arguments(self, out: list[str], arguments: Mapping[str, Any]) -> None:
        if not self._syntax.keywords:
            return self.value(out, arguments)
        out.append(self._marks["("])
        for position, (key, value) in enumerate(self._items(arguments)):
            out += (self._comma, key, self._marks["="]) if position else (key, self._marks["="])
            self.value(out, value)
        return out.append(self._marks[")"])

    def value(self, out: list[str], value: Any) -> None:
        if isinstance(value, str):
            if self._syntax.escapes:
                out.append(self._escape(dumps(value)))
            else:
                out += (self._quote, value, self._quote)
        elif isinstance(value, Written):
            out += value
        elif isinstance(value, Mapping):
            out.append(self._marks["{"])
            for position, (key, item) in enumerate(self._items(value)):
                if position:
                    out.append(self._comma)
                if self._syntax.bare_keys and self._is_bare(key):
                    out.append(key)
                else:
                    self.value(out, key)
                out.append(self._colon)
                self.value(out, item)
            out.append(self._marks["}"])
        elif isinstance(value, list | tuple):
            out.append(self._marks["["])
            for position, item in enumerate(value):
                if position:
                    out.append(self._comma)
                self.value(out, item)
            out.append(self._marks["]"])
        elif value is None or isinstance(value, bool):
            out.append(spellings(self._words[value])[0])
        else:
            out.append(dumps(value))

    def _items(self, mapping: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
        return by_key(mapping) if self._sorts_keys else mapping.items()


def by_key(mapping: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Items in the order of Jinja's `dictsort`, which ignores case."""
    return sorted(mapping.items(), key=lambda item: str.lower(item[0]))
