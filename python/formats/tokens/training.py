"""Training samples, in which each turn follows just the ids that it follows at inference.

A sample is the prompt of its last turn, and that turn as generated. Earlier turns are trained in
it too as far back as that prompt shows them, and their own prompts, unchanged. Where it does not,
another sample ends.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from formats.conversation import Conversation
from formats.errors import LossError, UsageError
from formats.families.history import has_calls
from formats.losses import refusal
from formats.report import Report, tally
from formats.tokens.encoder import Encoder, encoder_for

if TYPE_CHECKING:
    from formats.render import Renderer
    from formats.render.writer import Starts
    from formats.tools import Tools

IGNORED_LABEL = -100


class Sample(Struct, frozen=True):
    """`loss_mask` is 1 for each id that the model generates, and otherwise 0.

    `turns` are the indices of the messages that it trains.
    """

    input_ids: list[int]
    loss_mask: list[int]
    turns: tuple[int, ...] = ()

    @property
    def labels(self) -> list[int]:
        """The ids with -100 for those outside the loss, as transformers takes them: unshifted."""
        pairs = zip(self.input_ids, self.loss_mask, strict=True)
        return [id if is_trained else IGNORED_LABEL for id, is_trained in pairs]


def samples(
    renderer: "Renderer",
    conversation: Conversation,
    tokenizer: Any = None,
    *,
    tools: "Tools" = None,
    drop: Iterable[str] | str = (),
    report: Report | None = None,
    last_turn_only: bool = False,
    max_tokens: int | None = None,
) -> list[Sample]:
    if max_tokens is not None and (type(max_tokens) is not int or max_tokens < 1):
        raise UsageError(f"max_tokens must be a whole number above 0, not {max_tokens!r}")
    encoder = encoder_for(renderer.format, tokenizer)
    conversation = renderer.prompts.held(conversation, drop, report)
    messages = conversation.messages
    turns = [index for index, message in enumerate(messages) if message.role == "assistant"]
    trained = [turn for turn in turns[-1 if last_turn_only else 0 :] if messages[turn].weight != 0]
    if not trained:
        tally(report, "conversations with no turn to train on")
        return []
    sampler = _Sampler(renderer, encoder, conversation, tools, turns, trained)
    found: list[Sample] = []
    while trained:
        sample = sampler.ending_with(trained[-1], None if found else report)
        if max_tokens is not None and len(sample.input_ids) > max_tokens:
            cause = (
                f"its sample has {len(sample.input_ids):,} tokens, over the limit of {max_tokens:,}"
            )
            raise refusal(trained[-1], cause, "raise max_tokens, or shorten the conversation")
        del trained[-len(sample.turns) :]
        found.append(sample)
    tally(report, "conversations split into several samples", len(found) > 1)
    tally(report, "messages after the last trained turn", len(messages) - found[0].turns[-1] - 1)
    return found[::-1]


class _Span(Struct, frozen=True):
    """Where a prompt shows an earlier turn just as it was generated, in characters."""

    turn: int
    start: int
    end: int


class _Prompt:
    """A rendered prompt, which can be cut at any character."""

    def __init__(self, pieces: list[str], starts: "Starts") -> None:
        self._pieces = pieces
        self._offsets = list(accumulate(map(len, pieces), initial=0))
        self.text = "".join(pieces)
        # Where the closer before each assistant turn stands. The last start is the cue's.
        self.turns = [self._offsets[at - 1] for at, turn in starts[:-1] if turn.role == "assistant"]

    def between(self, start: int, end: int) -> list[str]:
        if start >= end:
            return []
        first, last = bisect_right(self._offsets, start) - 1, bisect_left(self._offsets, end)
        pieces = self._pieces[first:last]
        if excess := self._offsets[last] - end:
            pieces[-1] = type(pieces[-1])(pieces[-1][:-excess])
        if excess := start - self._offsets[first]:
            pieces[0] = type(pieces[0])(pieces[0][excess:])
        return pieces


class _Sampler:
    def __init__(
        self,
        renderer: "Renderer",
        encoder: Encoder,
        conversation: Conversation,
        tools: "Tools",
        turns: list[int],
        trained: Sequence[int],
    ) -> None:
        from formats.tools import as_toolset

        self._writer = renderer.prompts
        self._encoder = encoder
        # Samples share most of their text, which is tokenized once.
        self._encode_text = cache(encoder.encode_text)
        self._conversation = conversation
        self._tools = tools = as_toolset(conversation.tools if tools is None else tools)
        self._turns = turns
        self._trained = set(trained)
        spanned = [turn for turn in turns if trained[0] <= turn <= trained[-1]]
        try:
            self._replies = renderer.replies(conversation, tools, encoder.safe_in_reply, spanned)
        except LossError:  # That matters only in a trained turn.
            self._replies = renderer.replies(conversation, tools, encoder.safe_in_reply, trained)

    def ending_with(self, last: int, report: Report | None) -> Sample:
        starts: Starts = []
        prompt = _Prompt(self._prompt(last, report, starts), starts)
        spans = [span for span in self._verbatim(prompt, last) if span.turn in self._trained]
        spans = self._after_their_prompts(prompt, spans[::-1])
        ids: list[int] = []
        # The ids that each turn takes.
        ranges: dict[int, range] = {}
        stop: list[str] = []
        end = 0
        for span in spans:
            context = prompt.between(end, span.start)
            before = self._encode(stop, context)
            whole = self._encode(stop, context + self._replies[span.turn])
            if whole[: len(before)] == before:
                ranges[span.turn] = range(len(ids) + len(before), len(ids) + len(whole))
            else:  # Here its first token merges with its prompt's last, as it cannot at inference.
                ranges.clear()
            ids += whole
            end, stop = span.end, self._replies[span.turn][-1:]
        ids += self._encode(stop, prompt.between(end, len(prompt.text)))
        reply = self._encode([], self._replies[last])
        ranges[last] = range(len(ids), len(ids) + len(reply))
        ids += reply
        mask = [0] * len(ids)
        for taken in ranges.values():
            mask[taken.start : taken.stop] = [1] * len(taken)
        return Sample(ids, mask, tuple(ranges))

    def _encode(self, stop: list[str], pieces: list[str]) -> list[int]:
        """The ids of `pieces` after a stop token, which may swallow the whitespace after it."""
        encode = self._encoder.encode
        return encode(stop + pieces, self._encode_text)[len(encode(stop, self._encode_text)) :]

    def _prompt(
        self, turn: int, report: Report | None = None, starts: "Starts | None" = None
    ) -> list[str]:
        history = replace(self._conversation, messages=self._conversation.messages[:turn])
        control = self._encoder.safe_in_prompt
        return self._writer.write(history, self._tools, (), report, control, starts)

    def _verbatim(self, prompt: _Prompt, last: int) -> Iterator[_Span]:
        """The turns before `last`, latest first, while `prompt` has each as cued and generated."""
        messages = self._conversation.messages
        earlier = self._turns[: bisect_left(self._turns, last)]
        for turn, offset in zip(reversed(earlier), reversed(prompt.turns), strict=False):
            if turn not in self._replies:
                return
            previous = messages[turn - 1] if turn else None
            role = ("calls" if has_calls(previous) else previous.role) if previous else "start"
            cue, reply = "".join(self._writer.cue(messages[:turn], role)), self._replies[turn]
            expected = cue + "".join(reply)
            if not prompt.text.startswith(expected, offset):
                return
            yield _Span(turn, offset + len(cue), offset + len(expected))

    def _after_their_prompts(self, prompt: _Prompt, spans: list[_Span]) -> list[_Span]:
        """The last of `spans`, as far back as `prompt` starts with each one's own prompt.

        What a format changes as a conversation grows, such as where the tools stand, it does not
        change back. So if this holds for a turn, it holds for the later ones, except where the
        message before one is written otherwise for being the last.
        """

        def holds(span: _Span) -> bool:
            own = "".join(self._prompt(span.turn))
            return len(own) == span.start and prompt.text.startswith(own)

        if self._writer.format.prompting.empty_last is not None:
            messages = self._conversation.messages
            for at in reversed(range(1, len(spans))):
                if messages[spans[at].turn - 1].role == "assistant" and not holds(spans[at]):
                    spans = spans[at + 1 :]
                    break
        if not spans or holds(spans[0]):
            return spans
        return spans[bisect_left(spans, True, lo=1, key=holds) :]
