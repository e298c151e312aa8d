"""From tokens to server-sent bytes, and the memory of many open streams."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import geometric_mean

import deepseek_recipe as recipe
import psutil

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


def to_bytes() -> Table:
    workloads, rows, targets = standard(), {}, []
    for protocol in GENERATORS:
        columns = [per_token(protocol, workload) for workload in workloads.values()]
        for name in columns[0]:
            rows[f"`{protocol}`, {name}"] = [column[name] for column in columns]
        ratio = geometric_mean(column[RECIPE] / column["ours"] for column in columns)
        claim = f"deepseek-recipe ÷ ours, `{protocol}`, geometric mean"
        targets.append(Target(claim, ratio, at_least=3))
    method = (
        "A parser and a writer are made, fed pieces of four characters and finished, with "
        "arguments streaming. Ours gives framed bytes; deepseek-recipe stops at `to_json`."
    )
    return Table("From a token to server-sent bytes, ns", method, list(workloads), rows, targets)


def bytes_per_stream(protocol: str, name: str) -> float:
    """Runs in a new process, which has no freed memory to use again."""
    codec = formats.get(name)
    tokens = pieces(standard()["turn"].spelled(codec))[:-20]
    before = psutil.Process().memory_info().rss
    streams = [
        (codec.parser(TOOLSET, ""), wire.writer(protocol, "model", stream_arguments=True))
        for _ in range(STREAMS)
    ]
    for token in tokens:
        for parser, writer in streams:
            writer.write(parser.feed(token))
    growth = psutil.Process().memory_info().rss - before
    return growth / STREAMS - len("".join(tokens).encode())


def open_streams() -> Table:
    names, rows = ("json", "antml"), {}
    for protocol in GENERATORS:
        rows[f"`{protocol}`"] = [_in_new_process(protocol, name) for name in names]
    worst = max(max(row) for row in rows.values())
    method = (
        f"{STREAMS:,} parsers, each with a writer, are fed the turn workload in turn, up to the "
        "middle of its call. The growth of resident memory is shared out, less the text fed."
    )
    target = Target("Bytes per stream beyond its text, at worst", worst, at_most=4096)
    return Table(
        "Open streams, bytes each", method, [f"`{name}`" for name in names], rows, [target]
    )


def _in_new_process(protocol: str, name: str) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(bytes_per_stream, protocol, name).result()
