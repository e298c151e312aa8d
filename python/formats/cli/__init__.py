"""The `formats` command. Each subcommand is `command` in the module of its name."""

import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from formats._core import __version__
from formats.cli.terminal import say
from formats.errors import FormatsError, UsageError

COMMANDS = ("convert", "parse", "prompt", "tokenize", "show", "check", "cost", "grammar", "list")

EXIT_REFUSED = 1
EXIT_USAGE = 2
_EXIT_SIGNAL = 128
_SIGPIPE = 13


class _Commands(click.Group):
    """Imports a subcommand when it is used, and turns every expected failure into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"formats.cli.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            _silence_output()
            sys.exit(_EXIT_SIGNAL + _SIGPIPE)
        except KeyboardInterrupt:
            _fail("interrupted", _EXIT_SIGNAL + signal.SIGINT)
        except UsageError as error:
            _fail(str(error), EXIT_USAGE)
        except FormatsError as error:
            _fail(str(error), EXIT_REFUSED)
        except MemoryError:
            _fail(
                "out of memory: a record is too large, or there are too many workers", EXIT_REFUSED
            )
        except OSError as error:
            _silence_output()
            place = f"{error.filename}: " if error.filename else ""
            _fail(f"{place}{error.strerror or error}", EXIT_REFUSED)


def _fail(message: str, status: int) -> NoReturn:
    say(f"formats: {message}", "red")
    sys.exit(status)


def _silence_output() -> None:
    """Python flushes standard output as it exits, which would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


@click.group(
    "formats",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, "-V", "--version")
def commands() -> None:
    """Convert, render and parse the tool-call formats of language models.

    \b
    Examples:
      formats convert chats.jsonl --to harmony -o harmony.jsonl
      formats parse reply.txt --model Qwen/Qwen3-8B
      formats show chats.jsonl --to json

    Data goes to standard output, and all else to standard error. The exit status is 0 when all
    is done, 1 when some records were refused, and 2 for wrong usage.
    """


def main() -> None:
    # As an exception, termination removes half-written files just as Ctrl-C does.
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(_EXIT_SIGNAL + received))
    commands(prog_name="formats")
