"""The work on each record. Every engine runs this same function."""

from collections.abc import Callable, Generator, Iterable, Iterator

import msgspec

from formats.datasets.jobs import Job
from formats.datasets.loader import Loader
from formats.datasets.records import Piece, Record
from formats.errors import FormatsError, UsageError
from formats.report import Report

BATCH_BYTES = 2**20

_ENCODER = msgspec.json.Encoder()


class Refusal(msgspec.Struct, frozen=True):
    record: Record
    cause: str

    def __str__(self) -> str:
        return f"{self.record.file}:{self.record.line}: {self.cause}"


class Outcome(msgspec.Struct, frozen=True):
    """`lines` holds `rows` lines of JSON, made from the `done` records that were not refused."""

    lines: bytes
    rows: int
    done: int
    refusals: list[Refusal]
    report: Report


class Task(msgspec.Struct, frozen=True):
    loader: Loader
    job: Job

    def __call__(self, batch: Iterable[Piece]) -> Outcome:
        """A record yields all of its rows or none, so one that is tried again is not doubled."""
        lines, row_count, refusals, total = [], 0, [], Report()
        for piece in batch:
            for record in piece.records():
                report = Report()
                try:
                    conversations = self.loader.load(record, report)
                    rows = [row for each in conversations for row in self.job(each, report)]
                    lines.append(_ENCODER.encode_lines(rows))
                except (UsageError, MemoryError):
                    raise
                except Exception as error:  # One record must not end a run of hours.
                    refusals.append(Refusal(record, cause(error)))
                else:
                    row_count += len(rows)
                    total.update(report)
        return Outcome(b"".join(lines), row_count, len(lines), refusals, total)


# Runs a task over pieces of input, and gives the outcomes in order.
Engine = Callable[[Task, Iterator[Piece]], Generator[Outcome, None, None]]


def cause(error: Exception) -> str:
    return str(error) if isinstance(error, FormatsError) else f"unexpected {error!r}"


def batches(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Groups of pieces that are large enough to be worth sending to another process."""
    batch, size = [], 0
    for piece in pieces:
        batch.append(piece)
        size += len(piece.data)
        if size >= BATCH_BYTES // 2:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
