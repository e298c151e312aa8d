import json
from tempfile import NamedTemporaryFile

import pytest
from click.testing import CliRunner

from formats.cli import commands
from tests.shared import shared_path
from tests.tools.samples import EDIT, INTEGER, STRING, array, define, record

DESCRIBED = {"type": "string", "description": "Text."}


def call(id, name="f", /, **edit):
    arguments = {"path": "p", "edits": [{"oldText": "a", "newText": "b", **edit}]}
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {
        "role": "assistant",
        "tool_calls": [{"id": id, "type": "function", "function": function}],
    }


def result(id):
    return {"role": "tool", "tool_call_id": id, "content": "ok"}


def chat(*messages):
    return {"messages": [{"role": "user", "content": "Go."}, *messages], "tools": [define(EDIT)]}


def check(records, *options):
    lines = [each if isinstance(each, str) else json.dumps(each) for each in records]
    with NamedTemporaryFile("w") as file:
        file.write("\n".join(lines))
        file.flush()
        return CliRunner().invoke(commands, ["check", file.name, *options])


def report(records, *options):
    run = check(records, "--json", *options)
    found = json.loads(run.stdout)
    assert run.exit_code == min(found["errors"], 1)
    return found


CHATS = [
    chat(call("1"), result("1"), call("2", unique=True), result("2"), result("9")),
    chat(call("1", unique=1, id="x"), result("1"), call("1", "g\x1b[2J"), result("1")),
    '{"messages": 5}',
    chat(call("1", oldText=5)),
]


def test_transcripts_are_counted_by_tool_and_kind():
    found = report(CHATS)
    assert found["by_tool"]["f"] == {
        "calls": 4,
        "invalid": 3,
        "kinds": {"unknown_key": 2, "type": 1},
        "invented_keys": {"unique": 2, "id": 1},
    }
    assert found["by_tool"]["g\x1b[2J"]["kinds"] == {"unknown_tool": 1}
    ones = ("orphan_results", "repeated_ids", "unanswered_calls", "unreadable_records", "tools")
    assert [found[key] for key in ones] == [1] * len(ones)


def test_the_text_names_the_first_place_of_each_fault():
    run = check(CHATS)
    assert run.exit_code == 1
    assert ":1: message 4: f: $.edits[0].unique: unknown key" in run.stdout
    assert 'invented keys: "unique" 2, "id" 1' in run.stdout
    assert "\x1b" not in run.stdout


def test_open_rules_admit_unlisted_keys():
    assert report([chat(call("1", unique=True))], "--open")["errors"] == 0


def test_calls_without_definitions_are_unchecked_until_tools_are_given(tmp_path):
    log = {"messages": chat(call("1", unique=True))["messages"]}
    (tools := tmp_path / "tools.json").write_text(json.dumps([define(EDIT)]))
    assert "1 call had no schema" in check([log]).stdout
    assert report([log])["errors"] == 0
    assert report([log], "--tools", str(tools))["invalid_calls"] == 1


@pytest.mark.parametrize(
    ("parameters", "severity", "kind"),
    [
        (record(a=STRING), "warning", "missing_description"),
        (record(["b"], a=DESCRIBED), "error", "undeclared_required"),
        (record(a={**DESCRIBED, "type": "strng"}), "error", "bad_schema"),
        ("text", "error", "bad_definition"),
        (record(a=DESCRIBED | array(record(b=INTEGER))), "warning", "nested_array"),
        (record(a=DESCRIBED | array(STRING) | {"uniqueItems": True}), "warning", "unenforceable"),
        (record(a=DESCRIBED) | {"minProperties": 1}, "warning", "unenforceable"),
        (record(a=DESCRIBED | {"pattern": r"(a)\1"}), "warning", "unenforceable"),
        (record(a=DESCRIBED | {"pattern": "(?i)a"}), "warning", "unenforceable"),
        (record(a=DESCRIBED | {"pattern": "a(?!b)"}), "warning", "unenforceable"),
        (record(a=DESCRIBED | {"pattern": r"(?:a)\\1[(?=]"}), None, None),
        (record(a=DESCRIBED | array(STRING)), None, None),
        ({**record(a=DESCRIBED), "allOf": [record(["a"], b=STRING)]}, None, None),
    ],
)
def test_definitions_are_linted(parameters, severity, kind):
    found = report([{"name": "f", "description": "F.", "parameters": parameters}])["findings"]
    assert [(each["severity"], each["kind"]) for each in found] == (
        [(severity, kind)] if kind else []
    )


@pytest.mark.parametrize(
    "wrap",
    [
        lambda tools: tools,
        lambda tools: [tools],
        lambda tools: [json.dumps(tools, indent=2)],
        lambda tools: [{"tools": tools}],
        lambda tools: [{"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}}],
    ],
)
def test_a_repeated_name_is_found_in_any_layout(wrap):
    found = report(wrap([define(EDIT), {"name": "f", "inputSchema": record()}]))
    assert (found["tools"], found["errors"], found["findings"][0]["kind"]) == (
        2,
        1,
        "repeated_name",
    )


def test_a_misspelled_type_is_not_taken_for_a_providers_own_tool():
    [finding] = report([{"type": "Function", "function": {"name": "f"}}])["findings"]
    assert (finding["kind"], '"Function"' in finding["message"]) == ("bad_definition", True)


def test_an_empty_input_is_an_error():
    run = check([])
    assert run.exit_code == 1
    assert "no records found" in run.stderr


@pytest.mark.parametrize("name", ["mcp_github_tools.json", "openai_tools_retail.jsonl"])
def test_sound_real_files_pass(name):
    run = CliRunner().invoke(commands, ["check", str(shared_path(f"transcripts/{name}"))])
    assert run.exit_code == 0
    assert ": 0 errors" in run.stdout
