"""Worker processes that keep the order, and end when their parent does.

Batches are pickled straight into pipes. `multiprocessing` copies each several times on its way,
which costs much of what a second core gains, and runs the user's script again in each worker.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from queue import SimpleQueue

from formats.datasets.records import Piece
from formats.datasets.task import Outcome, Task
from formats.errors import FormatsError

_BATCHES_PER_WORKER = 3
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def run_in_pool(task: Task, batches: Iterable[list[Piece]], count: int) -> Iterator[Outcome]:
    idle: SimpleQueue[_Worker] = SimpleQueue()
    pending: deque[Future[Outcome]] = deque()

    def work(batch: list[Piece]) -> Outcome:
        worker = idle.get()
        try:
            return worker.run(batch)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(count) as threads, ExitStack() as workers:
        for number, batch in enumerate(batches):
            if number < count:
                idle.put(workers.enter_context(closing(_Worker(task))))
            pending.append(threads.submit(work, batch))
            while pending and (pending[0].done() or len(pending) >= _BATCHES_PER_WORKER * count):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class _Worker:
    def __init__(self, task: Task) -> None:
        self._unsent = [task]
        # In a session of its own, it is spared the terminal's Ctrl-C.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _SERVE, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )

    def run(self, batch: list[Piece]) -> Outcome:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            for message in (*self._unsent, batch):
                pickle.dump(message, requests)
            requests.flush()
            self._unsent.clear()
            reply: Outcome | Exception = pickle.load(replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise FormatsError("a worker died, perhaps for memory: try fewer --workers") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def serve() -> None:
    """A worker's life: the task, then batches until its parent closes the pipe."""
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), open(os.dup(1), "wb") as out:
        os.dup2(2, 1)  # What a library prints is no reply.
        task = pickle.load(sys.stdin.buffer)
        while batch := pickle.load(sys.stdin.buffer):
            try:
                reply: Outcome | Exception = task(batch)
            except Exception as error:
                reply = error
            pickle.dump(reply, out)
            out.flush()
