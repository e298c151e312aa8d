"""The plugins beside the built-in parsers, inside vLLM and SGLang."""

import time
from collections.abc import Callable, Iterator
from statistics import geometric_mean
from typing import Any

import formats
from bench.harness import Table, Target, race, versioned
from bench.workloads import TOOLS, Workload, standard
from tests.servers.drivers import Sglang, Vllm, deltas, tokenizer

# The built-in parsers look for these in the vocabulary.
MARKERS = ("think", "tool_call", "minimax:tool_call")
BUDGET_SECONDS = 4
METHOD = (
    "The server's own managers make a reasoning parser and a tool parser, which are fed real "
    "tokens. Ours send each call when it is complete, and the built-ins may send it in pieces. "
    f"A parser that needs over {BUDGET_SECONDS} s is stopped there, and timed on the tokens so far."
)

Tokens = list[tuple[str, list[int]]]
# It yields the names of the calls that each token brings.
Side = Callable[[], Iterator[list[str]]]


def run() -> Iterator[Table]:
    tokenizer().add_tokens([f"<{slash}{name}>" for name in MARKERS for slash in ("", "/")])
    built_in = {"json": ("hermes", "qwen3"), "minimax-m2": ("minimax_m2", "minimax_m2")}
    yield table("vllm", in_vllm, built_in, at_least=2)
    built_in = {"json": ("qwen", "qwen3"), "minimax-m2": ("minimax-m2", "qwen3")}
    yield table("sglang", in_sglang, built_in, at_least=3)


def in_vllm(tool: str, reasoning: str, prompt: str, tokens: Tokens) -> Side:
    from vllm.tokenizers.hf import get_cached_tokenizer

    # As in the server. Without it, each built-in parser would copy the vocabulary.
    cached = get_cached_tokenizer(tokenizer())
    server = Vllm(tool, reasoning, TOOLS, prompt)
    request, steps = server.request, [*tokens, ("", server.last_ids)]

    def side() -> Iterator[list[str]]:
        parser = server.kind(cached, request.tools)
        for step in steps:
            delta = parser.parse_delta(*step, request, server.prompt, finished=step is steps[-1])
            yield [call.function.name for call in delta.tool_calls] if delta else []

    return side


def in_sglang(tool: str, reasoning: str, prompt: str, tokens: Tokens) -> Side:
    from sglang.srt.function_call.function_call_parser import FunctionCallParser
    from sglang.srt.parser.reasoning_parser import ReasoningParser

    tools, is_open = Sglang(tool, reasoning, TOOLS).request.tools, "</think>" not in prompt

    def side() -> Iterator[list[str]]:
        first = ReasoningParser(reasoning, force_reasoning=is_open, tool_call_parser_active=True)
        second = FunctionCallParser(tools, tool)
        for step in tokens:
            _, text = first.parse_stream_chunk(step[0])
            if is_last := step is tokens[-1]:
                text += first.parse_stream_end()[1]
            segments = second.parse_stream_segments(text, finished=is_last)
            yield [call.name for _, calls in segments for call in calls]

    return side


def per_token(side: Side, workload: Workload, tokens: int) -> float:
    start, names = time.process_time(), []
    for count, found in enumerate(side(), 1):
        names += filter(None, found)
        if count % 256 == 0 and (seconds := time.process_time() - start) > BUDGET_SECONDS:
            return seconds / count * 1e9
    assert names == [call.name for call in workload.calls]
    return race({"": lambda: sum(map(len, side()))})[""] / tokens * 1e9


def table(
    package: str, make: Callable[..., Any], built_in: dict[str, tuple[str, str]], at_least: float
) -> Table:
    workloads, rows, targets = standard(), {}, []
    for name, theirs in built_in.items():
        sides = {f"`formats-{name}`": (f"formats-{name}",) * 2, f"`{theirs[0]}`": theirs}
        for workload in workloads.values():
            text = workload.spelled(formats.get(name)).removeprefix("<think>\n")
            prompt = "<think>\n" if "</think>" in text else "<think>\n\n</think>\n\n"
            tokens = deltas(text, 1)
            for label, parsers in sides.items():
                side = make(*parsers, prompt, tokens)
                rows.setdefault(label, []).append(per_token(side, workload, len(tokens)))
        ours, built = (rows[label] for label in sides)
        ratio = geometric_mean(slow / fast for slow, fast in zip(built, ours, strict=True))
        targets.append(Target(f"`{theirs[0]}` ÷ ours, geometric mean", ratio, at_least=at_least))
    return Table(
        f"Inside {versioned(package)}, ns per token", METHOD, list(workloads), rows, targets
    )
