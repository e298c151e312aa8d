"""`formats check`."""

import sys
from collections.abc import Iterator
from typing import Any

import click
import msgspec

from formats.cli import EXIT_REFUSED
from formats.cli.options import Source, source_options
from formats.cli.terminal import counted, escaped, printable
from formats.datasets.files import display_name
from formats.errors import FormatsError, LoadError, UsageError
from formats.tools.audit import Audit, Finding
from formats.tools.definitions import is_definition
from formats.tools.values import show

_SHOWN_OF_A_KIND = 10
_LISTING_KEYS = frozenset(("tools", "functions", "nextCursor", "_meta"))


@click.command()
@source_options
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as one JSON object.")
@click.option("--all", "shows_all", is_flag=True, help="List every finding, not ten of a kind.")
@click.option(
    "--open",
    "is_open",
    is_flag=True,
    help="Plain JSON Schema rules: an object admits keys that it does not list.",
)
def command(source: Source, as_json: bool, shows_all: bool, is_open: bool) -> None:
    """Check calls against their schemas, and definitions for faults.

    IN holds transcripts or tool definitions. In transcripts it counts invalid calls by tool and
    kind, invented keys, orphan results and repeated ids. In definitions it finds bad schemas and
    required names that are not declared, and warns of missing descriptions, nested arrays of
    objects and what strict sampling cannot enforce. The exit status is 1 if there are errors.

    \b
    Examples:
      formats check chats.jsonl
      formats check tools.json --all
      formats check session.jsonl --tools tools.json --json
    """
    audit, place = Audit(closed=not is_open), None
    for record in source.records():
        place = f"{record.file}:{record.line}"
        try:
            value = record.decode()
            if (definitions := _definitions(value)) is None:
                for conversation in source.loader.load(record):
                    audit.add_conversation(conversation, place)
            for definition in definitions or ():
                group = record.file if definition is value else place
                audit.add_definition(definition, group, place)
        except UsageError:
            raise
        except FormatsError as error:
            audit.add_unreadable(str(error), place)
    if place is None:
        raise LoadError(f"{', '.join(map(display_name, source.files))}: no records found")
    if as_json:
        report = {"by_tool": audit.by_tool, "findings": audit.findings}
        click.echo(escaped(msgspec.json.encode(msgspec.structs.asdict(audit.totals) | report)))
    else:
        lines = [*_findings(audit, shows_all), *_calls(audit), _summary(audit)]
        click.echo(printable("\n".join(line.replace("\n", "\\n") for line in lines)))
    if audit.totals.errors:
        sys.exit(EXIT_REFUSED)


def _definitions(value: Any) -> list[Any] | None:
    """The definitions in a record that holds nothing else."""
    match value:
        case {"jsonrpc": _, "result": dict(listing)}:
            return _definitions(listing)
        case {"tools": list(listed)} | {"functions": list(listed)} if value.keys() <= _LISTING_KEYS:
            return listed
        case list() if any(map(is_definition, value)):
            return value
    return [value] if is_definition(value) else None


def _findings(audit: Audit, shows_all: bool) -> Iterator[str]:
    kinds: dict[tuple[str, str], list[Finding]] = {}
    for finding in audit.findings:
        kinds.setdefault((finding.severity, finding.kind), []).append(finding)
    for (severity, kind), findings in kinds.items():
        yield f"{severity}: {kind.replace('_', ' ')} ({sum(each.count for each in findings):,})"
        shown = findings if shows_all else findings[:_SHOWN_OF_A_KIND]
        for each in shown:
            tool = "" if each.tool is None else f"{each.tool}: "
            again = f" (and {each.count - 1:,} more like it)" if each.count > 1 else ""
            yield f"  {each.place}: {tool}{each.message}{again}"
        if len(shown) < len(findings):
            yield f"  ... and {len(findings) - len(shown):,} others, which --all lists"
        yield ""


def _calls(audit: Audit) -> Iterator[str]:
    if not audit.totals.invalid_calls:
        return
    yield "Invalid calls by tool"
    for name, counts in sorted(audit.by_tool.items(), key=lambda each: -each[1].invalid):
        if counts.invalid:
            kinds = [f"{kind.replace('_', ' ')} {n:,}" for kind, n in counts.kinds.most_common()]
            yield f"  {name}: {counts.invalid:,} of {counts.calls:,} ({', '.join(kinds)})"
        if keys := [f"{show(key)} {n:,}" for key, n in counts.invented_keys.most_common()]:
            yield f"    invented keys: {', '.join(keys)}"
    yield ""


def _summary(audit: Audit) -> str:
    totals = audit.totals
    checked = counted(totals.tools, "tool")
    if totals.conversations:
        calls = counted(totals.calls - totals.unchecked_calls, "call")
        checked = f"{calls} in {counted(totals.conversations, 'conversation')}, and {checked}"
    line = f"Checked {checked}: {counted(totals.errors, 'error')}, "
    line += f"{counted(totals.warnings, 'warning')}."
    if totals.unchecked_calls:
        line += f" {counted(totals.unchecked_calls, 'call')} had no schema: give it with --tools."
    return line
