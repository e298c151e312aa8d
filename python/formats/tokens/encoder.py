"""Turns a renderer's pieces into ids, in which only the format's own text is a control token."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from formats._core import Vocabulary
from formats.errors import LossError, UsageError
from formats.families.format import Format
from formats.families.markup import Markup
from formats.tokens import o200k
from formats.tokens.added import AddedTokens, Encode, chained
from formats.tokens.control import control_tokens, shielded_markers
from formats.tokens.loading import forget, load_tokenizer
from formats.tokens.tokenizer import Tokenizer

_KEPT_FORMATS = 64
_KEPT_MARKUP = 1024


class Encoder:
    """One tokenizer, as one format uses it.

    `control` are the tokens that content never yields. `safe_in_reply` and `safe_in_prompt` are
    the renderer's `control`: the markers that content may hold there.
    """

    def __init__(self, format: Format, tokenizer: Tokenizer) -> None:
        self.format = format
        self.tokenizer = tokenizer
        self.control = control_tokens(format, tokenizer)
        self.safe_in_reply = shielded_markers(format, self.control)
        # A turn marker that is neither written nor a token could only pass for a reply's end.
        self.safe_in_prompt = self.safe_in_reply.union(format.turn_markers)
        self._split_markup = lru_cache(_KEPT_MARKUP)(AddedTokens(self.control).split)
        others = {text: each for text, each in tokenizer.added.items() if text not in self.control}
        self._others = AddedTokens(others) if others else None
        self._reachable = tokenizer.reachable.intersection(t.id for t in self.control.values())
        # The ids of the text between two added tokens.
        self.encode_text: Encode = (
            self._without_control if self._reachable else tokenizer.encode_plain
        )

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tokenizer.token_bytes, [t.id for t in self.control.values()])

    def encode(self, pieces: Iterable[str]) -> list[int]:
        return chained(self.encode_each(self.split(pieces), self.encode_text))

    def encode_each(self, parts: list[str], encode_text: Encode) -> list[Sequence[int]]:
        """The ids of each part that `split` gave. `encode_text` is ours, or a cache of it."""
        return self.tokenizer.all_added.encode_each(parts, encode_text)

    def split(self, pieces: Iterable[str]) -> list[str]:
        """Text and added tokens in turn. All the text between two tokens is one part, so that
        its tokens merge across the borders of pieces."""
        parts: list[str] = []
        run: list[str] = []
        split = self._split_markup
        for piece in pieces:
            if type(piece) is Markup and len(cut := split(piece)) > 1:
                run.append(cut[0])
                parts.append("".join(run))
                parts += cut[1:-1]
                run = [cut[-1]]
            else:
                run.append(piece)
        parts.append("".join(run))
        if self._others is None:
            return parts
        finer = self._others.split(parts[0])
        for control, text in zip(parts[1::2], parts[2::2], strict=True):
            finer.append(control)
            finer += self._others.split(text)
        return finer

    def _without_control(self, text: str) -> list[int]:
        ids = self.tokenizer.encode_plain(text)
        if self._reachable.isdisjoint(ids):
            return ids
        return [
            part for id in ids for part in (self._spelled(id) if id in self._reachable else [id])
        ]

    def _spelled(self, control: int) -> list[int]:
        """The ids of the characters of a control token."""
        text = self.tokenizer.decode([control])
        ids = [id for character in text for id in self.tokenizer.encode_plain(character)]
        if control == self.tokenizer.unknown or not self._reachable.isdisjoint(ids):
            raise LossError(
                f"the tokenizer can only write some of the text as its special token {text};"
                " change the text, or use a tokenizer that covers every character"
            )
        return ids


def encoder_for(format: Format, tokenizer: Any = None) -> Encoder:
    """Takes what `load_tokenizer` takes. A format with Harmony's channels needs no tokenizer."""
    if tokenizer is None and not format.reply.channels:
        raise UsageError(
            f"token ids in {format.name} need a tokenizer: pass tokenizer= (or --tokenizer) with"
            " the model's Hugging Face id, its folder, or a tokenizer object"
        )
    loaded = load_tokenizer(o200k.NAME if tokenizer is None else tokenizer)
    # An encoder holds its format, so the id stays taken.
    encoder: Encoder | None = loaded.derived.get(id(format))
    if encoder is None:
        if len(loaded.derived) >= _KEPT_FORMATS:
            loaded.derived.clear()
        try:
            encoder = loaded.derived[id(format)] = Encoder(format, loaded)
        except UsageError:
            forget(tokenizer)  # The caller may now add the tokens that it lacks.
            raise
    return encoder
