import json

import pytest
from anthropic.types import Message as AnthropicMessage
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    ChatMessage,
    HumanMessage,
    ToolMessage,
    messages_to_dict,
)
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

import formats
from formats import LoadError, UsageError, shapes
from tests.shapes.content import WRITABLE, content, validate
from tests.shapes.records import outline

HI = {"role": "user", "content": "hi"}
USER = ("user", "hi")
CALL = ("assistant", {"f": {"x": 1}})
RESULT = ("tool", ["ok"])
FUNCTION = {"name": "f", "arguments": '{"x": 1}'}
CHAT_CALL = {"id": "c", "type": "function", "function": FUNCTION}
TOOL_USE = {"type": "tool_use", "id": "c", "name": "f", "input": {"x": 1}}
ITEM = {"type": "function_call", "call_id": "c", **FUNCTION}
DEFINITION = {"name": "f", "parameters": {"type": "object", "properties": {"x": {}}}}
LIVE = [
    HumanMessage("hi"),
    AIMessage("", tool_calls=[{"name": "f", "args": {"x": 1}, "id": "c"}]),
    ToolMessage("ok", tool_call_id="c"),
]
LIVE_OUTLINE = [USER, ("assistant", "", CALL[1]), RESULT]
COMPLETION = {
    "id": "r",
    "object": "chat.completion",
    "created": 1,
    "model": "m",
    "choices": [
        {
            "index": 0,
            "finish_reason": "tool_calls",
            "message": {"role": "assistant", "tool_calls": [CHAT_CALL]},
        }
    ],
}
REPLY = {"id": "r", "type": "message", "role": "assistant", "model": "m", "content": [TOOL_USE]}
REPLY["usage"] = {"input_tokens": 1, "output_tokens": 1}
RESPONSE = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": [ITEM]}
RESPONSE |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
SDK_REPLY = AnthropicMessage.model_validate(REPLY)
SDK_RESPONSE = Response.model_validate(RESPONSE)
SDK_COMPLETION = ChatCompletion.model_validate(COMPLETION)


def assistant(**fields):
    return {"role": "assistant", **fields}


def turns(*pairs, **keys):
    return {"conversations": [{"from": who, "value": value} for who, value in pairs], **keys}


CASES = {
    "openai-chat": [
        ([HI], [USER]),
        (HI, [USER]),
        ({"messages": json.dumps([HI])}, [USER]),
        ({"traj": [HI, assistant(content="a", tool_calls=None)]}, [USER, ("assistant", "a")]),
        ({"prompt": [HI], "completion": [assistant(content="a")]}, [USER, ("assistant", "a")]),
        ({"custom_id": "1", "body": {"messages": [HI]}}, [USER]),
        ({"request": {"messages": [HI]}, "response": COMPLETION}, [USER, CALL]),
        ({"custom_id": "1", "response": {"status_code": 200, "body": COMPLETION}}, [CALL]),
        (COMPLETION, [CALL]),
        (SDK_COMPLETION, [CALL]),
        ([HI, SDK_COMPLETION.choices[0].message], [USER, CALL]),
        ([assistant(tool_calls=SDK_COMPLETION.choices[0].message.tool_calls)], [CALL]),
        ([assistant(content=None, tool_calls=[CHAT_CALL], refusal=None, name=None)], [CALL]),
        ([assistant(tool_calls=json.dumps([CHAT_CALL]))], [CALL]),
        ([assistant(tool_calls=[{"function": {"name": "f", "arguments": {"x": 1}}}])], [CALL]),
        ([assistant(tool_calls=[FUNCTION])], [CALL]),
        (
            [assistant(function_call=FUNCTION), {"role": "function", "name": "f", "content": "ok"}],
            [CALL, RESULT],
        ),
        ([assistant(tool_calls=[{"name": "f", "arguments": ""}])], [("assistant", {"f": {}})]),
        ([assistant(content=None, refusal="no")], [("assistant", "no")]),
        ([{"role": "tool", "content": [{"type": "car"}]}], [("tool", ['[{"type": "car"}]'])]),
        ([{"role": "tool", "content": 22.5}], [("tool", ["22.5"])]),
        (
            [assistant(content="a", reasoning="r", reasoning_content="r")],
            [("assistant", "reasoning: r", "a")],
        ),
        (
            [assistant(content="a", reasoning_details=[{"type": "reasoning.text", "text": "r"}])],
            [("assistant", "reasoning: r", "a")],
        ),
        (
            [
                assistant(
                    content=[{"type": "thinking", "thinking": [{"type": "text", "text": "r"}]}]
                )
            ],
            [("assistant", "reasoning: r")],
        ),
    ],
    "openai-responses": [
        ({"model": "m", "instructions": "s", "input": "hi"}, [("system", "s"), USER]),
        ({"input": [HI]}, [USER]),
        (RESPONSE, [CALL]),
        (SDK_RESPONSE, [CALL]),
        (
            [
                HI,
                *SDK_RESPONSE.output,
                {"type": "function_call_output", "call_id": "c", "output": "ok"},
            ],
            [USER, CALL, RESULT],
        ),
        (
            [
                {
                    "type": "reasoning",
                    "id": "r",
                    "summary": [],
                    "content": [{"type": "reasoning_text", "text": "r"}],
                },
                ITEM,
            ],
            [("assistant", "reasoning: r", CALL[1])],
        ),
    ],
    "anthropic": [
        ({"system": "s", "messages": [HI]}, [("system", "s"), USER]),
        (REPLY, [CALL]),
        (SDK_REPLY, [CALL]),
        ({"custom_id": "1", "result": {"type": "succeeded", "message": REPLY}}, [CALL]),
        ([HI, assistant(content=SDK_REPLY.content)], [USER, CALL]),
        (
            [
                assistant(content=[TOOL_USE]),
                {
                    "role": "user",
                    "content": [
                        {"type": "tool_result", "tool_use_id": "c", "content": "ok"},
                        {"type": "text", "text": "hi"},
                    ],
                },
            ],
            [CALL, RESULT, USER],
        ),
    ],
    "langchain": [
        (LIVE, LIVE_OUTLINE),
        ([message.model_dump() for message in LIVE], LIVE_OUTLINE),
        ({"messages": [dumpd(LIVE)]}, LIVE_OUTLINE),
        (messages_to_dict(LIVE), LIVE_OUTLINE),
        ([("human", "hi"), ("ai", "a")], [USER, ("assistant", "a")]),
        ([ChatMessage("hi", role="user"), AIMessageChunk("a")], [USER, ("assistant", "a")]),
        ([AIMessage([TOOL_USE], tool_calls=LIVE[1].tool_calls)], [CALL]),
        ([AIMessage([], additional_kwargs={"function_call": FUNCTION})], [CALL]),
        (
            [AIMessage("a", additional_kwargs={"reasoning_content": "r"})],
            [("assistant", "reasoning: r", "a")],
        ),
    ],
    "sharegpt": [
        (turns(("human", "hi"), system="s"), [("system", "s"), USER]),
        (turns(("function_call", json.dumps(FUNCTION)), ("observation", "ok")), [CALL, RESULT]),
        (
            turns(("gpt", "a"), ("function_call", json.dumps([FUNCTION, FUNCTION]))),
            [("assistant", "a", CALL[1], CALL[1])],
        ),
        (
            turns(("function_call", f"<think>\nr\n</think>\n\n{json.dumps(FUNCTION)}")),
            [("assistant", "reasoning: r", CALL[1])],
        ),
        (
            turns(
                ("gpt", 'a\n<tool_call>\n{"name": "f", "arguments": {"x": 1}}\n</tool_call>'),
                (
                    "tool",
                    "<tool_response>\nok\n</tool_response>\n<tool_response>\n2\n</tool_response>\n",
                ),
            ),
            [("assistant", "a", CALL[1]), ("tool", ["ok"], ["2"])],
        ),
        (
            turns(
                (
                    "gpt",
                    '<function_calls><invoke name="f"><parameter name="x">1</parameter>'
                    "</invoke></function_calls>",
                )
            ),
            [CALL],
        ),
        (turns(("gpt", "<tool_call>{oops")), [("assistant", "<tool_call>{oops")]),
        (turns(("human", "<image>hi"), images=["a.png"]), [("user", "media: a.png", "hi")]),
        (turns(("human", "<image>hi")), [("user", "<image>hi")]),
        ([HI, {"role": "tool_call", "content": json.dumps(FUNCTION)}], [USER, CALL]),
    ],
    "bfcl": [
        ({"id": "1", "question": [[HI], [HI]], "function": [DEFINITION]}, [USER, USER]),
        ({"question": "hi", "function": DEFINITION}, [USER]),
    ],
}
ALL_CASES = [(shape, *case) for shape, cases in CASES.items() for case in cases]


@pytest.mark.parametrize(("shape", "record", "expected"), ALL_CASES)
def test_each_spelling_is_detected_and_read(shape, record, expected):
    assert shapes.detect(record) == shape
    assert outline(formats.load(record)) == expected


@pytest.mark.parametrize("target", WRITABLE)
def test_each_spelling_is_written_as_plain_json_that_the_target_takes(target):
    for _, record, _ in ALL_CASES:
        conversation = formats.load(record)
        written = json.loads(json.dumps(formats.dump(conversation, target)))
        assert content(formats.load(written)) == content(conversation)
        if written.get("messages") != record:  # A server's own additions stay as they were.
            validate(written, target)


@pytest.mark.parametrize(
    "tools",
    [
        [DEFINITION],
        json.dumps([DEFINITION]),
        {"tools": [DEFINITION]},
        formats.Toolset([DEFINITION]),
    ],
)
def test_tools_are_read_however_they_were_saved(tools):
    for conversation in (
        formats.load({"messages": [HI], "tools": tools}),
        formats.load([HI], tools=tools),
    ):
        written = formats.dump(conversation, "openai-chat")
        assert written["tools"] == [{"type": "function", "function": DEFINITION}]


def test_tools_declared_in_a_hermes_prompt_are_found():
    prompt = f"Tools are in <tools></tools> tags.\n<tools>\n{json.dumps([DEFINITION])}\n</tools>"
    record = turns(("system", prompt), ("human", "hi"))
    assert [tool.name for tool in formats.load(record).tools] == ["f"]
    assert formats.dump(formats.load(record), "sharegpt") == record


def test_messages_key_chooses_among_several_and_reaches_into_objects():
    record = {"chosen": [HI], "rejected": [HI, HI], "run": {"log": [HI, HI, HI]}}
    assert len(formats.load(record, messages_key="rejected").messages) == 2
    assert len(formats.load(record, messages_key="run.log").messages) == 3


def test_a_transcript_is_read_before_messages_under_an_unusual_key():
    record = formats.dump(formats.load({"messages": [HI], "rejected": [HI, HI]}), "json")
    assert outline(formats.load(record)) == [USER]
    assert outline(formats.load({**record, "text": "prose"})) == [USER, USER]


def test_each_choice_is_a_conversation():
    record = {**COMPLETION, "choices": COMPLETION["choices"] * 2}
    assert list(map(outline, shapes.load_all(record))) == [[CALL], [CALL]]
    with pytest.raises(LoadError, match=r"holds 2 conversations.*load_all"):
        formats.load(record)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (7, "found a number"),
        ([], "holds no messages"),
        ({"messages": []}, "holds no messages"),
        ({"messages": 3}, "messages: expected a list of messages"),
        ({"messages": "[{"}, "messages: not valid JSON"),
        ({"id": 1, "name": "x"}, "keys are 'id', 'name'"),
        ({"text": "plain prose"}, "no known format"),
        ({"instruction": "a", "input": "b", "output": "c"}, "no messages"),
        ({"chosen": [HI], "rejected": [HI]}, "'chosen' and 'rejected'; choose one"),
        ([{"messages": [HI]}], "a list of records"),
        ([HI, "hi"], r"messages\[1\]: expected an object, found a string"),
        ([{"role": "robot", "content": ""}], "role: 'robot' is none of"),
        ([{"role": "user"}], "content: a message needs one"),
        ([{"role": "model", "parts": [{"text": "a"}]}], "parts: .* would be lost"),
        ([{**HI, "tool_calls": [CHAT_CALL]}], "tool_calls: .* would be lost"),
        ([assistant(content=[{"type": "tool-call"}])], r"content\[0\]: a `tool-call` block"),
        ([assistant(tool_calls=[{"function": {}}])], r"tool_calls\[0\]: name: expected a string"),
        ({"messages": [HI], "tools": "[oops"}, "tools: not valid JSON"),
        (turns(("function_call", "f(1)")), r"conversations\[0\]: value: expected the JSON"),
        ({"type": "user", "message": HI}, "one line of an agent's log"),
    ],
)
def test_what_is_not_recognised_is_an_error_that_says_where(record, message):
    with pytest.raises(LoadError, match=message):
        formats.load(record)


def test_unknown_and_read_only_names_are_wrong_usage():
    with pytest.raises(UsageError, match="choose from openai-chat"):
        formats.load([HI], "openai")
    with pytest.raises(UsageError, match="pi is only read"):
        formats.dump(formats.load([HI]), "pi")


@pytest.mark.parametrize(
    ("value", "is_message"),
    [
        (HI, True),
        (ITEM, True),
        (LIVE[0], True),
        ({"from": "human", "value": ""}, True),
        ({"role": "admin", "messages": [HI]}, False),
        ({"type": "tool", "id": 1}, False),
        (REPLY, False),
        ("hi", False),
    ],
)
def test_a_message_is_told_from_a_record(value, is_message):
    assert shapes.is_message(value) is is_message


@pytest.mark.parametrize("role", ["user", "assistant", "tool"])
def test_pictures_beside_the_content_are_media(role):
    ids = {"tool_call_id": "1"} if role == "tool" else {}
    message = {"role": role, "content": "See.", **ids}
    record = {"messages": [{**message, "images": ["aGk=", "aG8="]}]}
    conversation = formats.load(record)
    assert formats.dump(conversation, "openai-chat") == record
    assert formats.dump(conversation, "openai-chat", drop="media") == {"messages": [message]}
    for target in ("anthropic", "openai-responses", "langchain", "sharegpt", "json"):
        with pytest.raises(formats.LossError, match="--drop media"):
            formats.dump(conversation, target)


def test_a_plan_for_calls_is_reasoning():
    record = {"messages": [{"role": "assistant", "content": "Hm.", "tool_plan": "Look it up."}]}
    conversation = formats.load(record)
    assert "<think>\nLook it up." in formats.get("json").render(conversation)
    assert formats.dump(conversation, "openai-chat") == record


def test_a_message_on_a_harmony_channel_is_not_taken_for_an_answer():
    with pytest.raises(formats.LoadError, match="Harmony"):
        formats.load([{"role": "assistant", "channel": "analysis", "content": "Hm."}])
