"""The plugins behind the servers' own endpoints, from a request's body to its response."""

import re
from functools import cache

import pytest

import formats
from formats import wire
from tests.servers.drivers import Reply, Vllm, tokenizer
from tests.servers.endpoints import Refusal, SglangEndpoints, VllmEndpoints, save_model
from tests.wire.replies import calls_of, every_protocol

pytestmark = pytest.mark.heavy

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])

SCHEMA = {"type": "object", "properties": {"size": {"type": "integer"}}, "required": ["size"]}
CALL = '<tool_call>\n{"name": "save", "arguments": {"size": 1}}\n</tool_call>'
XML = "<tool_call>\n<function=save>\n<parameter=size>\n1\n</parameter>\n</function>\n</tool_call>"
HARMONY = '<|channel|>commentary to=functions.save <|constrain|>json<|message|>{"size":1}'
ANALYSIS = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
SAVED = ("save", {"size": 1})
TEMPLATES = {"json": "qwen3", "qwen3.5": "qwen3_5_think", "harmony": "gptoss"}
NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}


@pytest.fixture(scope="module", params=[VllmEndpoints, SglangEndpoints], ids=["vllm", "sglang"])
def launch(request, tmp_path_factory):
    """Gives a server that was launched with the one flag, and any others."""

    @cache
    def launch(format, *flags):
        model = save_model(tmp_path_factory.mktemp("model"), TEMPLATES.get(format, "qwen3"))
        return request.param(model, "--tool-call-parser", f"formats-{format}", *flags)

    return launch


def body(protocol, strict=False, **fields):
    messages = [{"role": "user", "content": "Go."}]
    function = {"name": "save", "description": "Saves.", "parameters": SCHEMA, "strict": strict}
    if protocol == "anthropic":
        tool = {"name": "save", "description": "Saves.", "input_schema": SCHEMA}
        return {"messages": messages, "tools": [tool], "max_tokens": 99} | fields
    if protocol == "openai-responses":
        return {"input": messages, "tools": [{"type": "function", **function}]} | fields
    return {"messages": messages, "tools": [{"type": "function", "function": function}]} | fields


def ask(server, output, protocol="openai-chat", stream=False, stop="<|im_end|>", **fields):
    """The reply as an assistant message."""
    request = {key: value for key, value in body(protocol, **fields).items() if value is not None}
    response = server.ask(protocol, request | {"stream": stream}, output, stop)
    if stream:
        completion = wire.fold(protocol, response)
        assert not completion.problems
        return completion.message
    if protocol == "anthropic":
        return formats.load([response], shape=protocol).messages[0]
    if protocol == "openai-responses":
        response = {"type": "response.completed", "response": response}
    return wire.fold(protocol, [response]).message


def said(*args, **kwargs):
    message = ask(*args, **kwargs)
    return message.reasoning, message.text, calls_of(message)


@every_protocol
@both_ways
@pytest.mark.parametrize(
    ("format", "output", "stop"),
    [
        ("json", f"<think>\nHm.\n</think>\n\nHi 格🌊\n{CALL}\n{CALL}", "<|im_end|>"),
        ("qwen3.5", f"Hm.\n</think>\n\nHi 格🌊\n\n{XML}\n{XML}", "<|im_end|>"),
        (
            "harmony",
            f"{ANALYSIS}<|channel|>commentary<|message|>Hi 格🌊<|end|><|start|>assistant"
            f"{HARMONY}<|end|><|start|>assistant{HARMONY}",
            "<|call|>",
        ),
    ],
    ids=["json", "opened by the prompt", "harmony"],
)
def test_one_flag_parts_reasoning_text_and_calls(launch, protocol, stream, format, output, stop):
    reply = said(launch(format), output, protocol, stream, stop)
    assert reply == ("Hm.", "Hi 格🌊", [SAVED, SAVED])


@both_ways
@pytest.mark.parametrize(
    ("format", "fields", "output"),
    [("qwen3.5", NO_THINKING, XML), ("json", NO_THINKING, CALL), ("json", {}, CALL)],
    ids=["switched off", "switched off in json", "skipped by the model"],
)
def test_a_reply_without_reasoning_is_not_taken_for_it(launch, stream, format, fields, output):
    assert said(launch(format), f"Hi.\n{output}", stream=stream, **fields) == ("", "Hi.", [SAVED])


@both_ways
def test_a_call_drafted_in_reasoning_is_no_call(launch, stream):
    reply = said(launch("qwen3.5"), f"Maybe\n{XML}\n</think>\n\nNo.", stream=stream)
    assert reply == (f"Maybe\n{XML}", "No.", [])


@both_ways
@pytest.mark.parametrize(
    ("protocol", "fields"),
    [
        ("openai-chat", {"tools": None}),
        ("openai-chat", {"tool_choice": "none"}),
        ("openai-responses", {"tools": None}),
        ("anthropic", {"tools": None}),
    ],
)
def test_without_tools_only_reasoning_is_taken_out(launch, protocol, stream, fields):
    text = f"Hi.\n{CALL}\n{CALL[:30]}"
    reply = said(launch("json"), f"<think>Hm.</think>{text}", protocol, stream, **fields)
    assert reply == ("Hm.", text.strip(), [])


@both_ways
def test_harmony_without_tools_shows_no_header(launch, stream):
    output = f"{ANALYSIS}<|channel|>final<|message|>Hi."
    reply = said(launch("harmony"), output, stream=stream, stop="<|return|>", tools=None)
    assert reply == ("Hm.", "Hi.", [])


@every_protocol
@both_ways
@pytest.mark.parametrize(("stop", "text"), [(None, ""), ("<|im_end|>", CALL[:-15])])
def test_a_cut_off_call_is_text_only_if_the_model_stopped(launch, protocol, stream, stop, text):
    reply = said(launch("json"), f"<think>Hm.</think>{CALL[:-15]}", protocol, stream, stop)
    assert reply == ("Hm.", text, [])


@both_ways
def test_an_answer_in_the_callers_format_is_left_alone(launch, stream):
    server = launch("qwen3.5", "--reasoning-parser", "formats-qwen3.5")
    answer = f'{{"a": "{XML}"}}'
    fields = {"stream": stream, "strict": True, "response_format": {"type": "json_object"}}
    assert said(server, f"Hm.</think>{answer}", **fields) == ("Hm.", answer, [])
    assert server.waits_for_reasoning and not server.grammar
    assert said(server, answer, **fields, **NO_THINKING) == ("", answer, [])
    assert not server.waits_for_reasoning


@both_ways
def test_the_servers_own_reasoning_parser_may_come_first(launch, stream):
    server = launch("qwen3.5", "--reasoning-parser", "qwen3")
    reasoning, text, calls = said(server, f"Hm.</think>Hi.\n\n{XML}", stream=stream)
    assert (reasoning, text, calls) == ("Hm.", "Hi.", [SAVED])


@both_ways
@pytest.mark.parametrize(
    ("format", "output", "pattern"),
    [
        ("mistral-v13", '[TOOL_CALLS]save[ARGS]{"size": 1}', "[a-z0-9]{9}"),
        (
            "kimi-k2",
            "<|tool_calls_section_begin|><|tool_call_begin|>functions.save:0"
            '<|tool_call_argument_begin|>{"size": 1}<|tool_call_end|><|tool_calls_section_end|>',
            "functions.save:0",
        ),
    ],
    ids=["mistral", "kimi"],
)
def test_ids_are_such_as_the_chat_template_takes_back(launch, stream, format, output, pattern):
    (call,) = ask(launch(format), output, stream=stream).tool_calls
    assert re.fullmatch(pattern, call.id)


@both_ways
def test_a_built_in_parser_is_not_disturbed(launch, stream):
    server = launch("json", "--tool-call-parser", "hermes", "--reasoning-parser", "qwen3")
    reasoning, _, calls = said(server, f"<think>Hm.</think>{CALL}", stream=stream)
    assert (reasoning, calls) == ("Hm.", [SAVED])


@both_ways
def test_sglang_leaves_reasoning_in_the_text_on_request(tmp_path, stream):
    model = save_model(tmp_path, TEMPLATES["qwen3.5"])
    server = SglangEndpoints(model, "--tool-call-parser", "formats-qwen3.5")
    reply = said(server, f"Hm.</think>Hi.\n{XML}", stream=stream, separate_reasoning=False)
    assert reply == ("", "<think>Hm.</think>Hi.", [SAVED])


def test_our_reasoning_parser_before_another_tool_parser_is_refused(launch):
    with pytest.raises(formats.UsageError, match="needs --tool-call-parser formats-antml"):
        launch("json", "--reasoning-parser", "formats-antml")


NAMED = {"type": "function", "function": {"name": "save"}}
THOUGHT = "<think>\nHm.\n</think>\n\n"
WRONG = CALL.replace("1", '"one"')


@pytest.mark.parametrize(
    ("protocol", "fields", "accepted", "rejected"),
    [
        ("openai-chat", {"tool_choice": "required"}, CALL, "Hi."),
        ("openai-chat", {"tool_choice": NAMED}, THOUGHT + CALL, THOUGHT + "Hi."),
        ("openai-chat", {"strict": True}, THOUGHT + "Hi.", WRONG),
        ("openai-chat", {"parallel_tool_calls": False}, CALL, f"{CALL}\n{CALL}"),
        ("openai-responses", {"tool_choice": "required"}, THOUGHT + CALL, "Hi."),
        ("openai-responses", {"tool_choice": {"type": "function", "name": "save"}}, CALL, "Hi."),
        ("openai-responses", {"strict": True}, CALL, WRONG),
        ("anthropic", {"tool_choice": {"type": "any"}}, THOUGHT + CALL, "Hi."),
        ("anthropic", {"tool_choice": {"type": "tool", "name": "save"}}, CALL, WRONG),
    ],
    ids=range(9),
)
def test_the_engine_gets_a_grammar_that_enforces_the_request(
    launch, protocol, fields, accepted, rejected
):
    server = launch("json", "--reasoning-parser", "formats-json")
    calls = calls_of(ask(server, accepted, protocol, **fields))
    assert calls == [SAVED] * accepted.count(CALL) and not server.waits_for_reasoning
    assert server.allows(accepted) and not server.allows(rejected)


@pytest.mark.parametrize(
    ("format", "fields", "accepted", "rejected", "stop"),
    [
        ("qwen3.5", {}, f"Hm.\n</think>\n\n{XML}", XML, "<|im_end|>"),
        ("qwen3.5", NO_THINKING, XML, f"Hm.\n</think>\n\n{XML}", "<|im_end|>"),
        ("harmony", {}, ANALYSIS + HARMONY, f"{ANALYSIS}<|channel|>final<|message|>", "<|call|>"),
    ],
    ids=["reasoning open", "reasoning off", "harmony"],
)
def test_the_grammar_starts_where_the_prompt_ends(launch, format, fields, accepted, rejected, stop):
    server = launch(format)
    assert calls_of(ask(server, accepted, stop=stop, tool_choice="required", **fields)) == [SAVED]
    assert server.allows(accepted, stop) and not server.allows(rejected, stop)


def test_a_free_request_gets_no_grammar(launch):
    ask(launch("json"), "Hi.")
    assert launch("json").grammar is None


def test_a_tool_that_can_have_no_grammar_is_refused(launch):
    schema = {**SCHEMA, "properties": {"size": {"type": "integer", "minimum": 2, "maximum": 1}}}
    tool = {"name": "save", "parameters": schema}
    tools = [{"type": "function", "function": tool}]
    with pytest.raises(Refusal, match="size"):
        ask(launch("json"), CALL, tools=tools, tool_choice="required")


@pytest.fixture(scope="module")
def gpt_oss():
    """vLLM's parser for such a checkpoint. Its endpoints would fetch OpenAI's vocabulary."""
    from vllm.parser import ParserManager
    from vllm.plugins import load_general_plugins

    load_general_plugins()
    options = {"is_harmony": True, "tokenizer": tokenizer()}
    return ParserManager.get_parser("formats-harmony", "openai_gptoss", True, **options)


def test_vllm_reads_gpt_oss_chat_with_our_parser(gpt_oss):
    from vllm.parser.harmony import HarmonyParser

    driver = Vllm(None, "formats-harmony", body("openai-chat")["tools"], "<|start|>assistant")
    driver.kind, driver.parser = gpt_oss, gpt_oss(tokenizer())
    assert driver.streamed(ANALYSIS + HARMONY, 1) == Reply("Hm.", "", [SAVED])
    # The Responses endpoint insists on it.
    assert isinstance(driver.parser, HarmonyParser)


@pytest.mark.parametrize(
    ("fields", "word"),
    [
        ({"tool_choice": "required"}, "size"),
        ({"response_format": {"type": "json_object"}}, "final"),
    ],
)
def test_vllm_constrains_gpt_oss_inside_its_messages(gpt_oss, fields, word):
    request = Vllm(None, "formats-harmony", body("openai-chat")["tools"], **fields).request
    assert word in gpt_oss(tokenizer()).adjust_request(request).structured_outputs.structural_tag
