"""The time from a new process to its first result."""

import subprocess
import sys
from collections.abc import Iterator

from bench.harness import Table, Target, versioned, with_bytecode

RUNS = 15
PARSE = "import formats; formats.get('harmony').parse('<|channel|>final<|message|>Hi')"
OURS, PEER = "`import formats` and a first parse", f"importing {versioned('openai-harmony')}"
PROGRAMS = {
    OURS: PARSE,
    "of which importing msgspec": "import msgspec",
    PEER: "import openai_harmony",
}


def run() -> Iterator[Table]:
    runs = [list(map(milliseconds, PROGRAMS.values())) for _ in range(RUNS)]
    best = dict(zip(PROGRAMS, map(min, zip(*runs, strict=True)), strict=True))
    yield Table(
        "Start-up, ms",
        f"The best of {RUNS} new processes, without the interpreter's own start.",
        ["Time"],
        {name: [figure] for name, figure in best.items()},
        [Target("Ours ÷ openai-harmony's", best[OURS] / best[PEER], at_most=0.25)],
    )


def milliseconds(code: str) -> float:
    timed = f"from time import perf_counter as now; start = now(); {code}; print(now() - start)"
    return float(subprocess.check_output([sys.executable, "-c", timed], env=with_bytecode())) * 1e3
