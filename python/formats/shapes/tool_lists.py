"""Writes a conversation's tools in the spelling of a shape."""

import marshal
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec import Struct

from formats.conversation import Conversation, Tool
from formats.errors import ToolError
from formats.losses import cannot_hold
from formats.report import Report
from formats.shapes import records
from formats.shapes.fields import Json
from formats.tools.functions import as_tool

# Later versions mark shared objects, so that equal definitions could give different bytes.
_MARSHAL_VERSION = 2


class Spelling(Struct, frozen=True, eq=False):
    """How a shape writes a tool, and whether a definition that it was given can stay as it is."""

    shape: str
    write: Callable[[Tool, Report], Json]
    is_native: Callable[[Json], bool]


def write_tools(conversation: Conversation, spelling: Spelling, report: Report | None) -> list[Any]:
    for hosted in conversation.hosted_tools:
        if hosted.envelope.shape != spelling.shape:
            raise cannot_hold(spelling.shape, None, hosted)
    counts = Report() if report is None else report
    source = conversation.envelope.shape if conversation.envelope else ""
    definitions = records.original_definitions(conversation, source)
    if type(definitions) is not list:
        written = [spelling.write(tool, counts) for tool in conversation.tools]
        return written + [hosted.envelope.source for hosted in conversation.hosted_tools]
    written = []
    for definition in definitions:
        is_own = source == spelling.shape and isinstance(definition, dict)
        if is_own and (spelling.is_native(definition) or records.is_hosted_tool(definition)):
            written.append(definition)
            continue
        try:
            written.append(_convert(definition, spelling, counts))
        except ToolError as error:
            raise ToolError(f"tools[{len(written)}]: {error}") from None
    return written


def _convert(definition: Any, spelling: Spelling, report: Report) -> Json:
    """The records of a dataset repeat their tools, and reading a schema is most of the work."""
    try:
        frozen = marshal.dumps(definition, _MARSHAL_VERSION)
    except ValueError:  # A function or an object, not plain data.
        return spelling.write(as_tool(definition), report)
    converted, counts = _convert_frozen(frozen, spelling)
    if counts:
        report.update(counts)
    written: Json = marshal.loads(converted)
    return written


@lru_cache(maxsize=1024)
def _convert_frozen(frozen: bytes, spelling: Spelling) -> tuple[bytes, Report]:
    counts = Report()
    return marshal.dumps(spelling.write(as_tool(marshal.loads(frozen)), counts)), counts
