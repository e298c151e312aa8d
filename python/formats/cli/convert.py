"""`formats convert`."""

import click

from formats import shapes
from formats.cli.options import (
    Source,
    Target,
    drop_option,
    source_options,
    target_options,
)
from formats.cli.running import Runner, runner_options
from formats.datasets.jobs import Dump, Render
from formats.errors import UsageError
from formats.shapes.loading import check_name


@click.command()
@target_options("--to", "-t", about="The format or shape to write: see `formats list`.")
@source_options
@drop_option
@click.option("--raw", is_flag=True, help="Print transcripts as plain text, not as JSON Lines.")
@runner_options
def command(
    target: Target, source: Source, drop: frozenset[str], raw: bool, runner: Runner
) -> None:
    """Convert conversations to another format or shape.

    IN is JSON, JSON Lines (also gzip or zstd), Parquet, a transcript in plain text, a folder of
    files, or - for standard input. A record that cannot be converted without loss goes to a
    rejects file, and the rest go on.

    \b
    Examples:
      formats convert chats.jsonl --to harmony -o harmony.jsonl
      formats convert chats.jsonl --model Qwen/Qwen3-8B --raw
      formats convert logs/ --to openai-chat --drop media -o chats.jsonl.zst
      cat harmony.jsonl | formats convert - --to anthropic
    """
    if target.name:
        check_name(target.name)
    if target.name and target.name in shapes.names():
        if raw or target.options:
            raise UsageError(f"{target.name} is a shape: --raw and --option are for formats")
        if not shapes.names()[target.name].is_writable:
            raise UsageError(f"{target.name} is only read: `formats list` shows what is written")
        runner.run(source, Dump(target.name, drop), "Converted")
    else:
        layout = runner.plain_text("text") if raw else None
        runner.run(source, Render(target.codec(), drop), "Converted", layout)
