"""Worker processes that keep the order, and end when their parent does."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

from formats.datasets.records import Piece
from formats.datasets.task import Outcome, Task, batches
from formats.errors import FormatsError

_BATCHES_PER_WORKER = 3

_task: Task


def run_in_pool(task: Task, pieces: Iterator[Piece], count: int) -> Iterator[Outcome]:
    # Forking is unsafe beside the threads of Arrow and of tokenizers.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start, (task,))
    pending: deque[Future[Outcome]] = deque()
    try:
        for batch in batches(pieces):
            pending.append(_submit(pool, batch))
            while pending and (pending[0].done() or len(pending) >= _BATCHES_PER_WORKER * count):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor:
        raise FormatsError("a worker was killed, perhaps for memory: try fewer --workers") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _submit(pool: ProcessPoolExecutor, batch: list[Piece]) -> Future[Outcome]:
    """A worker that starts here inherits the mask, so Ctrl-C cannot hit it while it imports."""
    if not hasattr(signal, "pthread_sigmask"):
        return pool.submit(_work, batch)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return pool.submit(_work, batch)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _start(task: Task) -> None:
    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(batch: list[Piece]) -> Outcome:
    return _task(batch)
