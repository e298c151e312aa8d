"""The progress bar."""

import os
from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

from formats.cli.terminal import counted
from formats.datasets.pipeline import Summary
from formats.datasets.writing import is_stream


class Bar:
    """Follows the bytes read. `stop` takes it off the screen, and `show` brings it back."""

    def __init__(self, files: Sequence[str]) -> None:
        self._progress = Progress(
            BarColumn(),
            DownloadColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}"),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        total = None if any(map(is_stream, files)) else sum(map(os.path.getsize, files))
        self._task = self._progress.add_task("", total=total)

    def show(self, bytes_read: int, summary: Summary) -> None:
        refused = f", {summary.refused:,} refused" if summary.refused else ""
        description = counted(summary.done, "record") + refused
        self._progress.update(self._task, completed=bytes_read, description=description)
        self._progress.start()

    def stop(self) -> None:
        self._progress.stop()
