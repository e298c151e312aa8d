"""The `canitoolcall` suite through the writers, read by its own accumulator and checker."""

import json
from contextlib import suppress

import pytest
from canitoolcall.checks import case_status, run_checks
from canitoolcall.probe import _Accumulator, _parse_message
from canitoolcall.pytest_plugin import family_for
from canitoolcall.results import Observation, Status

import formats
from formats import wire
from formats.streams import parse_stream
from tests.engine.streaming import random_pieces
from tests.engine.test_conformance import CONTRADICTED
from tests.shared import shared_records
from tests.wire.replies import PROTOCOLS, calls_of, written


def test_the_suite_passes_through_the_writers(canitoolcall_fixture):
    fixture = canitoolcall_fixture
    codec, text = formats.for_model(fixture.reference_model), fixture.raw_output
    options = {"tools": list(fixture.tools), "prompt": fixture.generation_prompt}
    reason = "length" if "truncated" in fixture.tags else "stop"
    completion = codec.parse(text, finish_reason=reason, **options)
    whole = _parse_message(wire.writer("openai-chat", "m").response(completion, reason), 0)

    streams = {}
    for name, pieces in {"one": [text], "token": text, "rand:1:8": random_pieces(text, 1)}.items():
        events = list(parse_stream(codec.parser(**options), pieces, reason))
        accumulator = _Accumulator()
        for chunk in wire.objects(written("openai-chat", events, reason)):
            accumulator.add_chunk(chunk)
        response = accumulator.finish(0)
        assert (response.problems, response.finish_reason) == ((), whole.finish_reason)
        streams[name] = response.result

    rows = run_checks(fixture, family_for(fixture), Observation(whole.result, streams))
    expected = Status.SOFT_PASS if fixture.id == CONTRADICTED else Status.PASS
    assert case_status(rows) == expected, [row.detail for row in rows if row.status != Status.PASS]

    for protocol in PROTOCOLS:
        live = wire.fold(protocol, written(protocol, events, reason, live=True))
        assert (live.reasoning, calls_of(live)) == (completion.reasoning, calls_of(completion))
        assert live.content == (whole.result.content or "")


@pytest.mark.parametrize("live", [False, True])
def test_just_the_delivered_calls_are_json_to_a_client(live):
    for case in shared_records("cases/parse.jsonl"):
        parser = formats.get(case["format"]).parser(case["tools"])
        accumulator = _Accumulator()
        stream = written("openai-chat", list(parse_stream(parser, case["text"])), live=live)
        for chunk in wire.objects(stream):
            accumulator.add_chunk(chunk)
        valid = []
        for call in accumulator.finish(0).result.tool_calls:
            with suppress(ValueError):
                valid.append((call.name, json.loads(call.arguments_raw)))
        assert valid == calls_of(parser.completion), case["id"]
