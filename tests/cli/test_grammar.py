import json
from pathlib import Path

import pytest

import formats
from tests.grammar.samples import TOOLS, tool
from tests.tools.samples import INTEGER, array, record


@pytest.fixture
def grammar(cli):
    Path("tools.json").write_text(json.dumps(TOOLS))
    return lambda *arguments: cli("grammar", "tools.json", *arguments)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ((), {}),
        (("--dialect", "xgrammar"), {"dialect": "xgrammar"}),
        (("--tool-choice", "ping"), {"tool_choice": "ping"}),
        (("--tool-choice", '{"type": "any"}'), {"tool_choice": "required"}),
        (("--no-parallel",), {"parallel_calls": False}),
        (("--tokenizer", "o200k_harmony"), {"tokenizer": "o200k_harmony"}),
        (("--prompt", "prompt.txt"), {"prompt": "<think>"}),
    ],
)
def test_it_prints_the_codecs_grammar(grammar, arguments, options):
    Path("prompt.txt").write_text("<think>")
    expected = formats.get("json").grammar(TOOLS, **options).rstrip("\n") + "\n"
    assert grammar("--to", "json", *arguments) == (0, expected, "")


def test_keywords_that_are_not_enforced_are_listed_on_standard_error(cli):
    unique = tool("f", record(ids=array(INTEGER) | {"uniqueItems": True}))
    Path("tools.json").write_text(json.dumps([unique]))
    result = cli("grammar", "--tools", "tools.json", "-m", "openai/gpt-oss-20b", "-o", "out.lark")
    assert result.status == 0 and "<|constrain|>" in Path("out.lark").read_text()
    assert result.err == 'Not enforced, so check each call: tool "f": `uniqueItems` at $.ids\n'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "name a format"),
        (("-t", "json", "--tool-choice", "pong"), "not among the tools"),
        (("-t", "json", "--tool-choice", "{type"), "--tool-choice: JSON is malformed"),
        (("-t", "json", "--tools", "tools.json"), "give the tools once"),
        (("-t", "json", "-o", "tools.json"), "tools.json"),
    ],
)
def test_wrong_usage_is_explained(grammar, arguments, message):
    result = grammar(*arguments)
    assert (result.status, result.out) == (2, "") and message in result.err
    assert json.loads(Path("tools.json").read_text()) == TOOLS
