"""Whether the parser's time and memory grow no faster than its input, also on hostile text."""

import os
from collections.abc import Callable, Iterator
from functools import partial

import psutil

import formats
from bench.harness import Table, Target, race
from bench.workloads import pieces, source_file
from tests.engine.spelling import HARMONY, SPELLINGS, Spelling

SHORT, LONG = 20_000, 200_000
PARSES = 1_000_000

# Gives a text of about that many characters.
Builder = Callable[[Spelling, int], str]


def repeated(unit: str, length: int) -> str:
    return unit * (length // len(unit))


def before(spelling: Spelling, place: str) -> str:
    """A call up to its name, its string or its other value."""
    text = spelling.block(spelling.one("BODY", "SIZE", "NAME"))
    return text[: text.index(place)]


def opener(spelling: Spelling) -> str:
    return before(spelling, "NAME")


def closer(spelling: Spelling) -> str:
    return spelling.value_closer or spelling.block()[-12:]


def thinking(spelling: Spelling) -> str:
    return spelling.think[0] if spelling.think else ""


def stray_backticks(spelling: Spelling, length: int) -> str:
    """On one line, so that each run looks for a closer of its own length."""
    call = spelling.block().replace("\n", "").replace("`", "")
    runs = range(1, int((2 * length + len(call) ** 2) ** 0.5) - len(call))
    return "".join(f"a {'`' * run}{call}" for run in runs)


INPUTS: dict[str, Builder] = {
    "a source file": lambda s, n: s.block(s.one(source_file(n))),
    "small calls": lambda s, n: s.block(*[s.one()] * (n // len(s.one()))),
    "many numbers": lambda s, n: s.block(s.one(size=f"[{repeated('1.5, ', n)}1]")),
    "near-markers": lambda s, n: repeated(opener(s)[:8] + "x", n),
    "openers": lambda s, n: repeated(opener(s), n),
    "mentions": lambda s, n: repeated(f"the {opener(s)} a ", n),
    "calls that never close": lambda s, n: repeated(before(s, "SIZE"), n),
    "broken calls": lambda s, n: repeated(s.block(s.one(size="[,]")), n),
    "closers with no structure": lambda s, n: before(s, "BODY") + repeated(closer(s) + "x", n),
    "whitespace after a closer": lambda s, n: before(s, "BODY") + closer(s) + " " * n,
    "whitespace after an opener": lambda s, n: opener(s) + " " * n,
    "whitespace before a value": lambda s, n: before(s, "SIZE") + "\n" * n,
    "whitespace after a call": lambda s, n: s.block() + " " * n,
    "a name that never ends": lambda s, n: opener(s) + "a" * n,
    "a number that never ends": lambda s, n: before(s, "SIZE") + "1" * n,
    "a fence that never closes": lambda s, n: "```\n" + repeated(s.block().replace("`", ""), n),
    "reasoning that never closes": lambda s, n: thinking(s) + repeated(s.block() + "a", n),
    "stray backticks": stray_backticks,
    "stop tokens": lambda s, n: repeated(f"a {s.codec.stop[0]} ", n),
}


def run() -> Iterator[Table]:
    rows = {name: worst_growth(build) for name, build in INPUTS.items()}
    worst = max(growth for row in rows.values() for growth in row[:2])
    yield Table(
        "Parsing ten times the input",
        f"From {SHORT:,} characters to {LONG:,}, in the worst of {len(SPELLINGS) + 1} families.",
        ["Whole, × the time", "Streamed, × the time", "Streamed, ns per character"],
        rows,
        [Target("Growth in the worst cell", worst, at_most=12)],
    )
    yield memory()


def worst_growth(build: Builder) -> list[float]:
    return [
        max(column)
        for column in zip(*map(partial(growth, build), [*SPELLINGS, HARMONY]), strict=True)
    ]


def growth(build: Builder, spelling: Spelling) -> tuple[float, float, float]:
    codec, tools = spelling.codec, formats.Toolset(spelling.options["tools"])

    def stream(tokens: list[str]) -> None:
        parser = codec.parser(tools, "")
        for token in tokens:
            parser.feed(token)
        parser.finish()

    short, long = build(spelling, SHORT), build(spelling, LONG)
    sides = {
        "whole": partial(codec.parse, short, tools, ""),
        "whole, long": partial(codec.parse, long, tools, ""),
        "streamed": partial(stream, pieces(short)),
        "streamed, long": partial(stream, pieces(long)),
    }
    seconds = race(sides, batch_seconds=0.001)
    scale = 10 * len(short) / len(long)
    whole, streamed = (
        seconds[f"{way}, long"] / seconds[way] * scale for way in ("whole", "streamed")
    )
    return whole, streamed, seconds["streamed, long"] / len(long) * 1e9


def resident_megabytes() -> float:
    return float(psutil.Process(os.getpid()).memory_info().rss / 1e6)


def memory() -> Table:
    spelling = SPELLINGS[1]
    codec, options = spelling.codec, spelling.options
    text = f"Hm.{spelling.block(spelling.one(), spelling.one(size='[,]'))}"
    figures = []
    for _ in range(4):
        for _ in range(PARSES // 8):
            codec.parse(text, **options)
            parser = codec.parser(**options)
            parser.feed(text)
            parser.finish()
        figures.append(resident_megabytes())
    return Table(
        "Resident memory over a million parses, MB",
        "Text, a call and a `Problem`, whole and streamed in turn, with tools as dictionaries.",
        [f"{PARSES // 4 * quarter:,}" for quarter in range(1, 5)],
        {"`antml`": figures},
        [Target("Growth after the first quarter, MB", figures[-1] - figures[0], at_most=1)],
    )
