"""Whole completions, with their arguments built as Python objects."""

import json
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

import jiter

import formats
from bench import peers
from bench.harness import Table, Target, race, versioned
from bench.workloads import TOOLS, Workload, standard, unusual

CORE = ("json", "antml", "harmony")
JITER = f"{versioned('jiter')}, the arguments alone"
HEADLINE = "Whole completions: the fastest peer"
METHOD = (
    "One call, with a prepared `Toolset`. A dash is a peer that returned wrong calls. "
    "deepseek-recipe reads DSML, and stands as a peer of `antml`, which has the same shape."
)


def run() -> Iterator[Table]:
    workloads = standard()
    columns = {name: measure(workload) for name, workload in workloads.items()}
    ratios = [ratio(column, name) for column in columns.values() for name in CORE]
    long = [columns[size] for size in ("32 KB", "320 KB")]
    overhead = max(each[f"`{name}`"] / each[JITER] for each in long for name in CORE)
    targets = [
        Target("Fastest correct peer ÷ ours, in the worst cell", min(ratios), at_least=3),
        Target("The same, geometric mean", geometric_mean(ratios), at_least=8, headline=HEADLINE),
        Target("Ours ÷ jiter from 32 KB up, in the worst cell", overhead, at_most=2.5),
    ]
    yield table("Whole completions, µs", columns, targets)

    columns = {name: measure(workload) for name, workload in unusual().items()}
    worst = min(ratio(column, name) for column in columns.values() for name in CORE)
    targets = [Target("Fastest correct peer ÷ ours, in the worst cell", worst, at_least=2)]
    yield table("Whole completions of unusual input, µs", columns, targets)
    yield plain_tool_lists()


def measure(workload: Workload) -> dict[str, float]:
    sides = {}
    for name in CORE:
        codec = formats.get(name)
        text = workload.spelled(codec)
        sides[f"`{name}`"] = ours = peers.our_whole(codec, text)
        assert ours.calls == workload.expected
        sides[f"{versioned('transformers')}, `{name}`"] = peers.transformers_whole(name, text)
        sides[f"{versioned('agent-tool-parser')}, `{name}`"] = peers.agent_tool_parser_whole(text)
    dsml = workload.spelled(formats.get("deepseek-v4"))
    sides[f"{versioned('deepseek-recipe')}, `antml`"] = peers.recipe_whole(dsml)

    runs = {name: side.run for name, side in sides.items() if side.calls == workload.expected}
    arguments = json.dumps([call.arguments for call in workload.calls], ensure_ascii=False)
    runs[JITER] = partial(jiter.from_json, arguments.encode())
    return {name: seconds * 1e6 for name, seconds in race(runs).items()}


def ratio(column: dict[str, float], name: str) -> float:
    rivals = [figure for side, figure in column.items() if side.endswith(f", `{name}`")]
    return min(rivals) / column[f"`{name}`"]


def table(title: str, columns: dict[str, dict[str, float]], targets: list[Target]) -> Table:
    sides = dict.fromkeys(side for column in columns.values() for side in column)
    rows = {side: [column.get(side) for column in columns.values()] for side in sides}
    return Table(title, METHOD, list(columns), rows, targets)


def plain_tool_lists() -> Table:
    others = [
        {**TOOLS[0], "function": {**TOOLS[0]["function"], "name": f"t{n}"}} for n in range(997)
    ]
    offers = {
        "`Toolset`": formats.Toolset(others + TOOLS),
        "3 dictionaries": TOOLS,
        "1,000 dictionaries": others + TOOLS,
    }
    rows = {}
    for name in CORE:
        codec = formats.get(name)
        text = standard()["small"].spelled(codec)
        seconds = race(
            {label: partial(codec.parse, text, tools) for label, tools in offers.items()}
        )
        rows[f"`{name}`"] = [figure * 1e6 for figure in seconds.values()]
    method = "The small workload. A plain list is passed anew with each call, the called tool last."
    return Table("Whole completions by how tools are passed, µs", method, list(offers), rows)
