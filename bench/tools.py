"""Repairing and checking calls, and building sets of tools."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any

import json_repair
from jsonschema import Draft202012Validator

from bench.harness import Table, Target, race, versioned
from formats import ToolCall, Toolset
from formats.tools import as_toolset

MICROSECONDS = 1e6
HEADLINE = "Repairing arguments: json-repair"
TEXT = {"type": "string"}
EDIT = {
    "type": "object",
    "properties": {
        "path": {"type": "string", "description": "The file to change."},
        "mode": {"type": "string", "enum": ["exact", "fuzzy"]},
        "limit": {"type": "integer", "minimum": 1},
        "note": {"anyOf": [TEXT, {"type": "null"}]},
        "edits": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {"oldText": TEXT, "newText": TEXT},
                "required": ["oldText", "newText"],
            },
        },
    },
    "required": ["path", "edits"],
}
CODE = 'def greet(name):\n\treturn f"<b>Hello, {name}</b>"  # 你好\n'


def _arguments(edits: int, lines: int) -> dict[str, Any]:
    edit = {"oldText": "pass", "newText": (CODE * lines).strip()}
    return {
        "path": "src/app.py",
        "mode": "exact",
        "limit": 3,
        "note": None,
        "edits": [edit] * edits,
    }


WORKLOADS = {"small": _arguments(1, 1), "50 edits": _arguments(50, 2), "32 KB": _arguments(1, 520)}
# Only faults of syntax, since json-repair mends no others without a schema.
BREAKS: dict[str, Callable[[Any], str]] = {
    "trailing comma": lambda value: json.dumps(value, ensure_ascii=False)[:-1] + ",}",
    "raw line breaks": lambda value: json.dumps(value, ensure_ascii=False).replace("\\n", "\n"),
    "Python literal": repr,
}


def run() -> Iterator[Table]:
    tools = Toolset([_definition("edit")])
    yield _repairing(tools)
    yield _checking(tools)
    yield _building()


def _definition(name: str) -> dict[str, Any]:
    return {"type": "function", "function": {"name": name, "parameters": EDIT}}


def _repairing(tools: Toolset) -> Table:
    rows = {}
    for fault, spoil in BREAKS.items():
        for size, arguments in WORKLOADS.items():
            text = spoil(arguments)
            assert tools.repair("edit", text).arguments == arguments
            sides = {"ours": partial(tools.repair, "edit", text)}
            if json_repair.loads(text) == arguments:
                sides["peer"] = partial(json_repair.loads, text)
            times = race(sides)
            ours, peer = times["ours"], times.get("peer")
            rows[f"{fault}, {size}"] = [
                ours * MICROSECONDS,
                peer and peer * MICROSECONDS,
                peer and peer / ours,
            ]
    ratios = [ratio for _, _, ratio in rows.values() if ratio]
    return Table(
        "Repairing arguments, µs",
        "Broken text to an object. Ours also validates it against the schema; json-repair does "
        "not. A dash stands where its result is wrong.",
        ["formats", versioned("json-repair"), "ratio"],
        rows,
        [
            Target("json-repair ÷ ours, geometric mean", geometric_mean(ratios), 2, None, HEADLINE),
            Target("The same, in the worst cell", min(ratios), 2),
        ],
    )


def _checking(tools: Toolset) -> Table:
    plain, rows = Draft202012Validator(tools.enforced_schema("edit")), {}
    for size, arguments in WORKLOADS.items():
        call = ToolCall("edit", arguments)
        invalid = ToolCall("edit", {**arguments, "file_path": "a"})
        assert plain.is_valid(arguments) and not tools.check(call) and tools.feedback(invalid)
        sides = {
            "check": partial(tools.check, call),
            "plain": partial(plain.is_valid, arguments),
            "feedback": partial(tools.feedback, invalid),
        }
        rows[size] = [seconds * MICROSECONDS for seconds in race(sides).values()]
    return Table(
        "Checking a call, µs",
        "A valid call, beside a reused validator; and the feedback on one with an invented key.",
        ["check", versioned("jsonschema"), "feedback"],
        rows,
    )


def _building() -> Table:
    rows = {}
    for count in (10, 100, 1000):
        definitions = [_definition(f"edit_{number}") for number in range(count)]
        sides = {
            "Toolset": partial(Toolset, definitions),
            "wrap": partial(as_toolset, definitions),
            "lookup": partial(_signature, definitions, f"edit_{count // 2}"),
        }
        rows[f"{count:,} tools"] = [seconds * MICROSECONDS for seconds in race(sides).values()]
    return Table(
        "Building a set of tools, µs",
        "`Toolset` validates every schema. A plain list, as a server passes with each request, is "
        "read only for the tool that is called.",
        ["Toolset", "plain list", "plain list, one tool called"],
        rows,
    )


def _signature(definitions: list[dict[str, Any]], name: str) -> object:
    return as_toolset(definitions).signatures[name]
