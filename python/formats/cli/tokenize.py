"""`formats tokenize`."""

import click

from formats.cli.options import (
    Source,
    Target,
    drop_option,
    source_options,
    target_options,
    tokenizer_option,
)
from formats.cli.running import Runner, runner_options
from formats.datasets.tokenizing import Tokenize
from formats.tokens import encoder_for


@click.command()
@target_options("--to", "-t", about="The format: see `formats list`.")
@tokenizer_option
@source_options
@drop_option
@click.option("--last-turn-only", is_flag=True, help="Train on just the last assistant turn.")
@click.option(
    "--max-tokens",
    "--max-length",
    metavar="N",
    type=click.IntRange(1),
    help="Refuse a record that has a longer sample. None is ever cut.",
)
@runner_options
def command(
    target: Target,
    tokenizer: str | None,
    source: Source,
    drop: frozenset[str],
    last_turn_only: bool,
    max_tokens: int | None,
    runner: Runner,
) -> None:
    """Make training data: token ids, with labels for the replies.

    Each row is {"input_ids": [...], "labels": [...]} and the record's own keys, as TRL's
    SFTTrainer takes them. Where the format's history rule changes earlier turns, a conversation
    gives several rows. IN is as for `formats convert`.

    \b
    Examples:
      formats tokenize chats.jsonl --to harmony -o train.parquet
      formats tokenize chats.jsonl --model Qwen/Qwen3-8B --max-tokens 8192 -o train.jsonl
      formats tokenize chats.jsonl --to antml --tokenizer ./my-model --last-turn-only
    """
    codec = target.codec()
    loaded = encoder_for(codec.format, target.tokenizer(tokenizer)).tokenizer
    runner.run(source, Tokenize(codec, loaded, drop, last_turn_only, max_tokens), "Tokenized")
