"""Harmony's messages: channels, recipients, built-ins and what a prompt leaves open."""

import pytest

import formats
from tests.engine.streaming import calls_of, parse_every_way

CODEC = formats.get("harmony")
START = "<|start|>assistant"
CALL = '<|channel|>commentary to=functions.tide <|constrain|>json<|message|>{"port": "Leith"}'
TIDE = ("tide", {"port": "Leith"})


def parse(text, codec=CODEC, **options):
    return parse_every_way(codec, text, **options)


def kinds(completion):
    return [problem.kind for problem in completion.problems]


@pytest.mark.parametrize(
    "header",
    [
        "<|channel|>commentary to=functions.tide <|constrain|>json",
        "<|channel|>commentary to=functions.tide<|constrain|>json",
        "<|channel|>commentary to=functions.tide json",
        "<|channel|>commentary to=functions.tide",
        "<|channel|>analysis to=functions.tide code",
        " to=functions.tide<|channel|>commentary json",
        "<|channel|>commentary to=functions.tide<|channel|>commentary",
        START + "<|channel|>commentary to=functions.tide",
    ],
)
@pytest.mark.parametrize("ending", ["", "<|call|>", "<|end|>", "<|return|>"])
def test_each_spelling_of_a_header_gives_the_call(header, ending):
    completion = parse(header + '<|message|>{"port": "Leith"}' + ending)
    assert (calls_of(completion), completion.content, completion.problems) == ([TIDE], "", [])


def test_messages_keep_their_order():
    completion = parse(
        f"<|channel|>analysis<|message|>Hm.<|end|>{START}<|channel|>commentary<|message|>Looking."
        f"<|end|>{START}{CALL}<|call|>{START}{CALL}<|call|>"
    )
    assert (completion.reasoning, completion.content) == ("Hm.", "Looking.")
    assert [type(part).__name__ for part in completion.parts[1:]] == ["Text", *["ToolCall"] * 2]


@pytest.mark.parametrize(
    "message",
    [
        "<|start|>user<|message|>Thanks!<|end|>",
        "<|start|>functions.tide to=assistant<|channel|>commentary<|message|>4 m<|end|>",
        START + "<|channel|>secret<|message|>Hush.<|end|>",
        START + "<|channel|>commentary to=functions.<|message|>{}<|call|>",
        START + "<|channel|>commentary to=functions.a to=functions.b<|message|>{}<|call|>",
    ],
)
def test_a_message_that_is_neither_text_nor_a_call_is_a_problem(message):
    completion = parse(f"<|channel|>final<|message|>Hi.<|end|>{message}{START}{CALL}")
    assert (completion.content, calls_of(completion)) == ("Hi.", [TIDE])
    assert [problem.text for problem in completion.problems] == [message]


def test_a_header_that_is_cut_off_is_a_problem():
    completion = parse(CALL[:30], finish_reason="length")
    assert (kinds(completion), completion.problems[0].text) == (["cut_off"], CALL[:30])


PYTHON = "<|channel|>analysis to=python code<|message|>print('<b>')\n"
SEARCH = '<|channel|>analysis to=browser.search<|message|>{"query": "tides"}<|call|>'


def test_python_takes_free_text():
    [call] = parse(PYTHON + "<|call|>", formats.get("harmony", builtin_tools=["python"])).tool_calls
    assert (call.name, call.form, call.raw) == ("python", "freeform", "print('<b>')\n")


def test_free_text_that_is_cut_off_is_no_call():
    codec = formats.get("harmony", builtin_tools=["python"])
    completion = parse(PYTHON, codec, finish_reason="length")
    assert (completion.tool_calls, kinds(completion)) == ([], ["cut_off"])


def test_a_custom_tool_takes_free_text():
    tools = [{"type": "custom", "name": "patch"}]
    text = "<|channel|>commentary to=functions.patch<|message|>*** Begin<|call|>"
    assert calls_of(parse(text, tools=tools)) == [("patch", {"input": "*** Begin"})]


@pytest.mark.parametrize("text", [PYTHON, SEARCH])
def test_a_builtin_is_a_call_only_if_it_was_offered(text):
    offered = parse(text, formats.get("harmony", builtin_tools=["python", "browser"]))
    withheld = parse(text)
    assert (withheld.tool_calls, kinds(withheld)) == ([], ["doubtful"])
    assert withheld.problems[0].candidate.arguments == offered.tool_calls[0].arguments


@pytest.mark.parametrize("rest", ["<|channel|>", "commentary", " to=", "tide", "<|message|>", "{"])
def test_the_prompt_may_hold_the_start_of_the_header(rest):
    cut = CALL.index(rest)
    prompt = f"<|start|>user<|message|>Hi<|end|>{START}{CALL[:cut]}"
    assert calls_of(parse(CALL[cut:], prompt=prompt)) == [TIDE]


def test_the_prompt_may_open_the_body():
    completion = parse("Hm.<|end|>", prompt=f"{START}<|channel|>analysis<|message|>So, ")
    assert (completion.reasoning, completion.problems) == ("Hm.", [])
