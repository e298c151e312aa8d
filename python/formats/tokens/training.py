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
from formats.losses import refusal
from formats.report import Report, tally
from formats.tokens.added import Encode, chained
from formats.tokens.encoder import Encoder, encoder_for

if TYPE_CHECKING:
    from formats.render import Renderer
    from formats.render.writer import Starts
    from formats.tools import Tools

IGNORED_LABEL = -100
# What a prompt counts as left out, and samples do not lose.
_KEPT_IN_SAMPLES = ("weights", "turns whose reasoning")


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
    counted = None if report is None else Report()
    while trained:
        sample = sampler.ending_with(trained[-1], None if found else counted)
        if max_tokens is not None and len(sample.input_ids) > max_tokens:
            cause = (
                f"its sample has {len(sample.input_ids):,} tokens, over the limit of {max_tokens:,}"
            )
            raise refusal(trained[-1], cause, "raise max_tokens, or shorten the conversation")
        del trained[-len(sample.turns) :]
        found.append(sample)
    for phrase, number in (counted or {}).items():
        if not phrase.startswith(_KEPT_IN_SAMPLES):
            tally(report, phrase, number)
    tally(report, "conversations split into several samples", len(found) > 1)
    tally(
        report,
        "messages after the last trained turn left out",
        len(messages) - found[0].turns[-1] - 1,
    )
    return found[::-1]


class _Span(Struct, frozen=True):
    """Where a prompt shows an earlier turn just as it was generated, in characters."""

    turn: int
    start: int
    end: int


class _Prompt:
    """A rendered prompt as text and as ids, with a way from a place in one to the other."""

    def __init__(
        self, pieces: list[str], starts: "Starts", encoder: Encoder, encode_text: Encode
    ) -> None:
        self.text = "".join(pieces)
        offsets = list(accumulate(map(len, pieces), initial=0))
        # Where the closer before each assistant turn stands. The last start is the cue's.
        self.turns = [offsets[at - 1] for at, turn in starts[:-1] if turn.role == "assistant"]
        # Most turns follow the same few characters.
        self._encode_last = cache(lambda *parts: encoder.encode_each([*parts], encode_text)[-1])
        self._parts = encoder.split(pieces)
        self._ids_of_parts = encoder.encode_each(self._parts, encode_text)
        self._characters = list(accumulate(map(len, self._parts), initial=0))
        self._counts = list(accumulate(map(len, self._ids_of_parts), initial=0))

    def ids(self) -> list[int]:
        return chained(self._ids_of_parts)

    def count_before(self, offset: int) -> int | None:
        """How many ids the text up to `offset` has by itself, unless ours start otherwise."""
        at = bisect_right(self._characters, offset, hi=len(self._parts)) - 1
        if at % 2:
            if offset > self._characters[at]:
                return None  # It is inside an added token.
            at -= 1
        text = self._parts[at][: offset - self._characters[at]]
        if not text:
            return self._counts[at]
        # The token before it may swallow whitespace, or add some.
        own = self._encode_last("", self._parts[at - 1], text) if at else self._encode_last(text)
        return self._counts[at] + len(own) if self._ids_of_parts[at][: len(own)] == own else None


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
        pieces = self._prompt(last, report, starts)
        prompt = _Prompt(pieces, starts, self._encoder, self._encode_text)
        ids = prompt.ids()
        reply = self._encoder.split(self._replies[last])
        generated = chained(self._encoder.encode_each(reply, self._encode_text))
        mask = [0] * len(ids)
        mask += [1] * len(generated)
        ids += generated
        turns = [last]
        spans = [span for span in self._verbatim(prompt, last) if span.turn in self._trained]
        for span in reversed(self._after_their_prompts(prompt, spans[::-1])):
            start, end = prompt.count_before(span.start), prompt.count_before(span.end)
            if start is None or end is None:
                break  # Its first token merges with its prompt's last, as it cannot at inference.
            mask[start:end] = [1] * (end - start)
            turns.append(span.turn)
        return Sample(ids, mask, tuple(reversed(turns)))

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
            cue, reply = "".join(self._writer.cue_before(messages, turn)), self._replies[turn]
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
