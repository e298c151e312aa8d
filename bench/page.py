"""Writes the results page and its plot from the saved tables of the benchmarks named."""

import os
import platform
import sys
from pathlib import Path

import cpuinfo
import msgspec
from matplotlib import rc_context
from matplotlib.figure import Figure

from bench.harness import RESULTS, Table, Target, figure, markdown

DOCS = Path(__file__).parents[1] / "docs"
INTRODUCTION = """\
# Benchmarks

`make bench` writes this page. It ran on {cores} cores of an {processor}, with Python {python}.
Absolute times move between machines, so each side is timed in the same run, in turns, after its
output has been checked. A figure is the best of several batches, in CPU time unless it says
otherwise. {met} of {targets} targets are met.

![Times as fast as the fastest peer, for each job](benchmarks.svg)

The bars for streaming and for parsing ids are the worst cell of their table, those for prompts and
masks are for 200 messages, and the others are geometric means.

| Workload | What the model writes |
|---|---|
| small | one call of about 200 bytes |
| turn | 2 KB of reasoning, text and an edit with a nested array |
| 32 KB, 320 KB | one call that writes a source file |
"""


def write_page(tables: list[Table]) -> None:
    targets = [target for table in tables for target in table.targets]
    introduction = INTRODUCTION.format(
        cores=os.cpu_count(),
        processor=cpuinfo.get_cpu_info()["brand_raw"],
        python=platform.python_version(),
        met=sum(target.is_met for target in targets),
        targets=len(targets),
    )
    page = "\n".join([introduction, *map(markdown, tables)])
    (DOCS / "benchmarks.md").write_text(page, encoding="utf-8")
    plot([target for target in targets if target.headline])


def plot(targets: list[Target]) -> None:
    drawing = Figure(figsize=(8, 0.9 + 0.32 * len(targets)), layout="constrained")
    axes = drawing.subplots()
    ratios = [target.measured for target in targets]
    bars = axes.barh([target.headline or "" for target in targets], ratios, color="#2f6fb0")
    axes.bar_label(bars, [f"{figure(ratio)}×" for ratio in ratios], padding=3)
    axes.axvline(1, color="#b0402f", linewidth=1)
    axes.set_xlabel("Times as fast as the peer (red line)")
    axes.invert_yaxis()
    axes.margins(x=0.1, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "formats"}):
        drawing.savefig(DOCS / "benchmarks.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    saved = [(RESULTS / f"{name}.json").read_bytes() for name in sys.argv[1:]]
    write_page([table for each in saved for table in msgspec.json.decode(each, type=list[Table])])
