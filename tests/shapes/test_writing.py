import pytest
from msgspec.structs import replace

import formats
from formats import Conversation, LossError, Media, Message, Reasoning, Text, ToolCall, ToolResult
from formats.report import Report
from tests.shapes.content import WRITABLE, content, validate
from tests.shapes.records import call, reply, result, user

HI = {"role": "user", "content": "hi"}
PNG = "data:image/png;base64,AAAA"
CACHED = {"cache_control": {"type": "ephemeral"}}
FUNCTION = {"name": "f", "arguments": '{"x":  1}'}
REQUESTS = {
    "openai-chat": {
        "messages": [
            {"role": "developer", "content": [{"type": "text", "text": "s"}], "name": "ops"},
            {
                "role": "user",
                "content": [{"type": "image_url", "image_url": {"url": PNG, "detail": "low"}}],
            },
            {
                "role": "assistant",
                "content": None,
                "reasoning": "r",
                "reasoning_details": [{"type": "reasoning.encrypted", "data": "SECRET"}],
                "weight": 0,
                "tool_calls": [
                    {
                        "id": "a",
                        "type": "function",
                        "function": FUNCTION,
                        "extra_content": "SECRET",
                    },
                    {"id": "b", "type": "function", "function": {"name": "f", "arguments": ""}},
                    {"id": "c", "type": "custom", "custom": {"name": "sh", "input": "ls"}},
                ],
            },
            {"role": "tool", "tool_call_id": "b", "name": "f", "content": ""},
            {"role": "tool", "tool_call_id": "a", "content": [{"type": "text", "text": "ok"}]},
            {"role": "assistant", "content": None, "refusal": "no", "annotations": []},
        ],
        "tools": [{"type": "custom", "custom": {"name": "sh"}}],
        "n": 1,
    },
    "openai-responses": {
        "instructions": "s",
        "input": [
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "hi"}]},
            {
                "type": "reasoning",
                "id": "rs_a",
                "summary": [{"type": "summary_text", "text": text} for text in "ab"],
                "encrypted_content": "SECRET",
            },
            {"type": "custom_tool_call", "id": "ct_a", "call_id": "a", "name": "sh", "input": "ls"},
            {"type": "function_call", "call_id": "b", "status": "completed", **FUNCTION},
            {"type": "custom_tool_call_output", "call_id": "a", "output": "ok"},
            {"type": "function_call_output", "call_id": "b", "output": []},
            {"role": "assistant", "content": "one", "phase": "commentary"},
            {"role": "assistant", "content": "two"},
        ],
        "store": False,
    },
    "anthropic": {
        "system": [{"type": "text", "text": "s", **CACHED}],
        "messages": [
            HI,
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "r", "signature": "SECRET"},
                    {"type": "redacted_thinking", "data": "SECRET"},
                    {"type": "tool_use", "id": "a", "name": "f", "input": {}, **CACHED},
                    {"type": "tool_use", "id": "b", "name": "f", "input": {}},
                ],
            },
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": "a", "is_error": True},
                    {"type": "tool_result", "tool_use_id": "b", "content": [], "is_error": False},
                    {"type": "text", "text": "go on"},
                ],
            },
            HI,
            {"role": "assistant", "content": ""},
        ],
        "tools": [{"name": "f", "input_schema": {"type": "object"}, **CACHED}],
        "thinking": {"type": "enabled", "budget_tokens": 1024},
    },
}


def dump(messages, shape, report=None):
    return formats.dump(Conversation(tuple(messages)), shape, report=report)


@pytest.mark.parametrize("shape", REQUESTS)
def test_every_field_survives_in_its_own_shape_even_after_a_turn_is_added(shape):
    conversation = formats.load(REQUESTS[shape])
    report = Report()
    assert formats.dump(conversation, shape, report=report) == REQUESTS[shape]
    assert not [phrase for phrase in report if "left out" in phrase]
    longer = formats.dump(
        replace(conversation, messages=(*conversation.messages, user("hi"))), shape
    )
    key = "input" if "input" in longer else "messages"
    assert longer == {**REQUESTS[shape], key: [*REQUESTS[shape][key], HI]}


@pytest.mark.parametrize(
    ("source", "target"), [(s, t) for s in REQUESTS for t in WRITABLE if s != t]
)
def test_signatures_never_reach_another_provider_and_are_counted(source, target):
    conversation, report = formats.load(REQUESTS[source]), Report()
    record = formats.dump(conversation, target, report=report)
    assert "SECRET" not in repr(record)
    counted = {"openai-chat": "reasoning_details", "openai-responses": "encrypted_content"}
    assert report[f"`{counted.get(source, 'signature')}` fields left out"] == 1
    assert content(formats.load(record)) == content(conversation)
    validate(record, target)


@pytest.mark.parametrize("shape", REQUESTS)
def test_dropped_reasoning_is_gone_from_its_own_shape_too(shape):
    record = formats.dump(formats.load(REQUESTS[shape]), shape, drop="reasoning")
    assert "thinking'" not in repr(record.get("messages"))
    assert "reasoning" not in repr(record)


def test_anthropic_messages_that_stood_apart_stay_apart():
    results = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}
    record = {"messages": [results, HI]}
    assert formats.dump(formats.load(record), "anthropic") == record


def test_anthropic_gets_legal_ids_and_a_turns_results_in_one_message():
    messages = [
        Message("developer", (Text("s"),)),
        reply("", call("f", "functions.f:0"), call("g", "ok")),
        result("1", "functions.f:0"),
        user("hurry"),
        result("2", "ok"),
        reply(),
    ]
    report = Report()
    record = dump(messages, "anthropic", report)
    assert record["system"] == "s"
    calls, results = (message["content"] for message in record["messages"])
    assert [block["id"] for block in calls] == ["call_1", "ok"]
    assert [block.get("tool_use_id") for block in results] == ["call_1", "ok", None]
    assert report["empty turns left out"] == report["developer roles left out"] == 1


@pytest.mark.parametrize("shape", WRITABLE)
def test_unanswered_calls_and_orphan_results_are_kept_and_counted(shape):
    messages, report = [result("lost", "x"), user("hi"), reply(call("f", "a"))], Report()
    read = content(formats.load(dump(messages, shape, report)))
    assert (read["orphans"], read["calls"]) == (["lost"], [("f", {}, None)])
    assert report["orphan results kept"] == report["unanswered calls kept"] == 1


@pytest.mark.parametrize("shape", WRITABLE)
def test_malformed_arguments_survive_where_a_string_is_taken(shape):
    messages = [reply(ToolCall("f", {}, "a", '{"x": ', "malformed"))]
    if shape == "anthropic":
        with pytest.raises(LossError, match="message 1: the arguments of `f` are no JSON object"):
            dump(messages, shape)
    else:
        assert content(formats.load(dump(messages, shape)))["calls"] == [("f", '{"x": ', None)]


@pytest.mark.parametrize(
    ("media", "role", "holders"),
    [
        (Media("image", PNG), "user", WRITABLE),
        (Media("image", PNG), "tool", ["openai-responses", "anthropic", "langchain", "sharegpt"]),
        (Media("image", PNG), "assistant", ["langchain", "sharegpt"]),
        (Media("image"), "user", []),
        (
            Media("audio", "data:audio/wav;base64,AAAA"),
            "user",
            ["openai-chat", "openai-responses", "langchain", "sharegpt"],
        ),
        (
            Media("file", "data:application/pdf;base64,AAAA"),
            "user",
            ["openai-chat", "openai-responses", "anthropic", "langchain"],
        ),
    ],
)
def test_media_goes_where_it_can_and_is_refused_elsewhere(media, role, holders):
    parts = (Text("see"), media)
    messages = [Message(role, (ToolResult(parts, "a"),) if role == "tool" else parts)]
    for shape in WRITABLE:
        if shape in holders:
            record = dump(messages, shape)
            validate(record, shape)
            assert content(formats.load(record))["media"] == [media.url]
        else:
            with pytest.raises(LossError, match=f"message 1: {shape} cannot hold .* --drop media"):
                dump(messages, shape)


def test_provider_run_tools_stay_in_their_shape():
    record = {"model": "m", "input": "hi", "tools": [{"type": "web_search"}]}
    conversation = formats.load(record)
    assert formats.dump(conversation, "openai-responses") == record
    with pytest.raises(LossError, match=r"tools: .*`web_search`.* --drop hosted"):
        formats.dump(conversation, "anthropic")
    assert "tools" not in formats.dump(conversation, "anthropic", drop=["hosted"])


@pytest.mark.parametrize("shape", ["openai-responses", "anthropic"])
def test_settings_that_apis_share_are_translated(shape):
    schema = {"name": "response", "schema": {"type": "object"}}
    record = {
        "messages": [HI],
        "model": "m",
        "max_completion_tokens": 9,
        "tool_choice": {"type": "function", "function": {"name": "f"}},
        "response_format": {"type": "json_schema", "json_schema": schema},
    }
    report = Report()
    there = formats.dump(formats.load({**record, "n": 2}), shape, report=report)
    validate(there, shape)
    assert formats.dump(formats.load(there), "openai-chat") == record
    assert report == {"`n` fields left out": 1}


@pytest.mark.parametrize("shape", [*WRITABLE, "json"])
def test_a_records_own_keys_pass_through_and_never_collide(shape):
    own = {
        "id": 7,
        "reward": 0.0,
        "input": "a",
        "text": "b",
        "instructions": "c",
        "prediction": "d",
    }
    record = formats.dump(formats.load({"messages": [HI], **own}), shape)
    assert all(
        value in (record.get(key), record.get(f"original_{key}")) for key, value in own.items()
    )
    assert content(formats.load(record)) == content(formats.load([HI]))


def test_sharegpt_alternates_speakers_as_llama_factory_demands():
    messages = [
        user("hi"),
        reply(Reasoning("r"), "a", call("f"), call("g")),
        result("1"),
        result("2"),
    ]
    calls = '[{"name": "f", "arguments": {}}, {"name": "g", "arguments": {}}]'
    assert [tuple(turn.values()) for turn in dump(messages, "sharegpt")["conversations"]] == [
        ("human", "hi"),
        ("function_call", f"<think>\nr\n</think>\n\na<tool_call>{calls}</tool_call>"),
        ("observation", "1\n</tool_response>\n<tool_response>\n2"),
    ]


def test_python_style_types_become_json_schema_for_an_api():
    function = {"name": "f", "parameters": {"type": "dict", "properties": {"x": {"type": "float"}}}}
    [tool] = formats.dump(formats.load({"question": "hi", "function": [function]}), "openai-chat")[
        "tools"
    ]
    assert tool["function"]["parameters"] == {
        "type": "object",
        "properties": {"x": {"type": "number"}},
    }


def test_changing_one_output_does_not_change_the_next():
    record = {"messages": [HI], "tools": [{"name": "f", "parameters": {"type": "object"}}]}
    formats.dump(formats.load(record), "anthropic")["tools"][0]["input_schema"].clear()
    assert formats.dump(formats.load(record), "anthropic")["tools"][0]["input_schema"]
