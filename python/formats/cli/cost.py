"""`formats cost`."""

import math
from collections.abc import Iterator, Sequence

import click
import msgspec
from rich.cells import cell_len

from formats import registry
from formats.cli.options import Target, read_tools, standard_input, target_options, tokenizer_option
from formats.cli.terminal import counted, printable
from formats.codec import Codec
from formats.errors import UsageError
from formats.tokens import load_tokenizer, o200k
from formats.tokens.costs import Cost, cost

_CORE = "json,antml,harmony"
_FORMATS_BESIDE_TOOLS = 4
_HIGHEST_RATE = 1e15
_BAR_WIDTH = 24
_EIGHTHS = " ▏▎▍▌▋▊▉"


class _Bill(msgspec.Struct, frozen=True):
    rate: float | None
    requests: int

    def price(self, tokens: int) -> float | None:
        return None if self.rate is None else round(tokens * self.requests * self.rate / 1e6, 10)


@click.command()
@click.argument("path", metavar="[TOOLS]", required=False, type=click.Path(allow_dash=True))
@target_options("--to", "-t", about=f"Formats with commas between, or all. {_CORE} by default.")
@tokenizer_option
@click.option(
    "--rate",
    "--price",
    metavar="PRICE",
    type=click.FloatRange(0),
    help="The price of a million input tokens.",
)
@click.option(
    "--requests",
    metavar="N",
    type=click.IntRange(1, 10**18),
    default=1,
    help="How many requests to price. One by default.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines, one for each format.")
def command(
    path: str | None,
    target: Target,
    tokenizer: str | None,
    rate: float | None,
    requests: int,
    as_json: bool,
) -> None:
    """Count and price the tokens that tools add to every request.

    TOOLS holds definitions in any provider's form, or records that offer them. Without
    --tokenizer or --model, every format is counted with the built-in o200k_harmony.

    \b
    Examples:
      formats cost tools.json
      formats cost tools.json --format all --rate 3 --requests 100000
      formats cost tools.json --model Qwen/Qwen3-8B
    """
    if rate is not None and not rate < _HIGHEST_RATE:
        raise UsageError(f"--rate must be a price, not {rate}")
    if rate is None and requests > 1:
        raise UsageError("--requests is for a price: add --rate, that of a million input tokens")
    codecs, tools = _codecs(target), read_tools(path or standard_input())
    loaded = load_tokenizer(target.tokenizer(tokenizer) or o200k.NAME)
    costs, bill = [cost(codec.renderer, tools, loaded) for codec in codecs], _Bill(rate, requests)
    if as_json:
        rows = [msgspec.structs.asdict(each) | {"price": bill.price(each.total)} for each in costs]
        click.echo(msgspec.json.Encoder().encode_lines(rows), nl=False)
        return
    lines = [*_by_tool(costs[:_FORMATS_BESIDE_TOOLS]), "", *_by_format(costs, bill), ""]
    lines.append(f"{counted(len(tools), 'tool')}, counted with {_one_line(loaded.name)}.")
    click.echo("\n".join(lines).encode())


def _codecs(target: Target) -> list[Codec]:
    if target.model:
        return [target.codec()]
    listed = (target.name or _CORE).replace(",", " ").split() or [""]
    names = registry.names() if listed == ["all"] else dict.fromkeys(listed)
    return [registry.get(name, **target.options) for name in names]


def _by_tool(costs: Sequence[Cost]) -> Iterator[str]:
    """The dearest first. The order and the bars are those of the first format."""
    first = costs[0].tools
    names = sorted(first, key=first.__getitem__, reverse=True)
    rows = [[_one_line(name), *(f"{each.tools[name]:,}" for each in costs)] for name in names]
    rows.append(["(preamble)", *(f"{each.preamble:,}" for each in costs)])
    sizes = [*map(first.__getitem__, names), costs[0].preamble]
    return _table(["Tool", *(each.format for each in costs)], rows, sizes)


def _by_format(costs: Sequence[Cost], bill: _Bill) -> Iterator[str]:
    costs = sorted(costs, key=lambda each: each.total)
    head, rows = ["Format", "Tokens"], [[each.format, f"{each.total:,}"] for each in costs]
    if bill.rate is not None:
        head.append(f"Price of {counted(bill.requests, 'request')}")
        prices = [bill.price(each.total) or 0 for each in costs]
        # Cents, and more where the lowest price would have fewer than three digits.
        places = max(2, 2 - math.floor(math.log10(prices[0]))) if prices[0] > 0 else 2
        for row, price in zip(rows, prices, strict=True):
            row.append(f"{price:,.{places}f}")
    return _table(head, rows, [each.total for each in costs])


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _table(head: list[str], rows: list[list[str]], sizes: list[int]) -> Iterator[str]:
    """Names stand on the left, figures on the right, and then a bar for each of `sizes`."""
    name_width, *widths = (max(map(cell_len, column)) for column in zip(head, *rows, strict=True))
    largest = max(1, *sizes)
    for (name, *figures), size in zip((head, *rows), (0, *sizes), strict=True):
        full, rest = divmod(round(max(size, 0) / largest * _BAR_WIDTH * 8), 8)
        cells = [name + " " * (name_width - cell_len(name)), *map(str.rjust, figures, widths)]
        yield "  ".join([*cells, "█" * full + _EIGHTHS[rest]]).rstrip()
