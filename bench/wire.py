"""From tokens to server-sent bytes, and the memory of many open streams."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from statistics import geometric_mean

import deepseek_recipe as recipe
import psutil
from pydantic import TypeAdapter

import formats
from bench.harness import Table, Target, race, versioned
from bench.workloads import TOOLS, Workload, pieces, standard
from formats import wire

CODEC = formats.get("deepseek-v4")
TOOLSET = formats.Toolset(TOOLS)
RECIPE = versioned("deepseek-recipe")
GENERATORS = {
    "openai-chat": recipe.ChatCompletionRequest.chunk_generator,
    "openai-responses": recipe.ResponsesRequest.chunk_generator,
    "anthropic": recipe.MessagesRequest.chunk_generator,
}
STREAMS = 10_000

# It passes each token's output to `send`.
Side = Callable[[Callable[..., object]], None]


def run() -> Iterator[Table]:
    yield to_bytes()
    yield folding()
    yield open_streams()


def ours(protocol: str, text: str) -> Side:
    tokens, prompt = pieces(text), "<think>" if "</think>" in text else ""

    def side(send: Callable[[bytes], object]) -> None:
        parser = CODEC.parser(TOOLSET, prompt)
        writer = wire.writer(protocol, "model", stream_arguments=True)
        for token in tokens:
            send(writer.write(parser.feed(token)))
        send(writer.write(parser.finish()) + writer.finish())

    return side


def theirs(protocol: str, text: str) -> Side:
    body = {"model": "DeepSeek-V4-Pro", "messages": [{"role": "user", "content": "Go."}]}
    options = recipe.ConversionOptions(default_thinking_mode="</think>" in text)
    request = recipe.ChatCompletionRequest({**body, "tools": TOOLS}).convert(options)
    tokens, parsing, as_chunk = pieces(text), request.parsing_options, recipe.InferenceChunk.text

    def side(send: Callable[[str], object]) -> None:
        processor = recipe.StreamProcessor(GENERATORS[protocol](request, "id", "model"), parsing)
        for token in tokens:
            for event in processor.push(as_chunk(token, 1)):
                send(event.to_json())
        for event in processor.finish():
            send(event.to_json())

    return side


def per_token(protocol: str, workload: Workload) -> dict[str, float]:
    text = workload.spelled(CODEC)
    sides = {"ours": ours(protocol, text), RECIPE: theirs(protocol, text)}
    for name, side in sides.items():
        sent: list[bytes | str] = []
        side(sent.append)
        events = [json.loads(each) if isinstance(each, str) else each for each in sent]
        calls = wire.fold(protocol, events).tool_calls
        assert [(call.name, call.arguments) for call in calls] == workload.expected, name
    seconds = race({name: lambda side=side: side(len) for name, side in sides.items()})
    return {name: each / len(pieces(text)) * 1e9 for name, each in seconds.items()}


def compared(
    measure: Callable[[str, Workload], dict[str, float]],
    workloads: dict[str, Workload],
    at_least: float,
) -> tuple[dict[str, list[float]], list[Target]]:
    rows, targets = {}, []
    for protocol in GENERATORS:
        columns = [measure(protocol, workload) for workload in workloads.values()]
        for name in columns[0]:
            rows[f"`{protocol}`, {name}"] = [column[name] for column in columns]
        _, peer = columns[0]
        ratio = geometric_mean(column[peer] / column["ours"] for column in columns)
        targets.append(Target(f"{peer} ÷ ours, `{protocol}`, geometric mean", ratio, at_least))
    return rows, targets


def to_bytes() -> Table:
    workloads = standard()
    rows, targets = compared(per_token, workloads, at_least=3)
    targets[0] = replace(targets[0], headline="Tokens to server-sent bytes: deepseek-recipe")
    method = (
        "A parser and a writer are made, fed pieces of four characters and finished, with "
        "arguments streaming. Ours gives framed bytes; deepseek-recipe stops at `to_json`."
    )
    return Table("From a token to server-sent bytes, ns", method, list(workloads), rows, targets)


def per_event(protocol: str, workload: Workload) -> dict[str, float]:
    # Imported here, to keep the clients out of the processes that measure memory.
    from bench.accumulators import OFFICIAL

    package, kind, official = OFFICIAL[protocol]
    sent: list[bytes] = []
    ours(protocol, workload.spelled(CODEC))(sent.append)
    events = TypeAdapter(list[kind]).validate_python(wire.objects(b"".join(sent)))
    sides = {
        "ours": lambda: wire.fold(protocol, events).tool_calls[0].arguments,
        versioned(package): lambda: official(events),
    }
    for name, side in sides.items():
        assert side() == workload.calls[0].arguments, name
    return {name: seconds / len(events) * 1e9 for name, seconds in race(sides).items()}


def folding() -> Table:
    workloads = {name: standard()[name] for name in ("small", "turn", "32 KB")}
    rows, targets = compared(per_event, workloads, at_least=2)
    method = (
        "A stream's events, as the official client's objects, are folded into a message by "
        "`wire.fold` and by that client's accumulator, which also keeps a snapshot up to date."
    )
    return Table("Folding a stream, ns per event", method, list(workloads), rows, targets)


def bytes_per_stream(protocol: str, name: str) -> float:
    """Runs in a new process, which has no freed memory to use again."""
    codec = formats.get(name)
    tokens = pieces(standard()["turn"].spelled(codec))[:-20]

    def opened(count: int) -> object:
        parsers = [codec.parser(TOOLSET, "") for _ in range(count)]
        writers = [wire.writer(protocol, "model", stream_arguments=True) for _ in range(count)]
        for token in tokens:
            for parser, writer in zip(parsers, writers, strict=True):
                writer.write(parser.feed(token))
        return parsers, writers

    # The first stream pays for what all of them share, such as imports.
    streams = [opened(1)]
    before = psutil.Process().memory_info().rss
    streams.append(opened(STREAMS))
    growth = psutil.Process().memory_info().rss - before
    return growth / STREAMS - len("".join(tokens).encode())


def open_streams() -> Table:
    names, rows = ("json", "antml"), {}
    for protocol in GENERATORS:
        rows[f"`{protocol}`"] = [_in_new_process(protocol, name) for name in names]
    method = (
        f"{STREAMS:,} parsers, each with a writer, are fed the turn workload in turn, up to the "
        "middle of its call. The growth of resident memory is shared out, less the text fed. "
        "The Responses protocol sends all text again at the end, so its figure includes the "
        "writer's own copy of those 2 KB."
    )
    targets = [
        Target(f"Bytes per stream beyond its text, {protocol}, at worst", max(row), at_most=4096)
        for protocol, row in rows.items()
    ]
    return Table("Open streams, bytes each", method, [f"`{name}`" for name in names], rows, targets)


def _in_new_process(protocol: str, name: str) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(bytes_per_stream, protocol, name).result()
