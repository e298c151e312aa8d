"""What `formats show` makes of a conversation: labelled text, or tokens with their loss mask."""

from collections.abc import Iterator

from msgspec import Struct

from formats.cli.terminal import counted
from formats.cli.views import Sheet, Span
from formats.codec import Codec
from formats.conversation import Conversation
from formats.families.format import Format


class Texts(Struct, frozen=True):
    """The transcript, or the prompt."""

    prompt: bool
    drop: frozenset[str]

    def __call__(self, codec: Codec, conversation: Conversation, title: str) -> Iterator[Sheet]:
        spans = [
            # A preamble is the format's own text too, but no marker.
            Span(each.text, each.kind, each.is_token or (each.is_marker and each.kind != "framing"))
            for each in codec.segments(conversation, self.prompt, drop=self.drop)
        ]
        yield Sheet(title, _turns(spans, codec.format))


class Tokens(Struct, frozen=True):
    """Each training sample; or the prompt, if it is asked for or nothing would be trained."""

    prompt: bool
    drop: frozenset[str]
    tokenizer: str | None

    def __call__(self, codec: Codec, conversation: Conversation, title: str) -> Iterator[Sheet]:
        samples = [] if self.prompt else codec.samples(conversation, self.tokenizer, drop=self.drop)
        for number, sample in enumerate(samples, 1):
            size = f"{counted(len(sample.input_ids), 'token')}, {sum(sample.loss_mask):,} trained"
            about = f"{title} · sample {number} of {len(samples)} · {size}"
            yield self._sheet(codec, about, sample.input_ids, sample.loss_mask)
        if not samples:
            ids = codec.encode_prompt(conversation, self.tokenizer, drop=self.drop)
            about = f"{title} · prompt · {counted(len(ids), 'token')}"
            yield self._sheet(codec, about, ids, [0] * len(ids))

    def _sheet(self, codec: Codec, title: str, ids: list[int], mask: list[int]) -> Sheet:
        from formats.tokens import encoder_for

        encoder = encoder_for(codec.format, self.tokenizer)
        control = {token.id for token in encoder.control.values()}
        spellings = encoder.tokenizer.token_bytes
        spans = [
            # A token that holds only a part of a character shows that part as bytes.
            Span(
                (spellings[id] or b"").decode(errors="backslashreplace"),
                "trained" if is_trained else "context",
                id in control,
            )
            for id, is_trained in zip(ids, mask, strict=True)
        ]
        return Sheet(title, _turns(spans, codec.format))


def _turns(spans: list[Span], format: Format) -> list[list[Span]]:
    """Cuts before each marker that opens a turn."""
    templates = (format.system, format.user, format.assistant)
    openers = {m for m in format.turn_markers if any(t.lstrip().startswith(m) for t in templates)}
    turns: list[list[Span]] = []
    for span in spans:
        if not turns or (span.is_marker and span.text in openers):
            turns.append([])
        turns[-1].append(span)
    return turns
