"""`parse_transcript` undoes `render`, or the rendering is refused with its place and a way out."""

import itertools
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import formats
from formats import Conversation, Message, Text, ToolCall, ToolResult
from formats.families.antml import NAMESPACE
from tests.oracles import chats
from tests.render.generating import TOOLS, Generator, calls_and_results, content, scraps
from tests.shared import shared_records

each_format = pytest.mark.parametrize("name", formats.names())


def rendered(codec, conversation, **options):
    """The transcript, or None after a clear refusal."""
    try:
        return codec.render(conversation, **options)
    except formats.LossError as error:
        assert re.match(r"(?s)(message \d+|tools): .+; .+", str(error))
        return None


@each_format
def test_any_text_arguments_and_results_read_back(name):
    codec, generator = formats.get(name), Generator(0, (name,), risk=0.08)
    kept = 0
    for _ in range(120):
        conversation = generator.conversation()
        if text := rendered(codec, conversation):
            read = codec.parse_transcript(text)
            assert content(read, codec.format) == content(conversation, codec.format)
            kept += 1
    assert kept > 50


@each_format
def test_turns_in_any_order_lose_nothing(name):
    def letters(conversation):
        """Joined turns gain a blank line, and results follow their calls."""
        texts = "".join(turn.text + turn.reasoning.upper() for turn in conversation.messages)
        calls, results = calls_and_results(conversation)
        return sorted(texts.replace("\n", "")), calls, sorted(results)

    codec, generator = formats.get(name), Generator(0, (name,), risk=0.05)
    kept = 0
    for _ in range(80):
        conversation = generator.disorderly()
        if text := rendered(codec, conversation):
            assert letters(codec.parse_transcript(text)) == letters(conversation)
            kept += 1
    assert kept > 30


_TEXTS = st.lists(st.text(max_size=4) | st.sampled_from(scraps("antml")), max_size=4).map("".join)
_VALUES = st.recursive(
    _TEXTS | st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_TEXTS, inner, max_size=2),
    max_leaves=4,
)


@given(
    arguments=st.dictionaries(st.sampled_from(["text", "count"]) | _TEXTS, _VALUES, max_size=3),
    result=_TEXTS,
    failed=st.booleans(),
    tools=st.sampled_from([(), TOOLS]),
    prefix=st.sampled_from(["", NAMESPACE]),
)
def test_antml_holds_any_arguments_and_any_result(arguments, result, failed, tools, prefix):
    call = Message("assistant", (ToolCall("run", arguments),))
    answer = Message("tool", (ToolResult((Text(result),), failed=failed),))
    conversation = Conversation((call, answer), tools)
    read = formats.get("antml").parse_transcript(
        formats.get("antml", prefix=prefix).render(conversation)
    )
    assert calls_and_results(read) == calls_and_results(conversation)
    assert read.messages[1].results[0].failed == failed


def test_antml_never_refuses_a_call_or_a_result():
    codec, generator = formats.get("antml"), Generator(0, ("antml",), risk=0.8)
    for tools in ((), formats.Toolset(TOOLS)) * 400:
        call = Message("assistant", (generator.call(),))
        answer = Message("tool", (ToolResult((Text(generator.text()),)),))
        conversation = Conversation((call, answer), tools)
        read = codec.parse_transcript(codec.render(conversation))
        assert calls_and_results(read) == calls_and_results(conversation)


@each_format
def test_a_format_converts_to_every_other_and_back(name):
    source = formats.get(name)
    for other in formats.names():
        target, generator = formats.get(other), Generator(0, (name, other), risk=0.04)
        attempts = (generator.conversation() for _ in range(50))
        intact = (there_and_back(source, target, conversation) for conversation in attempts)
        assert len(list(itertools.islice(filter(None, intact), 2))) == 2, other


def there_and_back(source, target, conversation):
    """False if some step refused."""
    read = conversation
    for codec in (source, target, source):
        if not (text := rendered(codec, read)):
            return False
        read = codec.parse_transcript(text)
        assert calls_and_results(read) == calls_and_results(conversation), target.name
    return True


@pytest.mark.parametrize("name", ["json", "antml", "harmony"])
@pytest.mark.parametrize("file", chats.CHAT_FILES)
def test_the_shared_chat_files_convert_and_come_back(name, file):
    codec = formats.get(name)
    for record in shared_records(f"transcripts/{file}"):
        conversation = formats.load(record)
        text = codec.render(conversation, drop="media")
        back = formats.load(formats.dump(formats.load({"text": text}), "openai-chat"))
        assert calls_and_results(back) == calls_and_results(conversation)
        assert [tool.name for tool in back.tools] == [tool.name for tool in conversation.tools]
        for role in ("user", "assistant"):
            texts = [[m.text for m in c.messages if m.role == role] for c in (back, conversation)]
            assert "".join(texts[0]) == "".join(texts[1])


@each_format
def test_names_and_keys_with_quotes_and_entities_are_escaped_or_refused(name):
    codec = formats.get(name)
    odd = 'a"b&amp;c&d'
    call = Message("assistant", (ToolCall(odd, {odd: "x"}),))
    conversation = Conversation((call, Message("tool", (ToolResult((Text("y"),)),))))
    text = rendered(codec, conversation)
    assert text or name not in ("json", "antml", "kimi-k3")
    if text:
        read = codec.parse_transcript(text)
        assert calls_and_results(read) == ([(odd, json.dumps({odd: "x"}))], ["y"])
        assert read.messages[1].results[0].name in (None, odd)


def test_a_users_text_after_results_in_one_turn_is_read_apart():
    codec = formats.get("deepseek-v4")
    messages, tools = chats.OWN_CHATS["a user after results"]
    read = codec.parse_transcript(codec.render_prompt(formats.load(messages, tools=tools)))
    assert [turn.role for turn in read.messages] == ["user", "assistant", "tool", "user"]
    assert (read.messages[2].results[0].text, read.messages[3].text) == ("noon", "Sure?")


@pytest.mark.parametrize("system", ["\r", " ", "\n"])
def test_bare_system_text_may_be_whitespace(system):
    codec = formats.get("deepseek-v3.2")
    conversation = formats.load([chats.system(system), chats.user("Hi")], tools=TOOLS)
    assert codec.parse_transcript(codec.render(conversation)).messages[0].text == system


@each_format
def test_a_file_may_have_a_byte_order_mark_and_a_last_line_break(name):
    codec = formats.get(name)
    conversation = formats.load(chats.OWN_CHATS["one call"][0], tools=chats.TOOLS)
    read = codec.parse_transcript("\ufeff" + codec.render(conversation) + "\n")
    assert calls_and_results(read) == calls_and_results(conversation)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Hello", "no json transcript"),
        (b"<|im_start|>", "is text, not bytes"),
        ("<|im_start|>user\nHi<|im_end|>\n<|im_start|>critic\nNo<|im_end|>", "line 3: no whole"),
        ("<|im_start|>user\r\nHi<|im_end|>\r\n", "CRLF"),
        ("<|im_start|>user\n\ud800<|im_end|>", "lone surrogate"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_is_no_transcript_gets_an_error_that_says_why(text, message):
    with pytest.raises(formats.LoadError, match=message):
        formats.get("json").parse_transcript(text)


def test_an_unreadable_call_stays_text_and_is_counted():
    body = '<tool_call>\n{"name": "run", "arguments": {"a": }}\n</tool_call>'
    report = formats.Report()
    text = f"<|im_start|>assistant\n{body}<|im_end|>\n"
    assert formats.get("json").parse_transcript(text, report=report).messages[0].text == body
    assert report == {"unreadable calls kept as text": 1}


@each_format
@pytest.mark.parametrize(
    "text", ["1e999", "9" * 5000, '{"a":1,"a":2}', '["\\ud800"]', "[" * 300 + "]" * 300], ids=len
)
def test_a_string_that_looks_like_faulty_json_is_kept_or_refused(name, text):
    codec = formats.get(name)
    conversation = Conversation((Message("assistant", (ToolCall("run", {"text": text}),)),))
    transcript = rendered(codec, conversation)
    assert transcript or name != "antml"
    if transcript:
        read = codec.parse_transcript(transcript)
        assert calls_and_results(read) == calls_and_results(conversation)


@each_format
@pytest.mark.parametrize("text", [" ", "\n"])
def test_a_last_reply_of_whitespace_is_kept(name, text):
    codec = formats.get(name)
    conversation = formats.load([*chats.OWN_CHATS["one call"][0], chats.assistant(text)])
    last = codec.parse_transcript(codec.render(conversation)).messages[-1]
    assert (last.role, last.text) == ("assistant", text)


@each_format
def test_an_empty_last_reply_is_kept_if_it_is_closed(name):
    codec = formats.get(name)
    read = codec.parse_transcript(
        codec.render(formats.load([chats.user("Hi"), chats.assistant("")]))
    )
    assert [turn.role for turn in read.messages] == ["user", "assistant"]
