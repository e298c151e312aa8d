"""`formats parse`."""

import os
import stat
from collections.abc import Iterable, Iterator
from io import BufferedReader
from typing import Any

import click
import msgspec

from formats.cli.options import (
    check_outputs,
    codec_options,
    output_option,
    prompt_option,
    standard_input,
    tools_option,
)
from formats.cli.terminal import escaped
from formats.codec import Codec
from formats.completion import Completion, Problem
from formats.conversation import ToolCall
from formats.datasets.files import open_input, read_text
from formats.datasets.records import BOM
from formats.datasets.writing import open_output, write_lines
from formats.events import ArgumentsDelta, CallEnd, CallStart, Event, ReasoningDelta, TextDelta
from formats.tools import Toolset

Json = dict[str, Any]


@click.command()
@click.argument(
    "path",
    metavar="[IN]",
    required=False,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@codec_options("--format", "-f", "--from")
@tools_option
@prompt_option
@click.option(
    "--finish-reason",
    type=click.Choice(["stop", "length"]),
    default="stop",
    help="Why the model ended: length if it ran out of tokens.",
)
@click.option(
    "--events/--completion",
    "--stream/--no-stream",
    default=None,
    help="Print events as they come (the default for a pipe), or one completion (for a file).",
)
@output_option("Write here, not to standard output.")
def command(
    path: str | None,
    codec: Codec,
    tools: Toolset | None,
    prompt: str | None,
    finish_reason: str,
    events: bool | None,
    output: str,
) -> None:
    """Parse a model's raw output into reasoning, text and calls.

    A file gives one JSON object. A pipe gives events as JSON Lines, each as soon as it is known.
    What the model got wrong is listed as a problem, and is no failure of this command.

    \b
    Examples:
      formats parse reply.txt --format json
      formats parse reply.txt --format antml --tools tools.json
      ./generate | formats parse --model openai/gpt-oss-20b
      ./generate | formats parse -f harmony --completion | jq .tool_calls
    """
    path = path or standard_input()
    check_outputs([path, prompt] if prompt else [path], output)
    parser = codec.parser(tools=tools, prompt=read_text(prompt) if prompt else None)

    def steps(chunks: Iterable[str | bytes]) -> Iterator[list[Event]]:
        yield from map(parser.feed, chunks)
        yield parser.finish(finish_reason)

    with open_input(path) as file, open_output(output) as out:
        is_live = not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        parsed = steps(_as_they_come(file) if is_live else [read_text(path)])
        if is_live if events is None else events:
            write_lines((_lines(map(_event, step)) for step in parsed), out)
        else:
            for _ in parsed:
                pass
            out.write(_lines([_completion(parser.completion)]))


def _lines(rows: Iterable[Json]) -> bytes:
    return escaped(msgspec.json.Encoder().encode_lines(rows))


def _as_they_come(pipe: BufferedReader) -> Iterator[bytes]:
    yield pipe.read1().removeprefix(BOM)
    yield from iter(pipe.read1, b"")


def _completion(completion: Completion) -> Json:
    return {
        "reasoning": completion.reasoning,
        "content": completion.content,
        "tool_calls": [_call(call) for call in completion.tool_calls],
        "problems": [_problem(problem) for problem in completion.problems],
    }


def _event(event: Event) -> Json:
    match event:
        case TextDelta(text):
            return {"type": "text_delta", "text": text}
        case ReasoningDelta(text):
            return {"type": "reasoning_delta", "text": text}
        case CallStart(index, call_id, name):
            return {"type": "call_start", "index": index, "id": call_id, "name": name}
        case ArgumentsDelta(index, text):
            return {"type": "arguments_delta", "index": index, "text": text}
        case CallEnd(index, call):
            return {"type": "call_end", "index": index, "call": _call(call)}
        case Problem():
            return {"type": "problem", **_problem(event)}


def _call(call: ToolCall) -> Json:
    return {"id": call.id, "name": call.name, "arguments": call.arguments}


def _problem(problem: Problem) -> Json:
    candidate = problem.candidate and _call(problem.candidate)
    return msgspec.structs.asdict(problem) | {"candidate": candidate}
