import json
import tarfile
from pathlib import Path

import pytest

import formats
from tests.datasets.samples import EXAMPLES, IMAGE, WEATHER, chat, jsonl, rows

RECORDS = rows(WEATHER.read_bytes())


def calls(records):
    messages = [message for record in records for message in formats.load(record).messages]
    return [(call.name, call.arguments) for message in messages for call in message.tool_calls]


@pytest.mark.parametrize(
    ("flags", "codec"),
    [
        (["--to", "harmony"], formats.get("harmony")),
        (["-f", "JSON"], formats.get("json")),
        (["--model", "openai/gpt-oss-20b"], formats.get("harmony")),
        (["--format", "antml", "-O", "prefix=x:"], formats.get("antml", prefix="x:")),
    ],
)
def test_rows_hold_the_transcript_and_the_records_own_keys(cli, flags, codec):
    result = cli("convert", WEATHER, *flags)
    assert result.rows == [{"id": r["id"], "text": codec.render(formats.load(r))} for r in RECORDS]
    assert (result.status, result.err.splitlines()[0]) == (0, "Converted 3 records.")


@pytest.mark.parametrize("target", ["harmony", "antml", "anthropic", "sharegpt"])
@pytest.mark.parametrize("name", ["out.jsonl.zst", "out.json", "out.parquet"])
def test_output_converts_back_with_no_from(cli, target, name):
    assert cli("convert", WEATHER, "--to", target, "-o", name)[:2] == (0, "")
    assert calls(cli("convert", name, "--to", "openai-chat").rows) == calls(RECORDS)


@pytest.mark.parametrize("name", ["harmony", "json", "antml"])
@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_raw_transcript_saved_on_windows_converts_back(cli, name, ending):
    Path("in.jsonl").write_bytes(jsonl(RECORDS[:1]))
    text = cli("convert", "in.jsonl", "--to", name, "--raw").out
    Path("chat.txt").write_text(text + ending, encoding="utf-8-sig", newline="\r\n")
    assert cli("convert", "chat.txt", "--to", name, "--raw").out == text


def test_tools_may_be_a_json_string_or_come_from_a_file(cli):
    clean = cli("convert", WEATHER, "--to", "json").out
    Path("a.jsonl").write_bytes(jsonl(r | {"tools": json.dumps(r["tools"])} for r in RECORDS))
    Path("b.jsonl").write_bytes(jsonl({"id": r["id"], "messages": r["messages"]} for r in RECORDS))
    assert cli("convert", "a.jsonl", "--to", "json").out == clean
    assert (
        cli("convert", "b.jsonl", "--to", "json", "--tools", EXAMPLES / "tools.json").out == clean
    )


def test_a_refusal_names_its_place_its_cause_and_the_way_out(cli):
    Path("in.jsonl").write_bytes(jsonl([chat("a"), chat([IMAGE])]))
    refused = cli("convert", "in.jsonl", "--to", "json", "--quiet")
    first, last = refused.err.splitlines()
    assert (refused.status, len(refused.rows)) == (1, 1)
    assert first.startswith("in.jsonl:2: message 1: ")
    assert "--drop media" in first
    assert last == "Refused 1 record, kept in in.rejects.jsonl."
    dropped = cli("convert", "in.jsonl", "--to", "json", "--drop", "hosted,media")
    assert (dropped.status, len(dropped.rows)) == (0, 2)
    assert "1 media parts dropped" in dropped.err


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (json.dumps({"data": RECORDS}).encode(), "'data' holds a list of records"),
        (json.dumps({"tools": RECORDS[0]["tools"]}).encode(), "give such a file to --tools"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (tarfile.TarInfo("chats.jsonl").tobuf(), "unpack it"),
    ],
)
def test_a_file_of_something_else_is_named_for_what_it_is(cli, data, cause):
    Path("in").write_bytes(data)
    status, out, err = cli("convert", "in", "--to", "json")
    assert (status, out, cause in err) == (1, "", True)


def test_data_in_a_message_cannot_steer_the_terminal(cli):
    Path("\x1b[2J.jsonl").write_bytes(jsonl([{"\x1b]0;title\x07\n": 1}]))
    result = cli("convert", "\x1b[2J.jsonl", "--to", "json")
    assert result.err.startswith("\\x1b[2J.jsonl:1: ")
    assert all(line.isprintable() for line in result.err.splitlines())


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--to or --model"),
        (["--to", "harmonie"], "harmony"),
        (["--to", "codex"], "only read"),
        (["--to", "anthropic", "--raw"], "is a shape"),
        (["--to", "json", "--from", "nothing"], "'nothing'"),
        (["--to", "json", "--drop", "pictures"], "media"),
        (["--to", "json", "-O", "thinking"], "KEY=VALUE"),
        (["--to", "json", "-O", "thinkin=false"], "thinking"),
        (["--to", "json", "--model", "Qwen/Qwen3-8B"], "one or the other"),
        (["--model", "Qwen/Qwem3-8B"], "Qwen/Qwen3-8B"),
        (["--to", "json", "absent.jsonl"], "absent.jsonl: no such file"),
        (["--to", "json", "--tools", "absent.json"], "absent.json: no such file"),
        (["--to", "json", "-o", "out.csv"], ".csv is not written"),
        (["--to", "json", "--raw", "-o", "out.parquet"], "plain text"),
        (["--to", "json", "--address", "auto"], "--engine ray"),
    ],
)
def test_wrong_usage_gets_one_line(cli, flags, cause):
    status, out, err = cli("convert", WEATHER, *flags)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("command", ["convert", "show", "parse"])
def test_output_never_replaces_the_file_of_tools(cli, command):
    Path("tools.json").write_bytes(tools := (EXAMPLES / "tools.json").read_bytes())
    status, _, err = cli(command, WEATHER, "-f", "json", "--tools=tools.json", "-o", "./tools.json")
    assert (status, "is also the input" in err) == (2, True)
    assert Path("tools.json").read_bytes() == tools
