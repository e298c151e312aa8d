"""Counts what of a conversation's envelope a format has no place for."""

from collections.abc import Sequence
from functools import lru_cache

from formats._core import dumps, loads
from formats.conversation import Conversation, Message, Reasoning, ToolCall, ToolResult
from formats.families.declarations import Declarations, shown
from formats.families.format import Format
from formats.families.history import SYSTEM_ROLES
from formats.losses import count_envelopes
from formats.report import Report, tally
from formats.tools import Toolset, as_toolset
from formats.transcripts.declarations import read_declarations


def count_left_out(
    format: Format, conversation: Conversation, writes_ids: bool, report: Report
) -> None:
    count_envelopes(conversation, format.name, report)
    reply = format.reply
    for message in conversation.messages:
        tally(report, "developer messages written as system", message.role == "developer")
        tally(report, "speaker names left out", message.name is not None)
        tally(report, "weights left out", message.weight is not None)
        previous = None
        for part in message.parts:
            kind = type(part)
            if isinstance(part, ToolCall):
                tally(report, "call ids left out", bool(part.id) and not writes_ids)
                as_object = part.form == "freeform" and not reply.channels
                tally(report, 'free-form calls written as {"input": text}', as_object)
            elif isinstance(part, ToolResult):
                tally(report, "failure flags left out", part.failed and not format.results.failed)
                tally(report, "borders between text parts left out", max(len(part.parts) - 1, 0))
            elif kind is previous:
                report["borders between text parts left out"] += 1
            elif kind is Reasoning and previous and reply.thinking and not reply.thinking.reopens:
                report["reasoning parts moved to the start of their turn"] += 1
            previous = kind


def count_arranged(given: Sequence[Message], arranged: Sequence[Message], report: Report) -> None:
    def system(messages: Sequence[Message]) -> list[tuple[int, Message]]:
        return [(at, turn) for at, turn in enumerate(messages) if turn.role in SYSTEM_ROLES]

    if arranged is not given:
        kept = {(at, id(turn.parts[0])) for at, turn in system(arranged) if len(turn.parts) == 1}
        moved = [
            t for at, t in system(given) if len(t.parts) == 1 and (at, id(t.parts[0])) not in kept
        ]
        tally(report, "system messages joined or moved", len(moved))


def count_hidden_reasoning(messages: Sequence[Message], report: Report) -> None:
    hidden = sum(bool(message.reasoning) for message in messages)
    tally(report, "turns whose reasoning the model's history rule leaves out", hidden)


def count_simplified(notation: Declarations, tools: Toolset, report: Report) -> None:
    def count() -> int:
        return sum(_is_simplified(notation, dumps(tool, True)) for tool in shown(tools))

    if not notation.is_exact:
        simplified = tools.cached(("simplified", notation), count)
        tally(report, "tool schemas with keywords that the notation lacks", simplified)


@lru_cache(maxsize=4096)
def _is_simplified(notation: Declarations, definition: str) -> bool:
    """Whether a tool's schema reads back as another. Records share tools more often than sets."""
    tools = as_toolset([loads(definition)])
    try:
        read = as_toolset(read_declarations(notation, "".join(notation.write(tools, str))))
    except ValueError:  # A description holds a marker, which only token output keeps apart.
        return False
    return any(_keywords(tools.schema(t.name)) != _keywords(read.schema(t.name)) for t in read)


def _keywords(schema: object) -> object:
    """A schema without its empty keywords, which say nothing."""
    if not isinstance(schema, dict):
        return schema
    return {key: _keywords(value) for key, value in schema.items() if value not in ("", [], {})}
