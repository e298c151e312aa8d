"""The one interface behind which every tokenizer stands."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from formats._core import Splitter
from formats.errors import UsageError

Encode = Callable[[str], Sequence[int]]


class AddedToken(Struct, frozen=True):
    """A token that is found in the text before the rest is cut up. Flags are Hugging Face's."""

    id: int
    special: bool = True
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False


class Tokenizer(ABC):
    """Ids spell just the text given: no BOS, prefix space, padding or truncation is applied.

    `added` holds the special and the other added tokens by their text. `reachable` are the ids
    among them that `encode_plain` might give, since they are in the ordinary vocabulary too.
    """

    reachable: frozenset[int] = frozenset()
    unknown: int | None = None

    def __init__(self, name: str, added: Mapping[str, AddedToken]) -> None:
        self.name = name
        self.added = added

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name}>"

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    @cached_property
    def derived(self) -> dict[Any, Any]:
        """Holds what is derived from this tokenizer, for as long as it lives."""
        return {}

    @abstractmethod
    def encode_plain(self, text: str) -> list[int]:
        """The ids of `text`, without looking for added tokens in it."""

    @cached_property
    def token_bytes(self) -> Sequence[bytes | None]:
        """The bytes of each id, or None where there is no token."""
        found = {token.id: text.encode() for text, token in self.added.items()}
        found.update(self._ordinary_bytes())
        return list(map(found.get, range(max(found) + 1)))

    def encode(self, text: str) -> list[int]:
        """The ids of trusted text, in which whatever spells an added token is that token."""
        return self._all_added.encode(text, self.encode_plain)

    def decode(self, ids: Iterable[int]) -> str:
        """The text of `ids`, special tokens included."""
        return b"".join(map(self._bytes_of, ids)).decode(errors="replace")

    @abstractmethod
    def _ordinary_bytes(self) -> Iterable[tuple[int, bytes]]:
        """Each id with its bytes. Added tokens that are just their text may be left out."""

    @cached_property
    def _all_added(self) -> "AddedTokens":
        return AddedTokens(self.added)

    def _bytes_of(self, id: int) -> bytes:
        if not 0 <= id < len(self.token_bytes) or (found := self.token_bytes[id]) is None:
            raise UsageError(f"the tokenizer has no token with the id {id}")
        return found


class AddedTokens:
    """Some of a tokenizer's added tokens. `parts` are other text and such tokens in turn."""

    def __init__(self, tokens: Mapping[str, AddedToken]) -> None:
        self._tokens = tokens
        self._split = Splitter(list(tokens)).split
        self._has_words = any(token.single_word for token in tokens.values())
        self._strips = any(token.lstrip or token.rstrip for token in tokens.values())

    def encode(self, text: str, encode_other: Encode) -> list[int]:
        return self.join(self.split(text), encode_other)

    def split(self, text: str) -> list[str]:
        parts = self._split(text)
        return self._without_parts_of_words(parts) if self._has_words else parts

    def join(self, parts: list[str], encode_other: Encode) -> list[int]:
        if self._strips:
            parts = self._stripped(parts)
        tokens, rest = self._tokens, iter(parts)
        ids = list(encode_other(next(rest)))
        for token, other in zip(rest, rest, strict=True):
            ids.append(tokens[token].id)
            if other:
                ids += encode_other(other)
        return ids

    def _stripped(self, parts: list[str]) -> list[str]:
        parts = parts.copy()
        for at in range(1, len(parts), 2):
            if self._tokens[parts[at]].lstrip:
                parts[at - 1] = parts[at - 1].rstrip()
            if self._tokens[parts[at]].rstrip:
                parts[at + 1] = parts[at + 1].lstrip()
        return parts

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
