"""The job that makes training rows."""

from collections.abc import Iterator

from msgspec import Struct

from formats.codec import Codec
from formats.conversation import Conversation
from formats.datasets.jobs import Row, with_own_keys
from formats.report import Report
from formats.tokens import Tokenizer

# TRL takes a column with one of these names for images, or for the borders of packed samples.
_MISREAD = dict.fromkeys(("image", "images", "seq_lengths"))


class Tokenize(Struct, frozen=True):
    """A row for each sample. The tokenizer travels with the job, so workers need no files."""

    codec: Codec
    tokenizer: Tokenizer
    drop: frozenset[str] = frozenset()
    last_turn_only: bool = False
    max_tokens: int | None = None

    def __call__(self, conversation: Conversation, report: Report) -> Iterator[Row]:
        samples = self.codec.samples(
            conversation,
            self.tokenizer,
            drop=self.drop,
            report=report,
            last_turn_only=self.last_turn_only,
            max_tokens=self.max_tokens,
        )
        own = with_own_keys(conversation, report, input_ids=None, labels=None, **_MISREAD)
        own = {key: value for key, value in own.items() if key not in _MISREAD}
        for sample in samples:
            report["tokens in all"] += len(sample.input_ids)
            report["tokens to train on"] += sample.loss_mask.count(1)
            yield own | {"input_ids": sample.input_ids, "labels": sample.labels}
