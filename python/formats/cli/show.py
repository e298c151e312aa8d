"""`formats show`."""

import os
import sys
from collections.abc import Iterator
from itertools import islice

import click

from formats import registry, shapes
from formats.cli import EXIT_REFUSED, views
from formats.cli.options import (
    Source,
    Target,
    check_outputs,
    drop_option,
    output_option,
    source_options,
    target_options,
    tokenizer_option,
)
from formats.cli.sheets import Texts, Tokens
from formats.cli.terminal import say
from formats.cli.views import Sheet
from formats.codec import Codec
from formats.conversation import Conversation
from formats.datasets.files import STANDARD_STREAM, display_name
from formats.datasets.records import Record
from formats.datasets.task import Refusal
from formats.datasets.writing import open_output, write_lines
from formats.errors import FormatsError, LoadError, UsageError

_DEFAULT_FORMAT = "harmony"


@click.command()
@target_options("--to", "-t", about="The format to show. A transcript's own, or else harmony.")
@source_options
@drop_option
@click.option("--prompt", is_flag=True, help="Show what the model sees next.")
@click.option("--tokens", is_flag=True, help="Draw token borders and the loss mask.")
@tokenizer_option
@click.option("--html", is_flag=True, help="Write a page. So does an OUT that ends in .html.")
@click.option("--skip", metavar="N", type=click.IntRange(0), default=0, help="Skip N records.")
@click.option("--limit", "-n", metavar="N", type=click.IntRange(1), help="Show only N records.")
@click.option("--color/--no-color", default=None, help="On by default in a terminal.")
@output_option("Write here, not to standard output.")
def command(
    target: Target,
    source: Source,
    drop: frozenset[str],
    prompt: bool,
    tokens: bool,
    tokenizer: str | None,
    html: bool,
    skip: int,
    limit: int | None,
    color: bool | None,
    output: str,
) -> None:
    """Show transcripts in colour, in the terminal or as one HTML page.

    IN is as for `formats convert`.

    \b
    Examples:
      formats show chats.jsonl --to json -n 1
      formats show chats.jsonl --color | less -R
      formats show session.jsonl --to antml -o session.html
      formats show chats.jsonl --to harmony --tokens -n 1
    """
    check_outputs(source.files, output)
    if html or output.lower().endswith((".html", ".htm")):
        draw = views.page
    else:
        draw = views.coloured if (_has_colour(output) if color is None else color) else views.plain
    if tokenizer and not tokens:
        raise UsageError("--tokenizer is for token borders: add --tokens")
    view = Tokens(prompt, drop, target.tokenizer(tokenizer)) if tokens else Texts(prompt, drop)
    refused = 0

    def sheets() -> Iterator[Sheet]:
        nonlocal refused
        record = None
        for record in islice(source.records(), skip, limit and skip + limit):
            try:
                conversations = source.loader.load(record)
                codec = target.codec(_own_format(source, record))
                for conversation in conversations:
                    yield from view(codec, conversation, _title(record, conversation, codec))
            except UsageError:
                raise
            except FormatsError as error:
                say(str(Refusal(record, str(error))), "red")
                refused += 1
        if record is None:
            raise LoadError(f"{', '.join(map(display_name, source.files))}: no records found")

    with open_output(output) as file:
        write_lines((text.encode() for text in draw(sheets())), file)
    if refused:
        sys.exit(EXIT_REFUSED)


def _has_colour(output: str) -> bool:
    if os.environ.get("NO_COLOR") or output != STANDARD_STREAM:
        return False
    return os.isatty(1) or bool(os.environ.get("FORCE_COLOR"))


def _own_format(source: Source, record: Record) -> str:
    name = source.loader.shape or shapes.detect(record.decode(), source.loader.messages_key)
    return name if name in registry.names() else _DEFAULT_FORMAT


def _title(record: Record, conversation: Conversation, codec: Codec) -> str:
    known = conversation.metadata.get("id")
    return f"{record.file}:{record.line} · {'' if known is None else f'{known} · '}{codec.name}"
