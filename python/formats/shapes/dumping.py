"""Writes a conversation as a record of any shape or format."""

from collections.abc import Iterable

from msgspec.structs import replace

from formats import registry, settings
from formats.conversation import Conversation, Message, Reasoning, Text, ToolCall, ToolResult
from formats.errors import UsageError
from formats.losses import count_envelopes, without
from formats.report import Report, tally
from formats.shapes.catalog import SHAPES, Writer
from formats.shapes.fields import Json, describe, own
from formats.shapes.loading import check_name


def dump(
    conversation: Conversation,
    shape: str,
    *,
    drop: Iterable[str] | str = (),
    report: Report | None = None,
) -> Json:
    """The record for a shape, or `{"text": ...}` for a format, with the record's own keys.

    Content that the target cannot hold raises `LossError`, unless its kind is named in `drop`.
    `report` counts what was changed or left out.
    """
    check_name(shape)
    if not isinstance(conversation, Conversation):
        found = describe(conversation)
        raise UsageError(f"expected a Conversation, found {found}; read it with formats.load")
    conversation = without(conversation, drop, report)
    if shape not in SHAPES:
        record = {"text": registry.get(shape).render(conversation, report=report)}
        return _with_own_keys(record, conversation.metadata, (), report)
    writer = SHAPES[shape].writer
    if writer is None:
        writable = ", ".join(name for name in SHAPES if SHAPES[name].is_writable)
        raise UsageError(f"{shape} is only read; write {writable} or a format")
    record = _write(conversation, shape, writer, report)
    reserved = () if own(conversation.envelope, shape) else writer.reserved
    return _with_own_keys(record, conversation.metadata, reserved, report)


def _write(conversation: Conversation, shape: str, writer: Writer, report: Report | None) -> Json:
    record = writer.write(conversation, report)
    envelope = conversation.envelope
    if envelope is not None and envelope.fields:
        kept, rest = settings.translate(envelope.fields, envelope.shape, shape)
        record |= {key: value for key, value in kept.items() if key not in record}
        if report is not None:
            conversation = replace(conversation, envelope=replace(envelope, fields=rest))
    # Within one shape, even what was read for another is written back.
    if report is not None and (own(envelope, shape) is None):
        count_envelopes(conversation, shape, report)
        for message in conversation.messages:
            for detail in _details(message):
                tally(report, f"{detail} left out", detail in writer.lacks)
    return record


def _details(message: Message) -> Iterable[str]:
    """The envelope that the model itself has a place for, named as in `Writer.lacks`."""
    if message.role == "developer":
        yield "developer roles"
    if message.name is not None:
        yield "speaker names"
    if message.weight is not None:
        yield "weights"
    for previous, part in zip((None, *message.parts), message.parts, strict=False):
        if isinstance(part, ToolCall) and part.id:
            yield "call ids"
        elif isinstance(part, ToolResult) and part.failed:
            yield "failure flags"
        elif isinstance(part, Text) and isinstance(previous, Text):
            yield "borders in a reply's text" if message.role == "assistant" else "borders in text"
        elif isinstance(part, (Text, Reasoning)) and isinstance(previous, ToolCall):
            yield "places of text after a call"


def _with_own_keys(
    record: Json, own_keys: Json, reserved: tuple[str, ...], report: Report | None
) -> Json:
    """A key that means something else in the target is renamed, so that neither is lost."""
    for key, value in own_keys.items():
        name = key
        while name in record or (name in reserved and value) or (name != key and name in own_keys):
            name = f"original_{name}"
        if name != key:
            tally(report, f"`{key}` keys renamed to `{name}`")
        record[name] = value
    return record
