"""`formats prompt`."""

import click

from formats.cli.options import Source, codec_options, drop_option, source_options
from formats.cli.running import Runner, runner_options
from formats.codec import Codec
from formats.datasets.jobs import Prompt, PromptEachCall


@click.command()
@codec_options("--to", "-t")
@source_options
@drop_option
@click.option(
    "--each-call",
    is_flag=True,
    help="Make an eval set: the prompt before each turn of calls, and the calls expected.",
)
@click.option("--raw", is_flag=True, help="Print prompts as plain text, not as JSON Lines.")
@runner_options
def command(
    codec: Codec, source: Source, drop: frozenset[str], each_call: bool, raw: bool, runner: Runner
) -> None:
    """Render what the model sees next.

    Each row is {"prompt": "..."} and the record's own keys. IN is as for `formats convert`.

    \b
    Examples:
      formats prompt request.json --to harmony --raw
      formats prompt chats.jsonl --model Qwen/Qwen3-8B -O thinking=false
      formats prompt chats.jsonl --to json --each-call -o evals.jsonl
    """
    job = PromptEachCall(codec, drop) if each_call else Prompt(codec, drop)
    runner.run(source, job, "Rendered", runner.plain_text("prompt") if raw else None)
