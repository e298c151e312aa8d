"""Times our code beside its peers.

A benchmark is a module of this folder with a function `run()` that yields `Table`s. It checks
each side's output before timing it. `python -m bench NAME` prints and saves its tables, and
`make bench` runs them all and writes the results page.
"""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

RESULTS = Path(__file__).parent / "results"
ROUNDS = 7


@dataclass(frozen=True)
class Target:
    """A goal beside its measured figure, such as the ratio of a peer's time to ours."""

    claim: str
    measured: float
    at_least: float | None = None
    at_most: float | None = None
    # Its label in the plot, if it has a bar there.
    headline: str | None = None

    @property
    def is_met(self) -> bool:
        return (self.at_least is None or self.measured >= self.at_least) and (
            self.at_most is None or self.measured <= self.at_most
        )


@dataclass(frozen=True)
class Table:
    """`title` names the unit, and `method` says in a sentence or two what was timed."""

    title: str
    method: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[float | None]]
    targets: Sequence[Target] = ()


def race(
    sides: Mapping[str, Callable[[], object]], batch_seconds: float = 0.02
) -> dict[str, float]:
    """The best CPU seconds per call of each side. Sides take turns, so noise hits them alike."""
    batches = {name: _calibrate(side, batch_seconds) for name, side in sides.items()}
    best = {name: seconds for name, (_, seconds) in batches.items()}
    for round_ in range(ROUNDS):
        for name, side in sides.items():
            calls, seconds = batches[name]
            if round_ * seconds < 1:  # A slow side gets fewer rounds.
                best[name] = min(best[name], _time(side, calls) / calls)
    return best


def with_bytecode() -> dict[str, str]:
    """An environment in which a new process finds its bytecode compiled, as after an install."""
    cache = {"PYTHONPYCACHEPREFIX": str(RESULTS / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    return os.environ | cache


def versioned(package: str) -> str:
    return f"{package} {version(package)}"


def markdown(table: Table) -> str:
    lines = [f"## {table.title}", "", table.method, ""]
    lines += ["| | " + " | ".join(table.columns) + " |", "|---|" + "--:|" * len(table.columns)]
    for name, figures in table.rows.items():
        lines.append(f"| {name} | " + " | ".join(map(figure, figures)) + " |")
    if table.targets:
        lines += ["", "| Target | Goal | Measured | |", "|---|--:|--:|---|"]
    for target in table.targets:
        goal = f"≥ {target.at_least:g}" if target.at_least else f"≤ {target.at_most:g}"
        verdict = "met" if target.is_met else "**missed**"
        lines.append(f"| {target.claim} | {goal} | {figure(target.measured)} | {verdict} |")
    return "\n".join(lines) + "\n"


def figure(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _calibrate(side: Callable[[], object], batch_seconds: float) -> tuple[int, float]:
    calls = 1
    while (seconds := _time(side, calls)) < batch_seconds:
        calls *= 4
    return calls, seconds / calls


def _time(side: Callable[[], object], calls: int) -> float:
    start = time.process_time()
    for _ in range(calls):
        side()
    return time.process_time() - start
