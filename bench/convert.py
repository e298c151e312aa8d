"""Converting a request from one API's shape to another's, beside llm-rosetta."""

import json
from collections.abc import Iterator
from itertools import cycle, permutations
from statistics import geometric_mean
from typing import Any

import llm_rosetta

import formats
from bench.harness import Table, Target, race, versioned

PEER = versioned("llm-rosetta")
HEADLINE = "Converting requests: llm-rosetta"
# Each shape's name here, and in llm-rosetta.
SHAPES = {
    "openai-chat": "openai_chat",
    "openai-responses": "openai_responses",
    "anthropic": "anthropic",
}
# The rounds of a question, a call, its result and an answer; the tools; and how many requests,
# each with tools of its own, take turns.
WORKLOADS = {
    "4 messages, 1 tool": (1, 1, 1),
    "20 messages, 10 tools": (5, 10, 1),
    "200 messages, 10 tools": (50, 10, 1),
    "20 messages, 10 new tools": (5, 10, 300),
}
Json = dict[str, Any]


def run() -> Iterator[Table]:
    rows: dict[str, list[float | None]] = {}
    ratios = []
    for source, target in permutations(SHAPES, 2):
        for workload in WORKLOADS.values():
            seconds = time_both(source, target, *workload)
            ratios.append(seconds[PEER] / seconds["formats"])
            for name, figure in seconds.items():
                rows.setdefault(f"{source} to {target}: {name}", []).append(figure * 1e6)
    yield Table(
        "Converting a request, µs",
        "From a dictionary to a dictionary, with both shapes named. Both sides remember tools that "
        "they have converted, so the last column never repeats one that could be remembered.",
        list(WORKLOADS),
        rows,
        [
            Target("llm-rosetta ÷ ours, in the worst cell", min(ratios), at_least=3),
            Target("The same, geometric mean", geometric_mean(ratios), 3, headline=HEADLINE),
        ],
    )


def time_both(source: str, target: str, rounds: int, tools: int, variants: int) -> dict[str, float]:
    requests = [request(rounds, range(n * tools, (n + 1) * tools)) for n in range(variants)]
    records = [formats.dump(formats.load(each), source) for each in requests]
    ours, theirs = cycle(records), cycle(records)
    sides = {
        "formats": lambda: formats.dump(formats.load(next(ours), source), target),
        PEER: lambda: llm_rosetta.convert(next(theirs), SHAPES[target], SHAPES[source]),
    }
    for side in sides.values():
        assert calls_and_results(side()) == calls_and_results(records[0])
    return race(sides)


def calls_and_results(record: Json) -> list[object]:
    messages = formats.load(record).messages
    calls = [(call.name, call.arguments) for turn in messages for call in turn.tool_calls]
    return [*calls, *(result.text for turn in messages for result in turn.results)]


def request(rounds: int, tool_numbers: range) -> Json:
    messages: list[Json] = []
    for number in range(rounds):
        arguments = json.dumps({"path": f"src/module_{number}.py", "lines": [1, 80]})
        function = {
            "name": f"tool_{tool_numbers[number % len(tool_numbers)]}",
            "arguments": arguments,
        }
        call = {"id": f"call_{number}", "type": "function", "function": function}
        messages += [
            {"role": "user", "content": "What does this module do? " * 8},
            {"role": "assistant", "content": "I will read it.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": "x = f(x)\n" * 300},
            {"role": "assistant", "content": "It applies a function many times. " * 20},
        ]
    tools = [tool(number) for number in tool_numbers]
    return {"model": "m", "max_tokens": 1024, "messages": messages, "tools": tools}


def tool(number: int) -> Json:
    properties = {
        "path": {"type": "string", "description": f"File {number}, to read."},
        "lines": {"type": "array", "items": {"type": "integer"}, "description": "First and last."},
        "encoding": {"type": "string", "enum": ["utf-8", "latin-1"]},
    }
    parameters = {"type": "object", "properties": properties, "required": ["path"]}
    function = {"name": f"tool_{number}", "description": "Reads a file.", "parameters": parameters}
    return {"type": "function", "function": function}
