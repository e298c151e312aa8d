"""Formats by name and from a transcript, their options, and formats of a user's own."""

import pickle
import re
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import pytest
from msgspec.structs import replace

import formats
from formats import Conversation, Message, Text, ToolCall, registry
from formats.families import (
    Calls,
    Format,
    Head,
    Json,
    JsonEnvelope,
    JsonLines,
    Reply,
    Results,
    Tagged,
    Thinking,
)
from formats.families.validation import try_out, validate
from tests.oracles import chats
from tests.render.generating import Generator, calls_and_results, content, sample

each_format = pytest.mark.parametrize("name", formats.names())


@each_format
def test_a_format_is_valid_has_its_name_and_is_in_the_docs(name):
    codec = formats.get(name)
    validate(codec.format)
    try_out(name, codec.render, codec.parse_transcript)
    assert codec.name == name
    assert f"`{name}`" in (Path(__file__).parents[1] / "docs/formats/README.md").read_text("utf-8")


@each_format
def test_a_used_codec_pickles(name):
    codec = formats.get(name, keep_reasoning=True)
    conversation = sample(codec.format.holds_reasoning)
    prompt = codec.render_prompt(conversation)
    for original in (codec, formats.Codec(codec.format)):
        assert pickle.loads(pickle.dumps(original)).render_prompt(conversation) == prompt


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("harmoni", {}, "did you mean harmony"),
        (None, {}, "unknown format None"),
        ("json", {"thinkng": False}, "did you mean thinking"),
        ("json", {"thinking": "no"}, "thinking must be like True"),
        ("json", {"max_depth": 0}, "above 0"),
        ("harmony", {"reasoning_effort": "max"}, "choose from low, medium, high"),
        ("harmony", {"date": "1<|end|>"}, "one line of text"),
        ("harmony", {"builtin_tools": ["shell"]}, "choose from browser, python"),
        ("harmony", {"builtin_tools": 5}, "choose from browser, python"),
        ("harmony", {"response_format": {"name": "x"}}, "needs a `name` and a JSON `schema`"),
        ("antml", {"prefix": "a b"}, "a name and a colon"),
    ],
)
def test_a_wrong_name_or_option_gets_an_error_that_helps(name, options, message):
    with pytest.raises(formats.UsageError, match=re.escape(message)):
        formats.get(name, **options)


@each_format
def test_the_detected_format_reads_a_transcript_as_its_own_does(name):
    codec, generator = formats.get(name), Generator(0, (name,), risk=0)
    for conversation in (generator.conversation() for _ in range(12)):
        text = codec.render(conversation)
        read = formats.load(text)
        assert content(read, codec.format) == content(codec.parse_transcript(text), codec.format)


@pytest.mark.parametrize("name", ["json", "antml", "qwen3-xml", "harmony"])
@pytest.mark.parametrize("tools", [[], chats.TOOLS], ids=["no tools", "tools"])
def test_a_mention_of_other_formats_does_not_mislead(name, tools):
    mention = (
        '<tool_call>\n<function=f> or <function_calls>\n<invoke name="f"> or [INST] or <think>'
    )
    messages = [chats.user(mention), *chats.OWN_CHATS["text and parallel calls"][0][1:]]
    assert registry.detect(formats.get(name).render(formats.load(messages, tools=tools))) == name


@pytest.mark.parametrize("text", ["", "Hello <b>there</b>", None])
def test_other_text_is_no_transcript(text):
    with pytest.raises(formats.LoadError, match="no known format"):
        registry.detect(text)


ACME = Format(
    name="acme",
    summary="A format of our own",
    reply=Reply(
        thinking=Thinking("<plan>{reasoning}</plan>"),
        calls=Calls("<call>{name}: {arguments}</call>", Json(), separator="\n"),
        stop=("<|done|>",),
    ),
    turn_markers=("<|turn|>", "<|done|>"),
    heads=(
        Head(
            system="<|turn|>system\n{system}<|done|>",
            tools="<|turn|>tools\n{tools}<|done|>",
            both="<|turn|>tools\n{tools}<|done|><|turn|>system\n{system}<|done|>",
        ),
    ),
    tools=JsonLines(),
    system="<|turn|>system\n{system}<|done|>",
    user="<|turn|>user\n{user}<|done|>",
    assistant="<|turn|>assistant\n{assistant}<|done|>",
    results=Results("<|turn|>result\n{content}<|done|>"),
)
MARKED = [
    ACME.reply.calls,
    Calls("<call {name}>{arguments}</call>", Tagged("<arg={key}>{value}</arg>")),
    Calls("<call {name}>{arguments}</call>", Tagged("<arg {key}>{value}</arg>")),
    Calls("<call {name}>{arguments}</call>", Tagged("<{key}>{value}</{key}>")),
    Calls("[[{name}|{arguments}]]", Json()),
    Calls("⟦{name}⟧{arguments}⟦/⟧", Json()),
    Calls("Action: {name}\nInput: {arguments}", Json(), separator="\n"),
]
BARE = [
    Calls("{arguments}", JsonEnvelope(), separator="\n"),
    Calls("({name} {arguments})", Json()),
    Calls("{name}{arguments}", Json(), separator="\n"),
]


def with_calls(calls):
    return replace(ACME, reply=replace(ACME.reply, calls=calls))


def turn(*parts):
    return Conversation((Message("assistant", parts),))


def reply(codec, *parts):
    return codec.render(turn(*parts)).removeprefix("<|turn|>assistant\n").removesuffix("<|done|>")


def acme(*, reasoning_effort="low"):
    setting = f"<|turn|>effort\n{reasoning_effort}<|done|>"
    return replace(ACME, heads=(replace(ACME.heads[0], neither=setting),))


@pytest.fixture
def register(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.setattr(registry, "_registered_models", {})
    yield formats.register
    registry._cached.cache_clear()
    registry._signs.cache_clear()


@pytest.mark.parametrize("calls", MARKED + BARE, ids=lambda calls: calls.call)
def test_a_registered_format_renders_reads_and_is_detected(register, calls):
    register(with_calls(calls))
    codec, generator, kept = formats.get("acme"), Generator(0, ("acme",), risk=0.08), 0
    assert formats.names()[-1] == "acme"
    for conversation in (generator.conversation() for _ in range(200)):
        try:
            text = codec.render(conversation)
        except formats.LossError:
            continue
        assert content(formats.load(text), ACME) == content(conversation, ACME)
        kept += 1
    assert kept > 50


@pytest.mark.parametrize("calls", MARKED, ids=lambda calls: calls.call)
def test_calls_are_read_after_text_and_leave_no_padding_in_it(calls):
    codec, call = formats.Codec(with_calls(calls)), ToolCall("f", {"a b": "c"})
    completion = codec.parse(reply(codec, Text("Hi."), call, call) + "<|done|>")
    assert completion.content == "Hi."
    assert [call.arguments for call in completion.tool_calls] == [{"a b": "c"}] * 2


@pytest.mark.parametrize("calls", MARKED + BARE, ids=lambda calls: calls.call)
def test_no_part_of_a_call_changes_a_value_or_a_text_that_holds_it(calls):
    codec, call = formats.Codec(with_calls(calls)), ToolCall("f", {"a": "b", "c": "d"})
    whole = reply(codec, call)
    for start, end in combinations(range(len(whole) + 1), 2):
        piece = whole[start:end]
        for each in (turn(ToolCall("f", {"x": piece})), turn(Text(piece)), turn(Text(piece), call)):
            with suppress(formats.LossError):
                read = codec.parse_transcript(codec.render(each))
                assert content(read, ACME) == content(each, ACME)


@pytest.mark.parametrize("calls", BARE, ids=lambda calls: calls.call)
def test_text_that_would_hide_a_call_or_pass_for_one_is_refused(calls):
    codec, call = formats.Codec(with_calls(calls)), ToolCall("f", {"a": 1})
    for parts in ([Text("Hi."), call], [Text(reply(codec, call))]):
        with pytest.raises(formats.LossError):
            reply(codec, *parts)


def test_a_registered_format_is_found_by_model_and_pickles_whole(register):
    register(ACME, models="acme/Acme-Qwen3")
    codec = formats.for_model("/models/acme/acme_qwen3-8B-GGUF")
    saved = pickle.dumps(codec)
    registry._registered.clear()
    read = pickle.loads(saved).parse_transcript(codec.render(sample(True)))
    assert calls_and_results(read) == calls_and_results(sample(True))


def test_a_registered_function_takes_options(register):
    register(acme)
    conversation = formats.load([chats.user("Hi")])
    assert "effort\nmax" in formats.get("acme", reasoning_effort="max").render(conversation)


@pytest.mark.parametrize(
    ("format", "message"),
    [
        ("acme", "takes a Format"),
        (replace(ACME, name="json"), "built-in"),
        (replace(ACME, user="<|turn|>user\n{text}<|done|>"), "user.*{user}"),
        (replace(ACME, heads=()), "heads"),
        (replace(ACME, user=ACME.system.replace("{system}", "{user}")), "does not read back"),
        (replace(ACME, turn_markers=()), "turn_markers"),
        (replace(ACME, results=Results("<|turn|>result\n<|done|>")), "results.*{content}"),
        (replace(ACME, reply=Reply(Calls("<call>{name}</call>", Json()), ())), "{arguments}"),
        (replace(ACME, reply=Reply(Calls("<call>{arguments}</call>", Json()), ())), "{name}"),
    ],
)
def test_a_faulty_description_is_refused_at_once(register, format, message):
    with pytest.raises(formats.UsageError, match=message):
        register(format)
    assert "acme" not in formats.names()
