"""Tokenizers that are a list of ranked byte strings: tiktoken's encodings and Mistral's Tekken."""

from collections.abc import Iterable
from typing import Any

from formats.tokens.added import AddedToken
from formats.tokens.tokenizer import Tokenizer


class Tiktoken(Tokenizer):
    def __init__(self, encoding: Any) -> None:
        special = sorted(encoding.special_tokens_set)
        added = {text: AddedToken(encoding.encode_single_token(text)) for text in special}
        super().__init__(encoding.name, added)
        self._encoding = encoding

    def encode_plain(self, text: str) -> list[int]:
        ids: list[int] = self._encoding.encode_ordinary(text)
        return ids

    def _ordinary_bytes(self) -> Iterable[tuple[int, bytes]]:
        tokens = self._encoding.token_byte_values()
        return zip(map(self._encoding.encode_single_token, tokens), tokens, strict=True)


class Tekken(Tokenizer):
    """Takes a `Tekkenizer` of `mistral-common`, whose special tokens come first."""

    def __init__(self, tekken: Any) -> None:
        special = range(tekken.num_special_tokens)
        super().__init__("Tekken", {tekken.id_to_piece(id): AddedToken(id) for id in special})
        self._tekken = tekken

    def encode_plain(self, text: str) -> list[int]:
        ids: list[int] = self._tekken.encode(text, bos=False, eos=False)
        return ids

    def _ordinary_bytes(self) -> Iterable[tuple[int, bytes]]:
        ids = range(self._tekken.num_special_tokens, self._tekken.n_words)
        return zip(ids, map(self._tekken.id_to_byte_piece, ids), strict=True)
