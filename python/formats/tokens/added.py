"""Added tokens: those that a tokenizer finds in the text before it cuts up the rest."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, reduce
from operator import iadd
from typing import Any, Literal

from msgspec import Struct

from formats._core import Splitter

Encode = Callable[[str], Sequence[int]]
# Whether a space is put before the text that follows an added token.
Prefix = Literal["never", "unless there", "always"]


class AddedToken(Struct, frozen=True):
    """The flags are Hugging Face's."""

    id: int
    special: bool = True
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False


class AddedTokens:
    """Some of a tokenizer's added tokens.

    `parts` are other text and such tokens in turn, with other text at both ends.
    """

    def __init__(self, tokens: Mapping[str, AddedToken], prefix: Prefix = "never") -> None:
        self._tokens = tokens
        self._prefix = prefix
        self._ids = {text: (token.id,) for text, token in tokens.items()}
        self._has_words = any(token.single_word for token in tokens.values())
        self._strips = any(token.lstrip or token.rstrip for token in tokens.values())

    def split(self, text: str) -> list[str]:
        parts = self._splitter.split(text)
        return self._without_parts_of_words(parts) if self._has_words else parts

    def encode_each(self, parts: list[str], encode_other: Encode) -> list[Sequence[int]]:
        each: list[Any] = parts.copy()
        if self._strips:
            self._strip(each)
        if self._prefix != "never":
            each[2::2] = map(self._prefixed, each[2::2])
        each[::2] = map(encode_other, each[::2])
        each[1::2] = map(self._ids.__getitem__, each[1::2])
        return each

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(list(self._tokens))

    def _strip(self, parts: list[str]) -> None:
        for at in range(1, len(parts), 2):
            if self._tokens[parts[at]].lstrip:
                parts[at - 1] = parts[at - 1].rstrip()
            if self._tokens[parts[at]].rstrip:
                parts[at + 1] = parts[at + 1].lstrip()

    def _prefixed(self, text: str) -> str:
        is_there = self._prefix == "unless there" and text.startswith(" ")
        return text if is_there or not text else " " + text

    def _without_parts_of_words(self, parts: list[str]) -> list[str]:
        runs = [[parts[0]]]
        for at in range(1, len(parts), 2):
            before = "".join(parts[max(at - 2, 0) : at])[-1:]
            after = "".join(parts[at + 1 : at + 3])[:1]
            in_word = any(letter.isalnum() or letter == "_" for letter in before + after)
            if in_word and self._tokens[parts[at]].single_word:
                runs[-1] += parts[at : at + 2]
            else:
                runs += ([parts[at]], [parts[at + 1]])
        return list(map("".join, runs))


def chained(ids_of_parts: Iterable[Sequence[int]]) -> list[int]:
    return reduce(iadd, ids_of_parts, [])
