"""The engine for one machine."""

import os
import time
from collections.abc import Generator, Iterator
from itertools import chain, islice

from msgspec import Struct

from formats.datasets.records import Piece
from formats.datasets.task import Outcome, Task, batches

# About what it costs to start workers. A job that ends sooner never pays it.
SOLO_SECONDS = 0.2


class Workers(Struct, frozen=True):
    """`count` processes, or one for each core that this process may use."""

    count: int | None = None

    def __call__(self, task: Task, pieces: Iterator[Piece]) -> Generator[Outcome, None, None]:
        count = self.count or _cores()
        handover = time.process_time() + SOLO_SECONDS
        for piece in pieces:
            yield task([piece])
            if count > 1 and time.process_time() >= handover:
                break
        rest = batches(pieces)
        ahead = list(islice(rest, 2))
        if len(ahead) < 2:
            yield from map(task, ahead)
        else:
            from formats.datasets.pool import run_in_pool

            yield from run_in_pool(task, chain(ahead, rest), count)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
