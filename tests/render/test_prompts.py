"""What a prompt keeps, how it ends, and how options and a request's settings change it."""

import pytest

import formats
from formats import Conversation, Media, Message, Reasoning, Text, ToolCall
from formats.families.antml import NAMESPACE
from tests.oracles import chats, harmony
from tests.oracles.chats import assistant, call, result, system, user
from tests.render.generating import sample

each_format = pytest.mark.parametrize("name", formats.names())

LOOP = formats.load(
    [
        *(user("Hi"), assistant("Hello.", reasoning="EARLIER"), user("Time?")),
        *(assistant("", call("b", "now"), reasoning="CURRENT"), result("b", "noon")),
    ],
    tools=chats.TOOLS,
)
KEEP_ALL = ("qwen3.8", "glm-5.3", "kimi-k3", "mistral-v13", "mistral-v15")
KEEP_NONE = (
    *("qwen2.5", "qwen3-instruct", "qwen3-coder", "qwen3-coder-next", "kimi-k2"),
    *("deepseek-v3", "deepseek-v3.1", "deepseek-v3.2", "deepseek-v4", "deepseek-v4.1"),
    *("llama-3", "llama-4", "mistral-v3", "mistral-nemo", "mistral-v7", "mistral-v11"),
)


def shown(text):
    return "EARLIER" in text, "CURRENT" in text


@each_format
def test_the_history_rule_decides_which_reasoning_a_prompt_shows(name):
    report = formats.Report()
    expected = name in KEEP_ALL, name not in KEEP_NONE
    assert shown(formats.get(name).render_prompt(LOOP, report=report)) == expected
    hidden = report["turns whose reasoning the model's history rule leaves out"]
    assert hidden == expected.count(False)


@each_format
def test_a_transcript_keeps_all_reasoning_or_refuses(name):
    codec = formats.get(name)
    if codec.format.holds_reasoning:
        assert shown(codec.render(LOOP)) == (True, True)
        assert shown(formats.get(name, keep_reasoning=True).render_prompt(LOOP)) == (True, True)
    else:
        with pytest.raises(formats.LossError, match=r"message 2: .*--drop reasoning"):
            codec.render(LOOP)
    assert shown(codec.render(LOOP, drop="reasoning")) == (False, False)


@pytest.mark.parametrize(
    ("name", "on", "off"),
    [
        ("json", "<|im_start|>assistant\n", "assistant\n<think>\n\n</think>\n\n"),
        ("qwen3.5", "assistant\n<think>\n", "assistant\n<think>\n\n</think>\n\n"),
        ("deepseek-v4", "<｜Assistant｜><think>", "<｜Assistant｜></think>"),
        ("glm-4.5", "Hi<|assistant|>", "Hi/nothink<|assistant|>\n<think></think>"),
        ("kimi-k2.6", "<|im_middle|><think>", "<|im_middle|><think></think>"),
        ("kimi-k3", "<|open|>think<|sep|>", "<|open|>response<|sep|>"),
        ("gemma-4", "<|turn>model\n", "<|turn>model\n<|channel>thought\n<channel|>"),
    ],
)
def test_the_thinking_switch_changes_the_generation_prompt(name, on, off):
    for thinking, ending in ((True, on), (False, off)):
        prompt = formats.get(name, thinking=thinking).render_prompt(formats.load([user("Hi")]))
        assert prompt.endswith(ending)


@each_format
@pytest.mark.parametrize("turn", [2, 5], ids=["calls", "answer"])
def test_a_reply_ends_in_a_stop_token_and_parses_after_its_prompt(name, turn):
    codec = formats.get(name)
    conversation = sample(holds_reasoning=False)
    before = Conversation(conversation.messages[:turn], conversation.tools)
    reply = "".join(codec.renderer.replies(conversation)[turn])
    assert reply.endswith(codec.stop)
    completion = codec.parse(reply, conversation.tools, codec.render_prompt(before))
    meant = conversation.messages[turn]
    assert (completion.content.strip(), completion.problems) == (meant.text, [])
    assert [c.arguments for c in completion.tool_calls] == [c.arguments for c in meant.tool_calls]


@each_format
def test_a_generation_prompt_is_read_as_no_turn(name):
    codec = formats.get(name)
    read = codec.parse_transcript(codec.render_prompt(formats.load([user("Hi")])))
    assert (read.messages[-1].role, read.messages[-1].text) == ("user", "Hi")


@each_format
def test_segments_add_up_to_the_text(name):
    codec = formats.get(name)
    conversation = sample(codec.format.holds_reasoning)
    assert "".join(s.text for s in codec.segments(conversation)) == codec.render(conversation)


@pytest.mark.parametrize("prefix", [NAMESPACE, "acme:"])
def test_the_prefix_goes_before_the_call_and_thinking_tags_alone(prefix):
    codec, conversation = formats.get("antml", prefix=prefix), sample(holds_reasoning=True)
    text, plain = codec.render(conversation), formats.get("antml").render(conversation)
    assert text.replace(prefix, "") == plain
    for tag in ("thinking", "function_calls", "invoke", "parameter"):
        assert f"</{tag}>" not in text
        assert f"</{prefix}{tag}>" in text
    assert "<function_results>" in text
    assert codec.parse_transcript(text) == codec.parse_transcript(plain)


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (" a < b\n", '"text"> a < b\n<'),
        ("a </parameter> b", '"text">a </parameter> b<'),
        ("</parameter>\n</invoke>", '"text" json="true">"\\u003c/parameter>\\n\\u003c/invoke>"<'),
        ("5", '"text" json="true">"5"<'),
        (5, '"text">5<'),
    ],
)
def test_antml_escapes_only_a_value_that_would_be_misread(value, written):
    turn = Message("assistant", (ToolCall("run", {"text": value}),))
    assert written in formats.get("antml").render(Conversation((turn,)))


def test_kimi_k3_writes_entities_in_names_and_keys():
    conversation = formats.load([assistant("", call("a", 'x"&', **{"k&": "&"})), result("a", "")])
    text = formats.get("kimi-k3").render(conversation)
    assert text.count('tool="x&quot;&amp;"') == 2
    assert 'key="k&amp;" type="string"<|sep|>&<|close|>' in text


_FORMAT = {"name": "time", "description": "As {hour} <24>", "schema": {"type": "object"}}


@pytest.mark.parametrize(
    "request_",
    [
        {
            "messages": [user("Hi")],
            "reasoning_effort": "high",
            "response_format": {"type": "json_schema", "json_schema": _FORMAT},
        },
        {
            "input": [user("Hi")],
            "reasoning": {"effort": "high"},
            "text": {"format": {"type": "json_schema", **_FORMAT}},
        },
    ],
    ids=["chat", "responses"],
)
def test_harmony_shows_a_requests_effort_and_response_format(request_):
    report = formats.Report()
    prompt = formats.get("harmony").render_prompt(formats.load(request_), report=report)
    codec = formats.get("harmony", reasoning_effort="high", response_format=_FORMAT)
    assert prompt == codec.render_prompt(formats.load([user("Hi")]))
    assert '# Response Formats\n\n## time\n\n// As {hour} <24>\n{"type":"object"}<|end|>' in prompt
    assert not report


@pytest.mark.parametrize("name", ["harmony", "glm-5.3", "kimi-k3", "mistral-v15"])
def test_a_requests_effort_counts_unless_the_codec_has_its_own(name):
    plain = formats.load([user("Hi")])
    asking = formats.load({"messages": [user("Hi")], "reasoning_effort": "high"})
    high = formats.get(name, reasoning_effort="high").render_prompt(plain)
    assert formats.get(name).render_prompt(asking) == high != formats.get(name).render_prompt(plain)
    own = formats.get(name, reasoning_effort="none" if name == "mistral-v15" else "low")
    assert own.render_prompt(asking) == own.render_prompt(plain)


def test_settings_that_harmony_lacks_are_counted():
    settings = {"reasoning_effort": "minimal", "response_format": {"type": "json_object"}}
    report = formats.Report()
    conversation = formats.load({"messages": [user("Hi")], **settings})
    assert "Reasoning: medium" in formats.get("harmony").render(conversation, report=report)
    assert report == {f"`{key}` fields left out": 1 for key in settings}


@pytest.mark.parametrize("tools", [[], chats.TOOLS], ids=["no tools", "tools"])
@pytest.mark.parametrize("first", [[], [system("Be brief.")]], ids=["no system", "system"])
def test_harmonys_settings_read_back_as_settings(first, tools):
    response_format = {"type": "json_schema", "json_schema": _FORMAT}
    settings = {"reasoning_effort": "low", "response_format": response_format}
    codec, report = formats.get("harmony"), formats.Report()
    text = codec.render(
        formats.load({"messages": [*first, user("Hi")], "tools": tools, **settings})
    )
    read = codec.parse_transcript(text, report=report)
    record = formats.dump(read, "openai-chat")
    assert len(record.pop("tools", ())) == len(tools)
    assert record == {"messages": [*first, user("Hi")], **settings}
    assert (codec.render(read), report) == (text, {})


def test_other_text_on_response_formats_stays_system_text():
    conversation = formats.load(
        [system("Hi\n\n# Response Formats\n\n## a\n\nUse JSON."), user("Hi")]
    )
    codec = formats.get("harmony")
    assert codec.parse_transcript(codec.render(conversation)).messages == conversation.messages


def test_harmonys_date_effort_and_built_in_tools_are_the_librarys():
    settings = harmony.oh.SystemContent.new().with_conversation_start_date("2025-06-28")
    settings = settings.with_reasoning_effort(harmony.oh.ReasoningEffort.LOW)
    official = harmony.prompt([user("Hi")], [], settings.with_browser_tool().with_python_tool())
    options = {"date": "2025-06-28", "reasoning_effort": "low", "builtin_tools": "python,browser"}
    assert formats.get("harmony", **options).render_prompt(formats.load([user("Hi")])) == official


def test_a_free_form_call_keeps_its_text_or_becomes_an_object():
    python = ToolCall("python", {"input": "1 + 1"}, raw="1 + 1", form="freeform")
    conversation = Conversation((Message("assistant", (python,)),))
    text = formats.get("harmony").render(conversation)
    assert text.endswith("to=python<|channel|>analysis<|message|>1 + 1<|call|>")
    report = formats.Report()
    assert '{"input": "1 + 1"}' in formats.get("json").render(conversation, report=report)
    assert report['free-form calls written as {"input": text}'] == 1


@pytest.mark.parametrize("name", ["json", "antml", "harmony", "gemma-4", "llama-4"])
@pytest.mark.parametrize(
    ("role", "part", "message"),
    [
        ("user", Media("image", "https://example.com/a.png"), "an image.*--drop media"),
        ("user", Reasoning("x"), "reasoning in a user turn"),
        ("user", Text("\ud800"), "lone surrogate"),
        ("assistant", ToolCall("run", {}, raw="{", form="malformed"), "no JSON object"),
        ("assistant", ToolCall("run", {"a": float("nan")}), "cannot be written"),
        ("assistant", ToolCall("run", {"a": {1, 2}}), "cannot be written"),
    ],
    ids=["media", "reasoning", "surrogate", "malformed", "nan", "set"],
)
def test_what_text_cannot_hold_is_refused_with_its_place(name, role, part, message):
    conversation = Conversation((Message("user", (Text("Hi"),)), Message(role, (part,))))
    with pytest.raises(formats.LossError, match=f"message 2: .*{message}"):
        formats.get(name).render(conversation)


def test_messages_must_be_loaded_first():
    with pytest.raises(formats.UsageError, match=r"formats\.load"):
        formats.get("json").render([user("Hi")])


def test_a_reply_follows_its_prompt_when_system_text_has_moved():
    codec = formats.get("deepseek-v3.1", thinking=True)
    before = [user("Time?"), assistant("", call("b", "now")), result("b", "noon"), system("Hurry.")]
    conversation = formats.load([*before, assistant("Noon.", reasoning="Easy.")])
    assert codec.render_prompt(formats.load(before)).endswith("<｜tool▁output▁end｜>")
    assert "".join(codec.renderer.replies(conversation)[4]).startswith("<think>Easy.</think>Noon.")
