"""The engine beside the Rust crates, with no Python in the loop. The crate is in `native/`."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import formats
from bench.harness import Table, Target
from bench.workloads import TOOLS, Workload, pieces, standard
from formats.tables import compile_tables
from formats.tokens import write_o200k_base

CRATE = Path(__file__).parent / "native"

# Our name for a format, then that of dynamo-parsers and of tool-parser.
SHARED = [
    ("json", "hermes", "qwen"),
    ("harmony", "harmony", None),
    ("qwen3-xml", "qwen3_coder", "qwen_xml"),
    ("deepseek-v3.1", "deepseek_v3_1", "deepseek31"),
    ("deepseek-v4", "deepseek_v4", "deepseek_v4"),
    ("glm-4.7", "glm47", "glm47_moe"),
    ("kimi-k2", "kimi_k2", "kimik2"),
    ("kimi-k3", "kimi_k3", "kimi_k3"),
    ("llama-3", "llama3_json", "llama"),
    ("llama-4", "pythonic", "pythonic"),
    ("mistral-v3", "mistral", "mistral"),
    ("gemma-4", "gemma4", "gemma4"),
    ("minimax-m2", "minimax_m2", "minimax_m2"),
]
PEERS = "dynamo-parsers 11.0.1, tool-parser 1.10.0 and openai-harmony 0.0.8"
METHOD = (
    f"The fastest of {PEERS} that returns the right calls, divided by ours; a dash where none "
    "does. Every side gives the arguments as JSON text. The first two take reasoning for text."
)
WAYS = {
    "whole": "In Rust, whole completions: times as fast as the fastest crate",
    "streamed": "In Rust, streaming: times as fast as the fastest crate",
}


def run() -> Iterator[Table]:
    # Streaming, most of the peers read all the text again at each piece.
    workloads = {name: each for name, each in standard().items() if name != "320 KB"}
    cases = [case(workload, *names) for names in SHARED for workload in workloads.values()]
    lines = iter(measure(cases))
    results = {names[0]: [json.loads(next(lines)) for _ in workloads] for names in SHARED}
    for way, title in WAYS.items():
        rows = {f"`{name}`": [ratio(each[way]) for each in row] for name, row in results.items()}
        if way == "streamed":
            rows["`harmony`, from token ids"] = [ratio(each["ids"]) for each in results["harmony"]]
        worst = min(figure for row in rows.values() for figure in row if figure)
        yield Table(title, METHOD, list(workloads), rows, [Target("The worst cell", worst, 2)])


def case(workload: Workload, name: str, dynamo: str, tool_parser: str | None) -> dict[str, object]:
    codec = formats.get(name)
    text = workload.spelled(codec)
    if name == "harmony":
        text += "<|call|>"
    other = {"tool-parser": tool_parser} if tool_parser else {"openai-harmony": name}
    return {
        "tables": compile_tables(codec.format.reply),
        "tools": TOOLS,
        "peers": {"dynamo-parsers": dynamo, **other},
        "text": text,
        "pieces": pieces(text),
        "expected": workload.expected,
    }


def measure(cases: list[dict[str, object]]) -> list[str]:
    with TemporaryDirectory() as folder:
        write_o200k_base(folder)
        return subprocess.check_output(
            ["cargo", "run", "--quiet", "--release", "--locked"],
            cwd=CRATE,
            env={**os.environ, "TIKTOKEN_ENCODINGS_BASE": folder},
            input=json.dumps(cases),
            text=True,
        ).splitlines()


def ratio(seconds: dict[str, float]) -> float | None:
    rivals = [figure for side, figure in seconds.items() if side != "ours"]
    return min(rivals) / seconds["ours"] if rivals else None
