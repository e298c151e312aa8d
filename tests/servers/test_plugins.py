"""The plugins inside the real servers' packages, found through their entry points."""

import pytest

import formats
from tests.engine.spelling import HARMONY, SPELLINGS, TOOLS
from tests.servers.drivers import Reply, Sglang, Vllm, encode
from tests.shared import shared_records

pytestmark = pytest.mark.heavy

both_servers = pytest.mark.parametrize("server", [Vllm, Sglang])
every_way = pytest.mark.parametrize("size", [1, 3, 16, 10**6, "whole"])

JSON = "formats-json"
CALL = '<tool_call>\n{"name": "save", "arguments": {"size": 1}}\n</tool_call>'
SAVED = ("save", {"size": 1})
STRICT = [{**TOOLS[0], "function": {**TOOLS[0]["function"], "strict": True}}]


def run(driver, text, size):
    return driver.whole(text) if size == "whole" else driver.streamed(text, size)


@both_servers
@every_way
def test_the_reported_cases_are_read_as_expected(server, size, caplog):
    for case in shared_records("cases/parse.jsonl"):
        caplog.clear()
        name, expected = f"formats-{case['format']}", case["expected"]
        prompt = formats.get(case["format"]).format.generation_prompt
        reply = run(server(name, name, case["tools"], prompt), case["text"], size)
        for field in ("reasoning", "content"):
            assert expected[field] in (None, getattr(reply, field).strip()), case["id"]
        calls = [(call["name"], call["arguments"]) for call in expected["tool_calls"]]
        assert repr(reply.calls) == repr(calls), case["id"]
        logged = [record for record in caplog.records if record.name == "formats"]
        assert bool(logged) == expected["problem"], case["id"]


@both_servers
@pytest.mark.parametrize("size", [1, "whole"])
@pytest.mark.parametrize("spelling", [*SPELLINGS, HARMONY], ids=lambda each: each.format)
def test_each_family_delivers_parallel_calls(server, size, spelling):
    name = f"formats-{spelling.format}"
    text = spelling.block(spelling.one("007"), spelling.one("格🌊"))
    calls = [("save", {"body": body, "size": 1}) for body in ("007", "格🌊")]
    assert run(server(name, name, TOOLS), text, size).calls == calls


@both_servers
def test_every_format_is_registered(server):
    for format in formats.names():
        name = f"formats-{format}"
        text = "<|channel|>final<|message|>Hi" if format == "harmony" else "Hi"
        assert server(name, name, TOOLS).streamed(text, 1) == Reply(content="Hi"), format


@both_servers
@every_way
@pytest.mark.parametrize(
    ("prompt", "text"),
    [("", "<think>Hm.</think>"), ("<think>\n", "Hm.</think>"), ("<think>", "<think>\nHm.</think>")],
    ids=["opened by the model", "opened by the prompt", "opened by both"],
)
def test_reasoning_text_and_calls_come_apart(server, size, prompt, text):
    reply = run(server(JSON, JSON, TOOLS, prompt), f"{text}On it.\n{CALL}", size)
    assert reply == Reply("Hm.", "On it.", [SAVED])


@every_way
@pytest.mark.parametrize(
    ("server", "reasoning", "expected"),
    [
        (Vllm, None, Reply("Hm.", "Hi.", [SAVED])),
        (Vllm, "deepseek_v3", Reply("Hm.", "Hi.", [SAVED])),
        (Sglang, None, Reply("", "<think>Hm.</think>Hi.", [SAVED])),
        (Sglang, "qwen3", Reply("Hm.", "Hi.", [SAVED])),
    ],
)
def test_the_tool_parser_works_without_our_reasoning_parser(size, server, reasoning, expected):
    assert run(server(JSON, reasoning, TOOLS), f"<think>Hm.</think>Hi.{CALL}", size) == expected


@both_servers
@every_way
@pytest.mark.parametrize(
    ("tool", "tools", "fields"),
    [(None, TOOLS, {}), (JSON, None, {}), (JSON, TOOLS, {"tool_choice": "none"})],
    ids=["no tool parser", "no tools", "none"],
)
def test_a_call_with_no_place_to_go_stays_in_the_text(server, size, tool, tools, fields):
    reply = run(server(tool, JSON, tools, **fields), f"<think>Hm.</think>Hi.{CALL}", size)
    assert reply == Reply("Hm.", f"Hi.{CALL}")


@both_servers
@every_way
def test_an_unreadable_call_alone_arrives_as_text(server, size):
    text = CALL.replace("1", "")
    assert run(server(JSON, JSON, TOOLS), text, size) == Reply(content=text)


@every_way
def test_vllm_sends_nothing_of_a_call_that_is_cut_off(size):
    driver = Vllm(JSON, JSON, TOOLS)
    driver.last_ids = encode("1")
    assert run(driver, CALL[:40], size) == Reply()


@every_way
def test_vllm_leaves_a_reply_in_the_callers_own_format_alone(size):
    driver = Vllm(JSON, None, TOOLS, "<think>", response_format={"type": "json_object"})
    assert run(driver, '{"a": "</think>"}', size) == Reply(content='{"a": "</think>"}')


def test_vllm_keeps_special_tokens_and_counts_hidden_reasoning():
    driver = Vllm(JSON, None, None, "<think>", include_reasoning=False)
    assert driver.grammar() is None and driver.request.skip_special_tokens is False
    assert driver.streamed("one two three</think>Hi", 1) == Reply(content="Hi")
    assert driver.parser.count_reasoning_tokens([]) == 3


@pytest.mark.parametrize(
    ("text", "has_ended"),
    [
        ("<think>a", False),
        ("<think>a</think>\n\n", True),
        ("</think>a<|im_end|>\n<|im_start|>assistant\n", False),
        ("</think><think>", False),
    ],
)
def test_vllm_s_engine_learns_where_reasoning_ends(text, has_ended):
    assert Vllm(JSON, JSON, TOOLS).parser.is_reasoning_end(encode(text)) == has_ended


def test_sglang_can_send_reasoning_in_one_piece():
    reasoning = Sglang(JSON, JSON, TOOLS, "<think>").reasoning
    reasoning.detector.stream_reasoning = False
    sent = [reasoning.parse_stream_chunk(chunk)[0] for chunk in ("a", " b", "</think>Hi", "!")]
    assert sent == ["", "", "a b", ""]


@both_servers
@pytest.mark.parametrize(
    ("tools", "fields", "accepted", "rejected"),
    [
        (TOOLS, {"tool_choice": "required"}, CALL, "Hi."),
        (TOOLS, {"tool_choice": {"type": "function", "function": {"name": "save"}}}, CALL, "Hi."),
        (STRICT, {}, "Hi.", CALL.replace("1", '"one"')),
        (STRICT, {"parallel_tool_calls": False}, CALL, f"{CALL}\n{CALL}"),
    ],
    ids=["required", "named", "strict", "serial"],
)
def test_the_server_gets_a_grammar_that_enforces_the_request(
    server, tools, fields, accepted, rejected
):
    from xgrammar import Grammar
    from xgrammar.testing import _is_grammar_accept_string as accepts

    grammar = Grammar.from_structural_tag(server(JSON, JSON, tools, **fields).grammar())
    assert accepts(grammar, accepted) and not accepts(grammar, rejected)


@both_servers
@pytest.mark.parametrize("spelling", SPELLINGS, ids=lambda each: each.format)
def test_each_family_has_a_grammar_that_xgrammar_compiles(server, spelling):
    from xgrammar import Grammar
    from xgrammar.testing import _is_grammar_accept_string as accepts

    name = f"formats-{spelling.format}"
    tag = server(name, name, TOOLS, tool_choice="required").grammar()
    assert not accepts(Grammar.from_structural_tag(tag), "Hi.")


@both_servers
def test_a_free_request_gets_no_grammar(server):
    assert server(JSON, JSON, TOOLS).grammar() is None
