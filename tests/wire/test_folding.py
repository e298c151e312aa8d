import codecs

import pytest

import formats
from formats import wire
from tests.wire.replies import TURN, call, calls_of, every_protocol, folded, written


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def piece(arguments, name=None, **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def summary(completion):
    return completion.reasoning, completion.content, calls_of(completion), completion.problems


@every_protocol
@pytest.mark.parametrize(
    "resave",
    [
        lambda stream: stream.decode(),
        lambda stream: stream.replace(b"\n", b"\r\n"),
        lambda stream: stream.replace(b"\n", b"\r"),
        lambda stream: codecs.BOM_UTF8 + stream,
        lambda stream: stream.rstrip(),
        lambda stream: stream.replace(b"\ndata: ", b"\ndata:"),
        lambda stream: stream.replace(b"\n\n", b"\n\n: keep-alive\n\n"),
        lambda stream: stream.replace(b',"index"', b',\ndata: "index"'),
    ],
)
def test_any_spelling_and_split_of_a_stream_gives_the_same(protocol, resave):
    clean = written(protocol, TURN, live=True)
    stream, expected = resave(clean), summary(wire.fold(protocol, clean))
    for size in (1, 7, len(stream)):
        chunks = [stream[at : at + size] for at in range(0, len(stream), size)]
        assert summary(wire.fold(protocol, chunks)) == expected
    assert summary(wire.fold(protocol, wire.objects(clean))) == expected


@every_protocol
def test_a_stream_cut_anywhere_says_so_and_invents_no_call(protocol):
    arguments = {"rm": "/tmp/格/x", "n": 12}
    stream = written(protocol, call(0, arguments), live=True)
    whole = []
    for end in range(len(stream)):
        completion, reader = folded(protocol, stream[:end])
        assert calls_of(completion) in ([], [("save", arguments)])
        whole.append(reader.finish_reason is not None)
        assert {problem.kind for problem in completion.problems} == (
            set() if whole[-1] else {"cut_off"}
        )
    assert whole == sorted(whole) and sum(whole) < 70


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        (
            [
                piece('{"x"', "a", index=0, id="1"),
                piece('{"y"', "b", index=1, id="2"),
                piece(": 1}", index=0),
                piece(": 2}", index=1),
            ],
            [("a", {"x": 1}), ("b", {"y": 2})],
        ),
        ([piece("{}", "a", id="1"), piece("{}", "b", id="2")], [("a", {}), ("b", {})]),
        ([piece("{", "a", index=0, id="1"), piece("}", "a", index=0, id="1")], [("a", {})]),
        ([piece("{", "a", index=0, id="1"), piece("}", "", index=0, id="2")], [("a", {})]),
        ([piece("", "a", index=3)], [("a", {})]),
        (
            [chunk(function_call={"name": "a"}), chunk(function_call={"arguments": "{}"})],
            [("a", {})],
        ),
    ],
    ids=["interleaved", "no index", "name repeated", "id changed", "no arguments", "legacy"],
)
def test_chat_pieces_are_merged_as_servers_send_them(chunks, expected):
    completion = wire.fold("openai-chat", [*chunks, chunk("tool_calls")])
    assert (calls_of(completion), completion.problems) == (expected, [])


@pytest.mark.parametrize(
    ("arguments", "name", "finish_reason", "kind"),
    [
        ('{"a": 1', "f", "length", "cut_off"),
        ("", "f", "length", "cut_off"),
        ('{"a": 1', "f", "tool_calls", "unreadable"),
        ('{"a": 1, "a": 2}', "f", "tool_calls", "unreadable"),
        ("[]", "f", "tool_calls", "unreadable"),
        ("{}", None, "tool_calls", "unreadable"),
    ],
)
def test_a_bad_call_is_a_problem(arguments, name, finish_reason, kind):
    completion = wire.fold("openai-chat", [piece(arguments, name, index=0), chunk(finish_reason)])
    assert not completion.tool_calls
    assert [(problem.kind, problem.text) for problem in completion.problems] == [(kind, arguments)]


def test_reasoning_under_both_names_counts_once():
    chunks = [chunk(reasoning="a", reasoning_content="a"), chunk("stop", reasoning="b")]
    assert wire.fold("openai-chat", chunks).reasoning == "ab"


def test_signed_thinking_can_go_back_and_hosted_tools_are_no_calls():
    def start(index, **block):
        return {"type": "content_block_start", "index": index, "content_block": block}

    def delta(index, **fields):
        return {"type": "content_block_delta", "index": index, "delta": fields}

    events = [
        start(0, type="thinking", thinking=""),
        delta(0, type="thinking_delta", thinking="Hm."),
        delta(0, type="signature_delta", signature="abc"),
        start(1, type="redacted_thinking", data="xyz"),
        {"type": "ping"},
        start(2, type="server_tool_use", id="s", name="web_search", input={}),
        delta(2, type="input_json_delta", partial_json="{}"),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    ]
    conversation = formats.Conversation((wire.fold("anthropic", events).message,))
    assert formats.dump(conversation, "anthropic")["messages"][0]["content"] == [
        {"type": "thinking", "thinking": "Hm.", "signature": "abc"},
        {"type": "redacted_thinking", "data": "xyz"},
    ]


def test_encrypted_reasoning_can_go_back():
    summary = [{"type": "summary_text", "text": "Hm."}]
    item = {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "xyz"}
    events = [{"type": "response.completed", "response": {"output": [item]}}]
    conversation = formats.Conversation((wire.fold("openai-responses", events).message,))
    assert formats.dump(conversation, "openai-responses")["input"] == [item]


@pytest.mark.parametrize(
    ("protocol", "stream", "message"),
    [
        ("openai-chat", b"data: {]\n\n", "event 1"),
        ("openai-chat", b'data: {"a": "\xff"}\n\n', "event 1"),
        ("openai-chat", b"data: " + b'{"a":' * 100_000 + b"\n\n", "event 1"),
        ("openai-chat", ["data: {}", "", "data: {}"], "blank lines"),
        ("openai-chat", [chunk(), chunk(content=5)], r"event 2.*delta\.content"),
        ("openai-chat", [{"choices": [{"index": 1}]}], "second choice"),
        ("openai-chat", [{"type": "message_start"}], "protocol"),
        ("anthropic", [chunk()], "protocol"),
        ("anthropic", [{"type": "content_block_delta", "index": 2}], "never started"),
        ("openai-responses", [{"type": "response.output_text.delta"}], "never added"),
        ("openai-responses", [None], "event 1"),
    ],
    ids=range(11),
)
def test_a_stream_that_is_not_the_protocol_is_refused(protocol, stream, message):
    with pytest.raises(formats.LoadError, match=message):
        wire.fold(protocol, stream)
