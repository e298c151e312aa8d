"""Two ways to run the command: in this process, which is quick, and as a process of its own."""

import subprocess
import sys
from typing import NamedTuple

import pytest

from formats.cli import commands
from tests.datasets.samples import rows

FORMATS = [sys.executable, "-m", "formats"]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return rows(self.out.encode())


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs `formats` in an empty folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            commands([str(argument) for argument in arguments])
        return Result(stop.value.code, *capfd.readouterr())

    return run


def start(*arguments, **streams):
    piped = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*FORMATS, *map(str, arguments)], **piped | streams)
