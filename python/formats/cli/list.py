"""`formats list`."""

import click
import msgspec

from formats import registry, shapes


class _Entry(msgspec.Struct, frozen=True):
    name: str
    kind: str
    writable: bool
    summary: str


@click.command()
@click.option("--model", "-m", metavar="ID", help="List only the format of this model.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def command(model: str | None, as_json: bool) -> None:
    """List the formats and the shapes.

    A format is the text that a model reads and writes. A shape is the JSON of an API, a dataset
    or a log.

    \b
    Examples:
      formats list
      formats list --model unsloth/Qwen3-8B-GGUF
      formats list --json | jq -r .name
    """
    codecs = [registry.for_model(model)] if model else map(registry.get, registry.names())
    entries = [_Entry(codec.name, "format", True, codec.format.summary) for codec in codecs]
    if not model:
        entries += [
            _Entry(name, "shape", shape.is_writable, shape.summary)
            for name, shape in shapes.names().items()
        ]
    if as_json:
        click.echo(msgspec.json.Encoder().encode_lines(entries), nl=False)
        return
    width = max(len(entry.name) for entry in entries)
    for entry in entries:
        note = "" if entry.writable else " (read only)"
        click.echo(f"{entry.name:{width}}  {entry.kind:6}  {entry.summary}{note}")
