"""Runs a job over files for a command: its options, the progress bar and the summary."""

import os
import re
import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click
from msgspec import Struct

from formats.cli import EXIT_REFUSED
from formats.cli.options import Source, bundle, check_outputs, output_option
from formats.cli.terminal import Escaping, counted, say
from formats.datasets.files import STANDARD_STREAM
from formats.datasets.jobs import Job
from formats.datasets.pipeline import Summary, Watcher, run
from formats.datasets.task import Engine, Refusal, Task
from formats.datasets.workers import Workers
from formats.datasets.writing import Column, Layout, is_stream, layout_of
from formats.errors import UsageError
from formats.report import Report

if TYPE_CHECKING:
    from formats.cli.progress import Bar

_REFUSALS_SHOWN = 10
_SECONDS_BEFORE_BAR = 0.3


class Runner(Struct, frozen=True):
    output: str
    rejects: str | None
    engine_name: str
    workers: int | None
    address: str | None
    quiet: bool

    def run(self, source: Source, job: Job, verb: str, layout: Layout | None = None) -> None:
        """Ends the command, with a summary that starts with `verb`."""
        check_outputs([], self.output, self.rejects)
        write = layout or layout_of(self.output)
        # Rows that go to the same terminal would tear the bar.
        is_clear = not (is_stream(self.output) and os.isatty(1))
        with _Display(source, has_bar=os.isatty(2) and is_clear and not self.quiet) as shown:
            summary = run(
                Task(source.loader, job),
                source.files,
                self.output,
                rejects=self.rejects,
                engine=self._engine(),
                layout=lambda rows, file: write(rows, Escaping(file) if file.isatty() else file),
                watcher=shown,
            )
        if not self.quiet:
            self._summarise(summary, verb)
        if summary.refused:
            say(_refused(summary), "red")
            sys.exit(EXIT_REFUSED)

    def plain_text(self, key: str) -> Layout:
        """The layout of `--raw`."""
        if re.search(r"\.(jsonl?|parquet)(\.\w+)?$", self.output, re.IGNORECASE):
            raise UsageError(f"--raw writes plain text, which {self.output} is not named as")
        return Column(key)

    def _engine(self) -> Engine:
        if self.engine_name == "ray":
            from formats.datasets.cluster import Ray

            return Ray(self.address, self.workers)
        if self.address:
            raise UsageError("--address is that of a Ray cluster: add --engine ray")
        return Workers(self.workers)

    def _summarise(self, summary: Summary, verb: str) -> None:
        line = f"{verb} {counted(summary.done, 'record')}"
        if summary.rows != summary.done:
            line += f" into {counted(summary.rows, 'row')}"
        if not summary.is_written:
            line += f", so {self.output} is left as it was"
        elif self.output != STANDARD_STREAM:
            line += f", written to {self.output}"
        say(line + ".", "green" if summary.done else None)
        say_report(summary.report)


def say_report(report: Report) -> None:
    for phrase, number in (+report).most_common():
        say(f"{number:>9,} {phrase}", "yellow")


def _refused(summary: Summary) -> str:
    return f"Refused {counted(summary.refused, 'record')}, kept in {summary.rejects}."


class _Display(ExitStack, Watcher):
    """Names the first refusals, and draws a bar once the run has lasted long enough to see it."""

    def __init__(self, source: Source, has_bar: bool) -> None:
        super().__init__()
        self._files, self._read, self._shown = source.files, 0, 0
        self._bar_due = time.monotonic() + _SECONDS_BEFORE_BAR if has_bar else float("inf")
        self._bar: Bar | None = None
        self._summary = Summary()
        self.push(self._on_exit)

    def on_read(self, byte_count: int) -> None:
        self._read += byte_count

    def on_refusal(self, refusal: Refusal) -> None:
        self._shown += 1
        if self._shown <= _REFUSALS_SHOWN:
            if self._bar:
                self._bar.stop()
            say(str(refusal), "red")

    def on_progress(self, summary: Summary) -> None:
        self._summary = summary
        if not self._bar and time.monotonic() >= self._bar_due:
            from formats.cli.progress import Bar

            self._bar = Bar(self._files)
        if self._bar:
            self._bar.show(self._read, summary)

    def _on_exit(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._bar:
            self._bar.stop()
        if failure and self._summary.rejects and self._summary.refused:
            say(_refused(self._summary), "red")


runner_options = bundle(
    "runner",
    Runner,
    output_option("Write here, not to standard output: .jsonl, .json, .parquet, .gz or .zst."),
    click.option(
        "--rejects",
        metavar="FILE",
        type=click.Path(readable=False),
        help="Keep refused records here, not in a new file named *.rejects.jsonl.",
    ),
    click.option(
        "--workers",
        "--jobs",
        "-j",
        metavar="N",
        type=click.IntRange(1),
        help="How many processes. One for each core by default.",
    ),
    click.option(
        "--engine",
        "engine_name",
        type=click.Choice(["local", "ray"]),
        default="local",
        help="Work in local processes, or on Ray Data.",
    ),
    click.option(
        "--address",
        "--ray-address",
        metavar="ADDRESS",
        help="The Ray cluster. Defaults to $RAY_ADDRESS, or else a Ray of its own.",
    ),
    click.option("--quiet", "-q", is_flag=True, help="Report only what was refused."),
)
