import json
from pathlib import Path

import pytest

from tests.cli.running import start
from tests.datasets.samples import EXAMPLES

REPLY = (EXAMPLES / "completion.txt").read_text()


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_file_gives_one_completion(cli, encoding, newline):
    Path("reply.txt").write_text(REPLY + "\n", encoding, newline=newline)
    [completion] = cli("parse", "reply.txt", "--from", "json").rows
    assert completion["tool_calls"][0].pop("id")
    assert completion == {
        "reasoning": "This needs current data.",
        "content": "I will check.",
        "tool_calls": [{"name": "get_weather", "arguments": {"city": "Oslo"}}],
        "problems": [],
    }


def test_a_cut_off_call_is_a_problem_and_no_failure(cli):
    Path("reply.txt").write_text(REPLY[:-18])
    result = cli("parse", "reply.txt", "-f", "json", "--events", "--finish-reason", "length")
    last = result.rows[-1]
    assert (result.status, last["type"], last["kind"]) == (0, "problem", "cut_off")


def test_a_problem_holds_the_text_of_broken_arguments(cli):
    Path("reply.txt").write_text(REPLY.replace('"Oslo"}', '"Oslo",}'))
    [found] = cli("parse", "reply.txt", "-f", "json").rows
    assert found["problems"][0]["arguments"] == '{"city": "Oslo",}'


def test_tools_type_inline_values(cli):
    Path("reply.txt").write_text(
        '<function_calls>\n<invoke name="get_forecast">\n<parameter name="city">1770</parameter>\n'
        '<parameter name="days">2</parameter>\n</invoke>\n</function_calls>'
    )
    [found] = cli("parse", "reply.txt", "-f", "antml", "--tools", EXAMPLES / "tools.json").rows
    assert found["tool_calls"][0]["arguments"] == {"city": "1770", "days": 2}


def test_the_prompt_says_that_reasoning_is_open(cli):
    Path("prompt.txt").write_text("<|im_start|>assistant\n<think>\n")
    Path("reply.txt").write_text("Hm.</think>Yes.")
    [found] = cli("parse", "reply.txt", "-f", "json", "--prompt", "prompt.txt").rows
    assert (found["reasoning"], found["content"]) == ("Hm.", "Yes.")


def test_a_file_in_another_encoding_is_named(cli):
    Path("reply.txt").write_text(REPLY, "utf-16")
    status, _, err = cli("parse", "reply.txt", "-f", "json")
    assert (status, err.startswith("formats: reply.txt: not UTF-8")) == (1, True)


def test_a_pipe_gives_events_before_it_ends():
    with start("parse", "-f", "json") as process:
        process.stdin.write(b"Hello")
        process.stdin.flush()
        assert json.loads(process.stdout.readline()) == {"type": "text_delta", "text": "Hello"}
        out, _ = process.communicate(b'<tool_call>{"name": "f", "arguments": {}}</tool_call>')
    kinds = [json.loads(line)["type"] for line in out.splitlines()]
    assert kinds == ["call_start", "arguments_delta", "call_end"]


def test_a_pipe_can_give_one_completion():
    out, _ = start("parse", "-", "-f", "json", "--completion").communicate(REPLY.encode())
    assert json.loads(out)["content"] == "I will check."
