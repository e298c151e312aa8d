"""What `formats show` draws: titled blocks of styled text, in a terminal or on a page."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby

import click
from msgspec import Struct

from formats.cli.terminal import printable


class Span(Struct, frozen=True):
    """`kind` is a key of `STYLES`. A marker is drawn in bold."""

    text: str
    kind: str
    is_marker: bool = False


class Sheet(Struct, frozen=True):
    """One transcript or sample, turn by turn."""

    title: str
    turns: list[list[Span]]


class Style(Struct, frozen=True):
    """`ansi` is the colour of the text or, as one of 256, that of a token's background."""

    label: str
    ansi: str | tuple[int, int] | None


STYLES = {
    "framing": Style("framing", "bright_black"),
    "text": Style("text", None),
    "tools": Style("tools", "blue"),
    "reasoning": Style("reasoning", "magenta"),
    "call": Style("calls", "yellow"),
    "result": Style("results", "green"),
    "context": Style("context", (252, 248)),
    "trained": Style("trained", (157, 114)),
}
_TOKEN_KINDS = ("context", "trained")
_BLACK = 16


def coloured(sheets: Iterable[Sheet]) -> Iterator[str]:
    """Every turn starts a line, even in a format that runs them together."""
    for sheet in sheets:
        legend = " ".join(_paint(Span(STYLES[kind].label, kind), 0) for kind in _kinds(sheet))
        yield f"{click.style(_heading(sheet), bold=True)}  {legend}\n"
        for turn in sheet.turns:
            yield "".join([_paint(span, index) for index, span in enumerate(turn)])
            yield "" if turn[-1].text.endswith("\n") else "\n"
        yield "\n"


def _paint(span: Span, index: int) -> str:
    colour, text = STYLES[span.kind].ansi, printable(span.text)
    bold = span.is_marker or None
    if isinstance(colour, tuple):
        text, front, back = text.replace("\n", "↵\n"), _BLACK, colour[index % 2]
        lines = [line and click.style(line, front, back, bold=bold) for line in text.split("\n")]
    else:
        # Pagers forget a style at the end of each line.
        lines = [line and click.style(line, colour, bold=bold) for line in text.split("\n")]
    return "\n".join(lines)


def plain(sheets: Iterable[Sheet]) -> Iterator[str]:
    """With no colour to use, bars part the tokens and double brackets hold the trained ones."""
    for sheet in sheets:
        yield _heading(sheet) + "\n"
        spans = [span for turn in sheet.turns for span in turn]
        for kind, run in groupby(spans, lambda span: span.kind):
            text = printable(("│" if kind in _TOKEN_KINDS else "").join([s.text for s in run]))
            yield f"⟦{text}⟧" if kind == "trained" else text
        yield "\n\n"


def _heading(sheet: Sheet) -> str:
    return "── " + printable(sheet.title).replace("\n", " ")


def _kinds(sheet: Sheet) -> list[str]:
    used = {span.kind for turn in sheet.turns for span in turn}
    return [kind for kind in STYLES if kind in used]


def page(sheets: Iterable[Sheet]) -> Iterator[str]:
    yield _PAGE_HEAD
    for sheet in sheets:
        legend = " ".join(_element(Span(STYLES[kind].label, kind)) for kind in _kinds(sheet))
        title = escape(printable(sheet.title))
        yield f"<section>\n<header><h2>{title}</h2><p>{legend}</p></header>\n"
        for turn in sheet.turns:
            yield f"<pre>{''.join(map(_element, turn))}</pre>\n"
        yield "</section>\n"
    yield "</body>\n</html>\n"


def _element(span: Span) -> str:
    tag = "b" if span.is_marker else "span"
    text = escape(printable(span.text), quote=False)
    if span.kind in _TOKEN_KINDS:
        text = text.replace("\n", "↵\n")
    return f'<{tag} class="{span.kind}">{text}</{tag}>'


_PAGE_HEAD = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Transcripts</title>
<style>
:root { color-scheme: light dark; }
body { max-width: 62rem; margin: 0 auto; padding: 0 1rem; font: 14px/1.55 system-ui, sans-serif; }
section { margin: 1.5rem 0 3rem; }
header { position: sticky; top: 0; display: flex; flex-wrap: wrap; gap: 0 2rem; padding: .5rem 0;
  justify-content: space-between; background: Canvas; border-bottom: 2px solid #8886; }
h2, p { margin: 0; font-size: inherit; overflow-wrap: anywhere; }
p span { padding: .1rem .4rem; }
pre { margin: 0; padding: .5rem 0; border-bottom: 1px solid #8883; font: 13px/1.6 ui-monospace,
  monospace; white-space: pre-wrap; overflow-wrap: anywhere; }
pre b { background: color-mix(in srgb, currentColor 13%, transparent); border-radius: 3px; }
.framing { color: light-dark(#656d76, #9198a1); }
.tools { color: light-dark(#0550ae, #79c0ff); }
.reasoning { color: light-dark(#8250df, #d2a8ff); }
.call { color: light-dark(#a04100, #ffa657); }
.result { color: light-dark(#116329, #7ee787); }
.context { background: #8882; }
.trained { background: #2da44e40; }
pre .context:nth-child(even) { background: #8885; }
pre .trained:nth-child(even) { background: #2da44e80; }
</style>
</head>
<body>
"""
