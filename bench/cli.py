"""The command line: its start-up, its throughput, and a file far larger than its memory.

`BENCH_MEGABYTES` sets the size of that file, for a trial run. This benchmark needs Linux.
"""

import filecmp
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from bench import workloads
from bench.harness import ROUNDS, Table, Target, with_bytecode

MEGABYTE = 10**6
LARGE_BYTES = int(os.environ.get("BENCH_MEGABYTES", 1000)) * MEGABYTE
ROUTE_BYTES = 20 * MEGABYTE
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"

COMMANDS = [
    "list",
    "parse completion.txt --format json",
    "convert weather.jsonl --to harmony",
    "convert weather.jsonl --to anthropic",
    "prompt weather.jsonl --to json",
    "show weather.jsonl",
    "check weather.jsonl",
    "tokenize weather.jsonl --to harmony",
    "cost tools.json",
    "grammar --tools tools.json --format harmony",
]
# Each route's input, target and output. Later routes read what earlier ones wrote.
ROUTES = {
    "chat to harmony": ("chat.jsonl", "harmony", "harmony.jsonl"),
    "chat to json": ("chat.jsonl", "json", "json.jsonl"),
    "chat to antml": ("chat.jsonl", "antml", "antml.jsonl"),
    "chat to anthropic": ("chat.jsonl", "anthropic", "anthropic.jsonl"),
    "harmony to chat, writing gzip": ("harmony.jsonl", "openai-chat", "back.jsonl.gz"),
    "json to chat, writing zstd": ("json.jsonl", "openai-chat", "back.jsonl.zst"),
    "antml to chat, writing Parquet": ("antml.jsonl", "openai-chat", "back.parquet"),
    "chat to json, reading gzip": ("back.jsonl.gz", "json", "again.jsonl"),
    "chat to json, reading zstd": ("back.jsonl.zst", "json", "again.jsonl"),
    "chat to json, reading Parquet": ("back.parquet", "json", "again.jsonl"),
}

# Runs the command, and then prints what it used. A process's own `ru_maxrss` would start at the
# size of the process that launched it.
METERED = """
import os, re, resource
from formats.cli import main
try:
    main()
finally:
    own_peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
    own, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = 1024 * max(own_peak, workers.ru_maxrss)
    os.write(2, f"{sum(own[:2])} {sum(workers[:2])} {peak}".encode())
"""


@dataclass(frozen=True)
class Usage:
    """Seconds on the clock and of CPU, and the bytes in the memory of the largest process."""

    wall: float
    own_cpu: float
    workers_cpu: float
    peak: float

    @property
    def cpu(self) -> float:
        return self.own_cpu + self.workers_cpu


def run() -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield start_up(folder)
        yield throughput(folder)
        yield large_file(folder)


def start_up(folder: Path) -> Table:
    rows = {}
    for command in ["--version", *COMMANDS]:
        arguments = [EXAMPLES / word if "." in word else word for word in command.split()]
        best = min(metered(folder, arguments).cpu for _ in range(ROUNDS))
        rows[f"`formats {command}`"] = [best * 1000]
    method = "A new process on the files in `examples/`, the interpreter's own start included."
    return Table("Running a command on a small file, ms", method, ["CPU time"], rows)


def throughput(folder: Path) -> Table:
    records = write_lines(folder / "chat.jsonl", ROUTE_BYTES)
    rows = {}
    for route, (source, target, output) in ROUTES.items():
        usage = convert(folder, source, target, output, cores=1)
        rows[route] = [ROUTE_BYTES / MEGABYTE / usage.cpu, records / usage.cpu]
        if output == "again.jsonl":
            assert line_count(folder / output) == records
    return Table(
        "`formats convert` on one core",
        f"{ROUTE_BYTES // MEGABYTE} MB of agent conversations, each with tools of its own and of "
        "a length of its own. The input is detected, and start-up is included.",
        ["MB of chat a second", "records a second"],
        rows,
    )


def large_file(folder: Path) -> Table:
    records = write_lines(folder / "large.jsonl", LARGE_BYTES)
    one = best_conversion(folder, "large.jsonl", "one.jsonl", cores=1)
    two = best_conversion(folder, "large.jsonl", "two.jsonl", cores=2)
    assert line_count(folder / "one.jsonl") == records
    assert filecmp.cmp(folder / "one.jsonl", folder / "two.jsonl", shallow=False)
    for name in ("large.jsonl", "two.jsonl"):
        (folder / name).unlink()
    write_array(folder / "large.json", records)
    array = best_conversion(folder, "large.json", "array.jsonl", cores=2)
    assert filecmp.cmp(folder / "one.jsonl", folder / "array.jsonl", shallow=False)
    runs = {
        "JSON Lines, one core": one,
        "JSON Lines, two cores": two,
        "one array, two cores": array,
    }
    return Table(
        f"Converting {LARGE_BYTES // MEGABYTE:,} MB of chat to `json`",
        "The same conversations, in the best of three runs. The first process reads and writes, "
        "and its workers convert. The array is all on one line.",
        ["seconds", "CPU seconds", "first process, % of CPU", "largest process, MB"],
        {
            name: [each.wall, each.cpu, 100 * each.own_cpu / each.cpu, each.peak / MEGABYTE]
            for name, each in runs.items()
        },
        [
            Target(
                "MB of memory in the largest process",
                max(each.peak for each in runs.values()) / MEGABYTE,
                at_most=200,
            ),
            Target("times as fast on two cores as on one", one.wall / two.wall, at_least=1.7),
        ],
    )


def best_conversion(folder: Path, source: str, output: str, cores: int) -> Usage:
    runs = []
    for _ in range(3):
        (folder / output).unlink(missing_ok=True)
        runs.append(convert(folder, source, "json", output, cores))
    return min(runs, key=lambda run: run.wall)


def convert(folder: Path, source: str, target: str, output: str, cores: int) -> Usage:
    return metered(folder, ["convert", source, "--to", target, "-o", output], cores)


def metered(folder: Path, arguments: Sequence[str | Path], cores: int = 2) -> Usage:
    """Fails unless every record is done."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", METERED, *arguments],
        cwd=folder,
        env=with_bytecode(),
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        capture_output=True,
    )
    wall = time.perf_counter() - start
    assert done.returncode == 0, done.stderr.decode()
    return Usage(wall, *map(float, done.stderr.splitlines()[-1].split()))


def write_lines(path: Path, size: int) -> int:
    """Returns the number of records."""
    with path.open("wb") as file:
        for number in count():
            if file.tell() >= size:
                break
            file.write(record(number) + b"\n")
    return number


def write_array(path: Path, records: int) -> None:
    with path.open("wb") as file:
        for number in range(records):
            file.write((b", " if number else b"[") + record(number))
        file.write(b"]")


def line_count(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


CODE, PROSE = workloads.source_file(100_000), workloads.prose(5000)


def record(number: int) -> bytes:
    """One to eight rounds of a question, a call, its result and an answer: 15 KB on average."""
    messages: list[dict[str, object]] = [{"role": "system", "content": PROSE[:600]}]
    for turn in range(number % 8 + 1):
        at = (number * 8 + turn) * 613 % 97_000
        arguments = json.dumps({"query": f"größe {at}", "folder": "src", "limit": turn})
        function = {"name": "search", "arguments": arguments}
        call = {"id": f"call_{turn}", "type": "function", "function": function}
        messages += [
            {"role": "user", "content": PROSE[at % 4000 :][:150]},
            {"role": "assistant", "reasoning_content": PROSE[:300], "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": CODE[at : at + 2000]},
            {"role": "assistant", "content": PROSE[at % 3000 :][:300]},
        ]
    own_tool = {"name": f"deploy_{number}", "description": PROSE[:100], "parameters": {}}
    tools = [*workloads.TOOLS, {"type": "function", "function": own_tool}]
    return json.dumps({"id": number, "messages": messages, "tools": tools}).encode()
