"""Drives a parser piece by piece, holding it to the contract of its events."""

import json
import random

from formats import ArgumentsDelta, CallEnd, CallStart, Problem, ReasoningDelta, TextDelta, ToolCall


def outline(completion):
    """All of a completion but its generated ids. `repr` tells 1 from 1.0 and True."""

    def call(call):
        return call and (call.name, repr(call.arguments), call.raw, call.form)

    return (
        completion.reasoning,
        completion.content,
        [call(part) if isinstance(part, ToolCall) else part for part in completion.parts],
        [call(each) for each in completion.tool_calls],
        [
            (p.kind, p.message, p.offset, p.text, p.name, p.arguments, call(p.candidate))
            for p in completion.problems
        ],
    )


def calls_of(completion):
    return [(call.name, call.arguments) for call in completion.tool_calls]


def random_pieces(text, seed, longest=8):
    sizes, at = random.Random(seed), 0
    while at < len(text):
        size = sizes.randint(1, longest)
        yield text[at : at + size]
        at += size


def stream(codec, pieces, finish_reason="stop", **options):
    parser = codec.parser(**options)
    events = [event for piece in pieces for event in parser.feed(piece)]
    events += parser.finish(finish_reason)
    check_events(events, parser.completion)
    return parser.completion


def parse_every_way(codec, text, finish_reason="stop", **options):
    """The completion, once characters, bytes and random pieces have all given the same."""
    whole = codec.parse(text, finish_reason=finish_reason, **options)
    data = text.encode()
    for pieces in ([text], text, random_pieces(data, 0, 1), random_pieces(data, len(data))):
        assert outline(stream(codec, pieces, finish_reason, **options)) == outline(whole)
    for problem in whole.problems:
        assert text.startswith(problem.text, problem.offset)
    return whole


def check_events(events, completion):
    text, reasoning, calls, problems = [], [], [], []
    started, arguments, next_index = None, "", 0
    for position, event in enumerate(events):
        match event:
            case TextDelta(delta) | ReasoningDelta(delta):
                assert delta and started is None
                (text if isinstance(event, TextDelta) else reasoning).append(delta)
            case CallStart(index):
                assert started is None and index == next_index
                started, arguments, next_index = event, "", index + 1
            case ArgumentsDelta(index, delta):
                assert delta and index == started.index
                arguments += delta
                if delta.endswith("}") and _is_json(arguments):
                    assert isinstance(events[position + 1], CallEnd)
            case CallEnd(index, call):
                assert (index, call.id, call.name) == (started.index, started.id, started.name)
                assert repr(json.loads(arguments)) == repr(call.arguments)
                assert call.raw == (arguments if call.form == "json" else call.arguments["input"])
                started = None
                calls.append(call)
            case Problem():
                started = None
                problems.append(event)
    assert started is None
    assert ("".join(text), "".join(reasoning)) == (completion.content, completion.reasoning)
    assert (calls, problems) == (completion.tool_calls, completion.problems)


def _is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
