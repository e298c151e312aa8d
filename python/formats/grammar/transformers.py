"""A logits processor that holds `transformers` to a grammar. It needs the `transformers` extra."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from llguidance import LLMatcher, LLTokenizer
from llguidance.hf import from_tokenizer

from formats.errors import FormatsError, UsageError


class GrammarProcessor:
    """Pass it to `generate` as `logits_processor=[processor]`. It serves one call at a time.

    `grammar` is in llguidance's dialect: one for the whole batch, or one for each prompt.
    """

    def __init__(self, grammar: str | Sequence[str], tokenizer: Any) -> None:
        grammars = [grammar] if isinstance(grammar, str) else grammar
        self._vocabulary = _vocabulary(tokenizer, len(tokenizer))
        compiled = {each: _compile(each, self._vocabulary) for each in set(grammars)}
        self._matchers = [compiled[each] for each in grammars]
        self._prompts = torch.empty(0, 0)
        self._longest = 0
        self._rows: list[_Row] = []

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        if self._is_new(input_ids):
            self._start(input_ids)
        self._longest = max(self._longest, input_ids.shape[1])
        allowed = torch.zeros(scores.shape, dtype=torch.bool)
        replies = input_ids[:, self._prompts.shape[1] :].tolist()
        for row, reply, mask in zip(self._rows, replies, allowed, strict=True):
            if bias := row.allowed_after(reply):
                size = min(len(bias), len(mask))
                mask[:size] = torch.frombuffer(bytearray(bias), dtype=torch.uint8)[:size] > 0
            else:
                mask[self._vocabulary.eos_token] = True
        return scores.masked_fill(~allowed.to(scores.device), -torch.inf)

    def _is_new(self, input_ids: Any) -> bool:
        """Within one call of `generate`, the prompts stay and replies grow a token at a time."""
        prompts = input_ids[:, : self._prompts.shape[1]]
        return input_ids.shape[1] > self._longest + 1 or not self._prompts.equal(prompts.cpu())

    def _start(self, input_ids: Any) -> None:
        copies, others = divmod(len(input_ids), len(self._matchers))
        if others:
            raise UsageError(
                f"there are {len(self._matchers)} grammars for a batch of {len(input_ids)}:"
                " give one grammar, or one for each prompt"
            )
        self._prompts, self._longest = input_ids.cpu().clone(), 0
        self._rows = [_Row(matcher) for matcher in self._matchers for _ in range(copies)]


class _Row:
    def __init__(self, start: LLMatcher) -> None:
        self._start = start
        self._matcher = start.deep_copy()
        self._taken: list[int] = []

    def allowed_after(self, reply: list[int]) -> bytes | None:
        """A byte for each token, 0 if it is barred. None once the reply is over."""
        if reply[: len(self._taken)] != self._taken:  # Beams swap rows, and drafts are withdrawn.
            self._matcher, self._taken = self._start.deep_copy(), []
        if not self._matcher.is_stopped():
            count = self._matcher.try_consume_tokens(reply[len(self._taken) :])
            self._taken = reply[: len(self._taken) + count]
        is_open = len(self._taken) == len(reply) and not self._matcher.is_stopped()
        bias = self._matcher.compute_logit_bias() if is_open else None
        if self._matcher.is_error():
            raise FormatsError(f"llguidance gave up: {_cause(self._matcher)}; offer simpler tools")
        return bias


@lru_cache(maxsize=4)
def _vocabulary(tokenizer: Any, size: int) -> LLTokenizer:
    """`size` tells a tokenizer from its earlier self, once tokens have been added."""
    return from_tokenizer(tokenizer)


def _compile(grammar: str, vocabulary: LLTokenizer) -> LLMatcher:
    matcher = LLMatcher(vocabulary, grammar, log_level=0)
    if matcher.is_error():
        raise UsageError(
            f"llguidance cannot use the grammar: {_cause(matcher)};"
            ' build it with dialect="llguidance" and this tokenizer'
        )
    return matcher


def _cause(matcher: LLMatcher) -> str:
    return matcher.get_error().partition("\n")[0]
