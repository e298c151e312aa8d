"""The engine for many machines: Ray Data."""

import os
import pickle
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from importlib.util import find_spec
from itertools import islice
from typing import Any
from unittest.mock import patch

from msgspec import Struct

from formats.datasets.records import Piece
from formats.datasets.task import Outcome, Task, batches
from formats.errors import FormatsError, UsageError

_BATCHES_PER_CORE = 32
_MOST_BATCHES = 1024


class Ray(Struct, frozen=True):
    """The cluster at `address` or `$RAY_ADDRESS`, or else a Ray of our own with `cores`.

    This process reads and writes, a round of batches at a time, so nodes need share no disk.
    """

    address: str | None = None
    cores: int | None = None

    def __call__(self, task: Task, pieces: Iterator[Piece]) -> Generator[Outcome, None, None]:
        if not find_spec("ray"):
            raise UsageError("--engine ray needs Ray: pip install 'toolcall-formats[ray]'")
        waiting = map(pickle.dumps, batches(pieces))
        with self.connected() as ray:
            work = partial(_work, ray.put(task))
            while round_ := list(islice(waiting, _round_size(ray))):
                dataset = ray.data.from_items(round_, override_num_blocks=len(round_))
                for row in dataset.map(work).iter_rows():
                    outcome = pickle.loads(row["item"])
                    if isinstance(outcome, FormatsError):
                        raise outcome
                    yield outcome

    @contextmanager
    def connected(self) -> Iterator[Any]:
        address = self.address or os.environ.get("RAY_ADDRESS") or "local"
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        os.environ.setdefault("RAY_DATA_LOG_LEVEL", "ERROR")
        if address == "local":  # Despite its name, this keeps Ray on loopback on every system.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        import ray
        import ray.data

        quietly = {"logging_level": "ERROR", "log_to_driver": False}
        with redirect_stdout(sys.stderr):
            try:
                if address == "local":
                    # Even with the dashboard and statistics off, this process of Ray's would
                    # ask the cloud providers' metadata servers where it is running.
                    with patch("ray._private.node.Node.start_api_server"):
                        ray.init(address, num_cpus=self.cores, include_dashboard=False, **quietly)
                else:
                    ray.init(address, **quietly)
                context = ray.data.DataContext.get_current()
                context.execution_options.preserve_order = True
                context.enable_progress_bars = context.print_on_execution_start = False
                yield ray
            except (ConnectionError, ray.exceptions.RayError) as error:
                reason = str(error).strip().splitlines()[-1]
                raise FormatsError(f"Ray at {address} failed: {reason}") from None
            finally:
                ray.shutdown()


def _round_size(ray: Any) -> int:
    return min(_BATCHES_PER_CORE * int(ray.cluster_resources().get("CPU") or 1), _MOST_BATCHES)


def _work(task: Any, row: dict[str, bytes]) -> dict[str, bytes]:
    import ray

    try:
        return {"item": pickle.dumps(ray.get(task)(pickle.loads(row["item"])))}
    except FormatsError as error:  # Ray would wrap it in pages of traceback.
        return {"item": pickle.dumps(error)}
