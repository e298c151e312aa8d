import os
import pty
import resource
import signal
import subprocess

import pytest

import formats
from formats import shapes
from formats.cli import COMMANDS
from tests.cli.running import start
from tests.datasets.samples import WEATHER, chat, jsonl, numbered


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples(cli, name):
    status, out, _ = cli(name, "--help")
    assert status == 0
    assert f"formats {name}" in out.partition("Examples:")[2]


def test_list_names_every_format_and_shape(cli):
    names = [*formats.names(), *shapes.names()]
    assert [line.split()[0] for line in cli("list").out.splitlines()] == names
    assert [row["name"] for row in cli("list", "--json").rows] == names
    assert cli("list", "--model", "openai/gpt-oss-20b").out.split()[0] == "harmony"


def test_a_closed_pipe_ends_quietly_and_keeps_the_rejects(tmp_path):
    (tmp_path / "in.jsonl").write_bytes(numbered(200, padding=1000))
    with start("convert", "in.jsonl", "--to", "json", cwd=tmp_path) as process:
        process.stdout.readline()
        process.stdout.close()
        last_line = process.stderr.read().splitlines()[-1]
    assert (process.returncode, last_line) == (141, b"Refused 2 records, kept in in.rejects.jsonl.")
    assert (tmp_path / "in.rejects.jsonl").read_bytes().count(b"\n") == 2


@pytest.mark.parametrize(
    ("number", "said"), [(signal.SIGINT, b"formats: interrupted\n"), (signal.SIGTERM, b"")]
)
def test_a_signal_leaves_no_file_behind(tmp_path, number, said):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    arguments = ("convert", "-", "--to", "json", "-o", "out.jsonl")
    with start(*arguments, cwd=tmp_path, preexec_fn=as_in_a_terminal) as process:
        process.stdin.write(numbered(100))
        process.stdin.flush()
        assert process.stderr.readline().startswith(b"<stdin>:100: ")
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (128 + number, said)
    assert os.listdir(tmp_path) == []


def test_a_full_disk_gets_one_line_and_leaves_no_file(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    process = start("convert", WEATHER, "--to", "json", "-o", "o", cwd=tmp_path, preexec_fn=limit)
    assert process.communicate()[1] == b"formats: o: File too large\n"
    assert (process.returncode, os.listdir(tmp_path)) == (1, [])


def test_raw_text_is_exact_in_a_pipe_and_cannot_steer_a_terminal():
    arguments, data = ("prompt", "--to", "json", "--raw"), jsonl([chat("a\x1b[2J\x9bb")])
    assert "a\x1b[2J\x9bb".encode() in start(*arguments).communicate(data)[0]
    screen, terminal = pty.openpty()
    start(*arguments, stdout=terminal).communicate(data)
    os.close(terminal)
    with open(screen, "rb") as shown:
        assert rb"a\u001b[2J\u009bb" in shown.read1()


def test_output_redirected_onto_the_input_is_refused(tmp_path):
    (path := tmp_path / "in.jsonl").write_bytes(WEATHER.read_bytes())
    with path.open("ab") as file:
        process = start("convert", path, "--to", "json", stdout=file, stdin=subprocess.DEVNULL)
        assert b"is also the input" in process.communicate()[1]
    assert path.read_bytes() == WEATHER.read_bytes()
