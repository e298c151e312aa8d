"""The one interface behind which every tokenizer stands."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from formats.errors import UsageError
from formats.tokens.added import AddedToken, AddedTokens, Prefix, chained


class Tokenizer(ABC):
    """No BOS, padding or truncation is applied, and no space is put before the text.

    `added` holds the special and the other added tokens by their text. `reachable` are the ids
    among them that `encode_plain` might give, since they are in the ordinary vocabulary too.
    """

    reachable: frozenset[int] = frozenset()
    unknown: int | None = None
    prefix: Prefix = "never"

    def __init__(self, name: str, added: Mapping[str, AddedToken]) -> None:
        self.name = name
        self.added = added

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        state = {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
        return _restored, (type(self), pickle.dumps(state))

    @cached_property
    def derived(self) -> dict[Any, Any]:
        """Holds what is derived from this tokenizer, for as long as it lives."""
        return {}

    @cached_property
    def all_added(self) -> AddedTokens:
        return AddedTokens(self.added, self.prefix)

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
        return chained(self.all_added.encode_each(self.all_added.split(text), self.encode_plain))

    def decode(self, ids: Iterable[int]) -> str:
        """The text of `ids`, special tokens included."""
        return b"".join(map(self._bytes_of, ids)).decode(errors="replace")

    @abstractmethod
    def _ordinary_bytes(self) -> Iterable[tuple[int, bytes]]:
        """Each id with its bytes. Added tokens that are just their text may be left out."""

    def _bytes_of(self, id: int) -> bytes:
        if not 0 <= id < len(self.token_bytes) or (found := self.token_bytes[id]) is None:
            raise UsageError(f"the tokenizer has no token with the id {id}")
        return found


@lru_cache(maxsize=2)
def _restored(kind: type[Tokenizer], state: bytes) -> Tokenizer:
    """A worker on a cluster is sent the tokenizer with each batch, and sets it up only once."""
    tokenizer = kind.__new__(kind)
    vars(tokenizer).update(pickle.loads(state))
    return tokenizer
