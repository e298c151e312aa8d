import json

import anthropic.types
import openai.types.chat
import openai.types.responses
import pytest
from pydantic import TypeAdapter

import formats
from formats import ArgumentsDelta, CallEnd, CallStart, ReasoningDelta, TextDelta, ToolCall, wire
from tests.wire.replies import (
    AWKWARD,
    TURN,
    USAGE,
    both_modes,
    call,
    calls_of,
    every_protocol,
    folded,
    withdrawn,
    written,
)

OFFICIAL = {
    "openai-chat": (openai.types.chat.ChatCompletionChunk, openai.types.chat.ChatCompletion),
    "openai-responses": (
        openai.types.responses.ResponseStreamEvent,
        openai.types.responses.Response,
    ),
    "anthropic": (anthropic.types.RawMessageStreamEvent, anthropic.types.Message),
}
FREEFORM = [
    CallStart(0, "call_0", "python"),
    ArgumentsDelta(0, '{"input": "print(1)"'),
    ArgumentsDelta(0, "}"),
    CallEnd(0, ToolCall("python", {"input": "print(1)"}, "call_0", "print(1)", "freeform")),
]
CALL = '<tool_call>\n{"name": "save", "arguments": {"a": 1}}\n</tool_call>'
BROKEN = '<tool_call>\n{"name": "save", "arguments": {"a": }}\n</tool_call>'


@every_protocol
@both_modes
@pytest.mark.parametrize("finish_reason", ["stop", "length", "content_filter"])
def test_every_event_is_valid_by_the_official_types(protocol, live, finish_reason):
    events = [*TURN, *withdrawn(2, '{"a'), *FREEFORM, TextDelta("End")]
    adapter = TypeAdapter(OFFICIAL[protocol][0])
    found = wire.objects(written(protocol, events, finish_reason, USAGE, live))
    assert len(found) > 8
    for event in found:
        adapter.validate_json(json.dumps(event), strict=True)


@every_protocol
@pytest.mark.parametrize("finish_reason", ["stop", "length"])
def test_a_whole_response_is_valid_and_loads_as_the_reply(protocol, finish_reason):
    completion = formats.get("json").parse(f"<think>Hm.</think>On it.\n{CALL}\n{CALL}")
    body = wire.writer(protocol, model="m").response(completion, finish_reason, USAGE)
    OFFICIAL[protocol][1].model_validate_json(json.dumps(body), strict=True)
    entries = body.get("output") or [body["choices"][0]["message"] if "choices" in body else body]
    (message,) = formats.load(entries, shape=protocol).messages
    assert (message.reasoning, message.text) == ("Hm.", "On it.")
    assert calls_of(message) == calls_of(completion)


@every_protocol
@both_modes
def test_a_turn_arrives_whole_and_its_text_stays_text(protocol, live):
    completion, reader = folded(protocol, written(protocol, TURN, usage=USAGE, live=live))
    assert (completion.reasoning, completion.content) == ("Two " + AWKWARD, "On " + AWKWARD)
    assert calls_of(completion) == [("save", {"body": AWKWARD}), ("100%s", {})]
    assert [call.id for call in completion.tool_calls] == ["call_0", "call_1"]
    assert (completion.problems, reader.finish_reason, reader.usage) == ([], "tool_calls", USAGE)


@every_protocol
@both_modes
def test_events_may_be_written_in_any_grouping(protocol, live):
    writer = wire.writer(protocol, model="m", stream_arguments=live)
    at_once = writer.write(iter(TURN)) + writer.write([]) + writer.finish()
    singly = written(protocol, TURN, live=live)
    assert len(at_once) == len(singly)
    assert calls_of(wire.fold(protocol, at_once)) == calls_of(wire.fold(protocol, singly))


@every_protocol
@both_modes
def test_prose_is_sent_at_once_and_a_call_when_its_mode_says(protocol, live):
    writer = wire.writer(protocol, model="m", stream_arguments=live)
    assert b"Hm" in writer.write([ReasoningDelta("Hm")])
    assert b"Hi" in writer.write([TextDelta("Hi")])
    *provisional, end = call(0, {"body": "some text"})
    assert [bool(writer.write([event])) for event in provisional] == [live] * len(provisional)
    assert live or b"some text" in writer.write([end])


@every_protocol
@both_modes
@pytest.mark.parametrize(
    ("events", "given", "expected"),
    [
        ([], "stop", "stop"),
        ([TextDelta("a")], "tool_calls", "stop"),
        (call(0, {}), "stop", "tool_calls"),
        (call(0, {}), "length", "length"),
        (call(0, {}), "abort", "length"),
        (call(0, {}), None, "length"),
        (call(0, {}), "content_filter", "content_filter"),
        (withdrawn(0, '{"a'), "stop", "stop"),
        (withdrawn(0, '{"a'), "length", "length"),
        (call(0, {"a": 1})[:2], "stop", "stop"),
    ],
)
def test_the_finish_reason_tells_what_was_delivered(protocol, live, events, given, expected):
    _, reader = folded(protocol, written(protocol, events, given, live=live))
    assert reader.finish_reason == expected


@every_protocol
def test_by_default_a_withdrawn_call_leaves_no_trace(protocol):
    writer = wire.writer(protocol, model="m")
    events = [*withdrawn(0, '{"secret'), *call(1, {"a": 1})]
    stream = writer.write(events) + writer.finish()
    assert b"secret" not in stream and b'index":1' not in stream
    assert calls_of(wire.fold(protocol, stream)) == [("save", {"a": 1})]
    assert writer.problems == [events[2]]


@every_protocol
@pytest.mark.parametrize("pieces", [(), ('{"a": 1',)])
def test_a_withdrawn_live_call_is_never_valid(protocol, pieces):
    stream = written(protocol, [*withdrawn(0, *pieces), *call(1, {"b": 2})], live=True)
    completion = wire.fold(protocol, stream)
    assert calls_of(completion) == [("save", {"b": 2})]
    assert [problem.text for problem in completion.problems] == ["".join(pieces) or "{"]
    assert stream.count(b"event: response.function_call_arguments.done") <= 1


@every_protocol
@both_modes
@pytest.mark.parametrize(
    ("events", "finish_reason", "content"),
    [
        (withdrawn(0), "stop", "<raw>"),
        ([ReasoningDelta("Hm"), *withdrawn(0)], "stop", "<raw>"),
        ([TextDelta("\n"), TextDelta(" "), *withdrawn(0)], "stop", "\n <raw>"),
        ([*withdrawn(0), *withdrawn(1)], "stop", "<raw>\n<raw>"),
        (withdrawn(0), "length", ""),
        ([TextDelta("\n"), TextDelta("Hi"), *withdrawn(0)], "stop", "\nHi"),
        ([*withdrawn(0), *call(1, {})], "stop", ""),
        (withdrawn(0, candidate=ToolCall("save", {})), "stop", ""),
    ],
)
def test_raw_text_is_the_last_resort(protocol, live, events, finish_reason, content):
    stream = written(protocol, events, finish_reason, live=live)
    assert wire.fold(protocol, stream).content == content


@every_protocol
@pytest.mark.parametrize(("finish_reason", "is_shown"), [("stop", True), ("length", False)])
def test_a_whole_response_has_the_same_last_resort(protocol, finish_reason, is_shown):
    completion, writer = formats.get("json").parse(BROKEN), wire.writer(protocol, model="m")
    body = json.dumps(writer.response(completion, finish_reason))
    assert (json.dumps(BROKEN) in body) == is_shown
    assert writer.problems == completion.problems != []


@every_protocol
@both_modes
def test_an_id_that_the_model_repeats_is_replaced(protocol, live):
    events = [*call(0, {}, id="same"), *call(1, {}, id="same")]
    first, second = wire.fold(protocol, written(protocol, events, live=live)).tool_calls
    assert first.id == "same" != second.id


@every_protocol
@both_modes
def test_a_freeform_call_keeps_its_text(protocol, live):
    completion = wire.fold(protocol, written(protocol, FREEFORM, live=live))
    assert calls_of(completion) == [("python", {"input": "print(1)"})]


@both_modes
def test_responses_repeats_the_request_and_calls_its_custom_tools_as_such(live):
    request = {"tools": [{"type": "custom", "name": "python"}], "tool_choice": "required"}
    stream = written("openai-responses", FREEFORM, live=live, request=request)
    response = wire.objects(stream)[-1]["response"]
    assert request.items() <= response.items()
    assert [(item["type"], item["input"]) for item in response["output"]] == [
        ("custom_tool_call", "print(1)")
    ]


@both_modes
def test_responses_numbers_its_events_and_items(live):
    events = wire.objects(written("openai-responses", TURN, live=live))
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    done = [event for event in events if event["type"] == "response.output_item.done"]
    assert [event["output_index"] for event in done] == [0, 1, 2, 3]
    assert [event["item"] for event in done] == events[-1]["response"]["output"]
    assert len({event["item"]["id"] for event in done}) == 4


@every_protocol
def test_a_failure_reaches_the_client(protocol):
    writer = wire.writer(protocol, model="m")
    completion = wire.fold(protocol, writer.write([TextDelta("Hi")]) + writer.fail("out of memory"))
    assert completion.content == "Hi"
    assert "out of memory" in completion.problems[0].message


@every_protocol
@pytest.mark.parametrize("end", ["finish", "fail"])
def test_a_writer_serves_one_reply(protocol, end):
    writer = wire.writer(protocol, model="m")
    writer.write([TextDelta("Hi")])
    getattr(writer, end)("stop")
    for again in (writer.finish, lambda: writer.write([TextDelta("more")])):
        with pytest.raises(formats.UsageError, match="new one"):
            again()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: wire.writer("openai", model="m"), "openai-chat"),
        (lambda: wire.writer("anthropic", model="m").write(["text"]), "not str"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(formats.UsageError, match=message):
        misuse()
