"""A whole run: read, work, write, and account for every record."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct, field

from formats.datasets.files import STANDARD_STREAM, display_name
from formats.datasets.reading import read_pieces
from formats.datasets.rejects import Rejects
from formats.datasets.task import Engine, Outcome, Refusal, Task
from formats.datasets.workers import Workers
from formats.datasets.writing import Layout, check_targets, is_stream, layout_of, open_output
from formats.errors import LoadError
from formats.report import Report


class Summary(Struct):
    """The counts of a run so far. `is_written` is False if an older output was left in place."""

    done: int = 0
    rows: int = 0
    refused: int = 0
    report: Report = field(default_factory=Report)
    rejects: str | None = None
    is_written: bool = True


class Watcher:
    """Is told how a run goes."""

    def on_read(self, byte_count: int) -> None: ...
    def on_refusal(self, refusal: Refusal) -> None: ...
    def on_progress(self, summary: Summary) -> None: ...


class _NothingDone(Exception):
    pass


def run(
    task: Task,
    files: Sequence[str],
    output: str = STANDARD_STREAM,
    *,
    rejects: str | None = None,
    engine: Engine | None = None,
    layout: Layout | None = None,
    watcher: Watcher | None = None,
) -> Summary:
    """Runs `task` on every record of `files`. The layout defaults to what `output` is named."""
    check_targets(files, output, rejects)
    write, watch, summary = layout or layout_of(output), watcher or Watcher(), Summary()
    outcomes = (engine or Workers())(task, read_pieces(files, watch.on_read))
    stopped = None
    with Rejects(rejects, _namesake(files, output)) as refused, closing(outcomes):
        try:
            with open_output(output) as file:
                write(_account(outcomes, summary, refused, watch), file)
                if not summary.done and not summary.refused:
                    raise LoadError(f"{', '.join(map(display_name, files))}: no records found")
                if not summary.done and os.path.isfile(output):
                    raise _NothingDone
        except _NothingDone:
            summary.is_written = False
        except BaseException as error:
            if not is_stream(output):
                summary.rejects = None
                raise
            stopped = error  # Some rows have left, so the refusals among them are kept.
    if stopped:
        raise stopped
    return summary


def _account(
    outcomes: Iterator[Outcome], summary: Summary, rejects: Rejects, watcher: Watcher
) -> Iterator[bytes]:
    for outcome in outcomes:
        rejects.write(outcome.refusals)
        for refusal in outcome.refusals:
            watcher.on_refusal(refusal)
        summary.done += outcome.done
        summary.rows += outcome.rows
        summary.refused += len(outcome.refusals)
        summary.report.update(outcome.report)
        summary.rejects = rejects.path
        watcher.on_progress(summary)
        if outcome.lines:
            yield outcome.lines


def _namesake(files: Sequence[str], output: str) -> Path:
    if not is_stream(output):
        return Path(output)
    return Path("stdin" if is_stream(files[0]) else Path(files[0]).name)
