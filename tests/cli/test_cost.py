import json
from pathlib import Path

import pytest

import formats
from tests.datasets.samples import EXAMPLES
from tests.tokens.vocabularies import CHATML, byte_level, saved

TOOLS = EXAMPLES / "tools.json"
DEFINITIONS = json.loads(TOOLS.read_text())


def added_by(tools, name, tokenizer=None):
    chat = formats.load([{"role": role, "content": "Hi."} for role in ("system", "user")])
    codec = formats.get(name)
    with_tools, without = (codec.encode_prompt(chat, tokenizer, tools=each) for each in (tools, []))
    return len(with_tools) - len(without)


def test_the_total_is_what_the_tools_add_to_a_prompt(cli, tmp_path):
    [built_in] = cli("cost", TOOLS, "--model", "openai/gpt-oss-20b", "--json").rows
    assert built_in["total"] == added_by(DEFINITIONS, "harmony")
    folder = saved(byte_level(CHATML), tmp_path)
    [given] = cli("cost", TOOLS, "--to", "antml", "--tokenizer", folder, "--json").rows
    assert given["total"] == added_by(DEFINITIONS, "antml", folder)


def test_a_tool_costs_what_leaving_it_out_saves(cli):
    [row] = cli("cost", TOOLS, "--to", "harmony", "--json").rows
    assert row["tools"]["get_weather"] == row["total"] - added_by(DEFINITIONS[1:], "harmony")


def test_every_format_is_counted_without_a_tokenizer(cli):
    rows = cli("cost", TOOLS, "--format", "all", "--json").rows
    assert [row["format"] for row in rows] == formats.names()
    assert all(min(row["tools"].values()) > 20 and 0 <= row["preamble"] < 400 for row in rows)


@pytest.mark.parametrize(("rate", "requests"), [(3, 1_000_000), (0.05, 1), (0, 7)])
def test_the_price_is_for_a_million_tokens(cli, rate, requests):
    arguments = ("cost", TOOLS, "--to", "harmony", "--rate", rate, "--requests", requests)
    price = added_by(DEFINITIONS, "harmony") * rate * requests / 1e6
    assert cli(*arguments, "--json").rows[0]["price"] == pytest.approx(price)
    line = next(line for line in cli(*arguments).out.splitlines() if line.startswith("harmony"))
    assert float(line.split()[2]) == pytest.approx(price, rel=0.01)


def test_the_table_has_the_dearest_tool_first_with_the_longest_bar(cli):
    tools = [{"name": "cheap"}, {"name": "dear", "description": "It is long. " * 50}]
    Path("tools.json").write_text(json.dumps(tools))
    head, dear, cheap, *_ = map(str.split, cli("cost", "tools.json").out.splitlines())
    assert (head, dear[0], cheap[0]) == (["Tool", "json", "antml", "harmony"], "dear", "cheap")
    assert len(dear[-1]) == 24 > 4 * len(cheap[-1])


def test_a_name_cannot_steer_the_terminal_or_add_a_row(cli):
    Path("tools.json").write_text(json.dumps([{"name": "a\x1b[2J\nb"}]))
    assert "a\\x1b[2J\\nb" in cli("cost", "tools.json", "--to", "json").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("none.json",), "none.json"),
        ((TOOLS, "--to", "json,harmonie"), "did you mean harmony"),
        ((TOOLS, "--rate", "nan"), "--rate"),
        ((TOOLS, "--rate", "1e308", "--requests", 10**9), "--rate"),
        ((TOOLS, "--rate", "-1"), "--rate"),
        ((TOOLS, "--requests", 5), "add --rate"),
    ],
)
def test_wrong_usage_gets_a_message(cli, arguments, message):
    result = cli("cost", *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
