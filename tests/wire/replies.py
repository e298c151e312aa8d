"""Parser events made by hand, and what each protocol's stream says of them."""

import json

import pytest

from formats import (
    ArgumentsDelta,
    CallEnd,
    CallStart,
    Problem,
    ReasoningDelta,
    TextDelta,
    ToolCall,
    wire,
)

PROTOCOLS = ["openai-chat", "openai-responses", "anthropic"]
every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
both_modes = pytest.mark.parametrize("live", [False, True], ids=["held", "live"])

USAGE = wire.Usage(input_tokens=30, output_tokens=12, cached_tokens=10, reasoning_tokens=4)
AWKWARD = 'data: [DONE]\n\nevent: error\r\r"\\ 100%s %d \u2028 格🌊\0'


def call(index, arguments, id=None, name="save"):
    id, raw = id or f"call_{index}", json.dumps(arguments, ensure_ascii=False)
    return [
        CallStart(index, id, name),
        *[ArgumentsDelta(index, raw[at : at + 5]) for at in range(0, len(raw), 5)],
        CallEnd(index, ToolCall(name, arguments, id, raw)),
    ]


def withdrawn(index, *pieces, candidate=None):
    return [
        CallStart(index, f"call_{index}", "save"),
        *[ArgumentsDelta(index, piece) for piece in pieces],
        Problem("unreadable", "no good", 0, "<raw>", candidate),
    ]


TURN = [
    ReasoningDelta("Two "),
    ReasoningDelta(AWKWARD),
    TextDelta("On "),
    TextDelta(AWKWARD),
    *call(0, {"body": AWKWARD}),
    *call(1, {}, name="100%s"),
]


def written(protocol, events, finish_reason="stop", usage=None, live=False, **options):
    writer = wire.writer(protocol, model="m", stream_arguments=live, **options)
    frames = [writer.write([event]) for event in events]
    return b"".join(frames) + writer.finish(finish_reason, usage)


def folded(protocol, stream):
    """The completion, and the reader that holds the finish reason and usage."""
    reader = wire.reader(protocol)
    reader.feed(stream)
    return reader.finish(), reader


def calls_of(completion):
    return [(call.name, call.arguments) for call in completion.tool_calls]
