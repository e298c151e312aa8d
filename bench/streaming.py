"""Streaming from Python, with events built."""

from collections.abc import Iterable, Iterator, Mapping
from statistics import geometric_mean

import formats
from bench import peers
from bench.harness import Table, Target, race, versioned
from bench.workloads import Workload, source_file, standard, unusual, write

CORE = ("json", "antml", "harmony")
DSML = "deepseek-v4"
RECIPE, TRANSFORMERS, HARMONY = map(
    versioned, ("deepseek-recipe", "transformers", "openai-harmony")
)
KEPT = "`json`, with every event kept in a list"
METHOD = (
    "One parser is made, fed pieces of four characters and finished, with every event built. "
    f"deepseek-recipe reads the very same text as `{DSML}`."
)


def run() -> Iterator[Table]:
    yield beside_peers()
    yield on_unusual_input()
    yield by_family()


def per_token(workload: Workload, sides: Mapping[str, peers.Side]) -> dict[str, float]:
    for name, side in sides.items():
        assert side.calls == workload.expected, name
    seconds = race({name: side.run for name, side in sides.items()})
    return {name: seconds[name] / side.tokens * 1e9 for name, side in sides.items()}


def ours(
    workload: Workload, names: Iterable[str], prompt: str | None = None
) -> dict[str, peers.Side]:
    codecs = {f"`{name}`": formats.get(name) for name in names}
    return {
        label: peers.our_stream(codec, workload.spelled(codec), prompt)
        for label, codec in codecs.items()
    }


def with_recipe(workload: Workload) -> dict[str, peers.Side]:
    text = workload.spelled(formats.get(DSML))
    return ours(workload, (*CORE, DSML)) | {RECIPE: peers.recipe_stream(text)}


def as_rows(columns: list[dict[str, float]]) -> dict[str, list[float]]:
    return {name: [column[name] for column in columns] for name in columns[0]}


def worst_ratio(columns: list[dict[str, float]]) -> float:
    return min(each[RECIPE] / each[f"`{name}`"] for each in columns for name in (*CORE, DSML))


def beside_peers() -> Table:
    workloads, columns = standard(), []
    for workload in workloads.values():
        texts = {name: workload.spelled(formats.get(name)) for name in CORE}
        sides = {KEPT: peers.our_kept_stream(formats.get("json"), texts["json"])}
        sides |= with_recipe(workload)
        sides[f"{HARMONY}, `harmony`"] = peers.harmony_stream(texts["harmony"])
        for name, text in texts.items():
            sides[f"{TRANSFORMERS}, `{name}`"] = peers.transformers_stream(name, text)
        columns.append(per_token(workload, sides))

    claim, headline = "deepseek-recipe ÷ ours, in the worst cell", "Streaming: deepseek-recipe"
    targets = [Target(claim, worst_ratio(columns), at_least=4, headline=headline)]
    for name in CORE:
        rivals = [side for side in columns[0] if side.endswith(f", `{name}`")]
        ratios = [min(each[side] for side in rivals) / each[f"`{name}`"] for each in columns]
        claim = f"Fastest peer for `{name}` ÷ ours, geometric mean"
        targets.append(Target(claim, geometric_mean(ratios), at_least=10))
    targets.append(Target("Ours at 3.2 MB ÷ ours at 32 KB, worst format", growth(), at_most=1.2))
    return Table("Streaming, ns per token", METHOD, list(workloads), as_rows(columns), targets)


def growth() -> float:
    short, long = (write(source_file(length)) for length in (32_000, 3_200_000))
    before, after = (per_token(workload, ours(workload, CORE)) for workload in (short, long))
    return max(after[name] / before[name] for name in before)


def on_unusual_input() -> Table:
    workloads = unusual()
    columns = [per_token(workload, with_recipe(workload)) for workload in workloads.values()]
    targets = [
        Target("deepseek-recipe ÷ ours, in the worst cell", worst_ratio(columns), at_least=4)
    ]
    title = "Streaming unusual input, ns per token"
    return Table(title, METHOD, list(workloads), as_rows(columns), targets)


def by_family() -> Table:
    workloads = standard()
    replies = {}
    for name in formats.names():
        replies.setdefault(formats.get(name).format.reply, name)
    columns = [per_token(each, ours(each, replies.values(), "")) for each in workloads.values()]
    slowest = max(max(column.values()) / column["`json`"] for column in columns)
    targets = [Target("Slowest format ÷ `json`, in the worst cell", slowest, at_most=1.5)]
    title = "Streaming by format, ns per token"
    return Table(
        title,
        "As above, with a `prompt`. Formats whose replies are alike stand once.",
        list(workloads),
        as_rows(columns),
        targets,
    )
