"""Content that a target cannot hold: refusing it, dropping it on request, and counting."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from formats.conversation import (
    Conversation,
    Envelope,
    Hosted,
    Media,
    Message,
    Part,
    Reasoning,
    ToolCall,
    ToolResult,
)
from formats.errors import LossError, UsageError
from formats.report import Report, tally

_P = TypeVar("_P", bound=Part)

KINDS = ("media", "hosted", "reasoning")
_KIND_OF: dict[type, str] = {Media: "media", Hosted: "hosted", Reasoning: "reasoning"}
_DROPPED = {
    "media": "media parts dropped",
    "hosted": "provider-run tool blocks dropped",
    "reasoning": "reasoning parts dropped",
}


def read_kinds(kinds: Iterable[str] | str) -> frozenset[str]:
    """The kinds of content named by an iterable, or by one string such as `"media,hosted"`."""
    names = kinds.replace(",", " ").split() if isinstance(kinds, str) else list(kinds)
    for name in names:
        if name not in KINDS:
            raise UsageError(f"cannot drop {name!r}: choose from {', '.join(KINDS)}")
    return frozenset(names)


def without(
    conversation: Conversation, kinds: Iterable[str] | str, report: Report | None = None
) -> Conversation:
    """`conversation` with all content of these kinds removed.

    A turn that held nothing else goes too, except a user's: the next reply answers that one.
    """
    if not kinds:
        return conversation
    dropped = read_kinds(kinds)

    def kept(parts: Iterable[_P]) -> Iterator[_P]:
        for part in parts:
            if (kind := _KIND_OF.get(type(part))) in dropped:
                tally(report, _DROPPED[kind])
            elif isinstance(part, ToolResult):
                yield replace(part, parts=tuple(kept(part.parts)))
            else:
                yield part

    messages = []
    for message in conversation.messages:
        parts = tuple(kept(message.parts))
        if parts or not message.parts or message.role == "user":
            messages.append(replace(message, parts=parts))
    hosted_tools = tuple(kept(conversation.hosted_tools))
    return replace(conversation, messages=tuple(messages), hosted_tools=hosted_tools)


def cannot_hold(target: str, index: int | None, part: Part, place: str = "") -> LossError:
    """The refusal of `part` of the message at `index`, or of the tools if that is None.

    `place` narrows the cause, as in `"in a tool result"`.
    """
    cause = f"{target} cannot hold {_describe(part)} {place}".rstrip()
    kind = _KIND_OF.get(type(part))
    way_out = (
        f'leave it out with --drop {kind} (drop="{kind}" in Python)'
        if kind
        else "convert to another target"
    )
    return refusal(index, cause, way_out)


def refusal(index: int | None, cause: str, way_out: str) -> LossError:
    """Any refusal. Messages are counted from 1 in what people read."""
    where = "tools" if index is None else f"message {index + 1}"
    return LossError(f"{where}: {cause}; {way_out}")


def count_envelopes(conversation: Conversation, target: str, report: Report) -> None:
    """Counts, by name, the fields of other shapes than `target`. Empty ones say nothing."""
    envelopes = [conversation.envelope]
    for message in conversation.messages:
        _collect(message, envelopes)
    for envelope in envelopes:
        if envelope is not None and envelope.shape != target:
            for key, value in envelope.fields.items():
                if value:
                    report[f"`{key}` fields left out"] += 1


def _collect(holder: Message | ToolResult, envelopes: list[Envelope | None]) -> None:
    envelopes.append(holder.envelope)
    for part in holder.parts:
        if isinstance(part, ToolResult):
            _collect(part, envelopes)
        else:
            envelopes.append(part.envelope)


def _describe(part: Part) -> str:
    match part:
        case Media():
            return {"image": "an image", "audio": "audio", "file": "a file"}[part.kind]
        case Hosted():
            return f"the provider-run tool block `{part.kind}`"
        case Reasoning():
            return "reasoning"
        case ToolResult():
            return "a tool result"
        case ToolCall():
            return f"the call of `{part.name}`"
    return "text"
