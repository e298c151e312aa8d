"""`formats grammar`."""

import warnings
from typing import Any

import click
import msgspec

from formats.cli.options import (
    Target,
    check_outputs,
    output_option,
    prompt_option,
    read_tools,
    standard_input,
    target_options,
    tokenizer_option,
    tools_option,
)
from formats.cli.terminal import say
from formats.datasets.files import read_text
from formats.datasets.writing import open_output
from formats.errors import UsageError
from formats.grammar import DIALECTS, GrammarWarning
from formats.tools import Toolset


@click.command()
@click.argument("path", metavar="[TOOLS]", required=False, type=click.Path(allow_dash=True))
@target_options("--to", "-t", about="The format: see `formats list`.")
@click.option(
    "--dialect",
    type=click.Choice(list(DIALECTS)),
    default="llguidance",
    help="A Lark grammar for llguidance (the default), or a structural tag for xgrammar.",
)
@click.option(
    "--tool-choice",
    metavar="CHOICE",
    default="auto",
    help="auto (the default), required, none, a tool's name, or an API's JSON object.",
)
@click.option(
    "--parallel/--no-parallel",
    default=True,
    help="Whether a reply may hold several calls. By default it may.",
)
@tools_option
@tokenizer_option
@prompt_option
@output_option("Write here, not to standard output.")
def command(
    path: str | None,
    target: Target,
    dialect: str,
    tool_choice: str,
    parallel: bool,
    tools: Toolset | None,
    tokenizer: str | None,
    prompt: str | None,
    output: str,
) -> None:
    """Write a decoding grammar that holds each call to its schema.

    TOOLS holds definitions in any provider's form. With a tokenizer, markers are written as its
    tokens. Keywords that the grammar cannot enforce are listed on standard error.

    \b
    Examples:
      formats grammar tools.json --to harmony
      formats grammar tools.json --model Qwen/Qwen3-8B --tool-choice required -o tools.lark
      formats grammar tools.json --to antml --dialect xgrammar --no-parallel
    """
    codec = target.codec()
    if tools is None:
        tools = read_tools(path or standard_input())
    elif path:
        raise UsageError("give the tools once: as TOOLS, or with --tools")
    check_outputs([each for each in (path, prompt) if each], output)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", GrammarWarning)
        grammar = codec.grammar(
            tools,
            _choice(tool_choice),
            dialect,
            target.tokenizer(tokenizer),
            parallel_calls=parallel,
            prompt=read_text(prompt) if prompt else None,
        )
    with open_output(output) as out:
        out.write(grammar.rstrip("\n").encode() + b"\n")
    for warning in caught:
        for gap in getattr(warning.message, "gaps", ()):
            say(f"Not enforced, so check each call: {gap}", "yellow")


def _choice(text: str) -> Any:
    try:
        return msgspec.json.decode(text, type=dict) if text.startswith("{") else text
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"--tool-choice: {error}") from None
