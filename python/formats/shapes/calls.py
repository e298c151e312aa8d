"""Calls, whose arguments a shape holds as an object or as JSON text, and their results."""

from collections.abc import Sequence
from typing import Any

from formats import _core
from formats.conversation import Envelope, Message, ToolCall, ToolResult
from formats.losses import cannot_hold, refusal
from formats.report import Report, tally
from formats.shapes.fields import Json, own, to_json


def read_call(
    name: str, arguments: Any, call_id: str | None, envelope: Envelope | None = None
) -> ToolCall:
    """A call with arguments in either form. Absent or blank ones are an empty object."""
    if isinstance(arguments, str):
        try:
            value = _core.loads(arguments)
        except ValueError:
            value = None
        if type(value) is dict:
            return ToolCall(name, value, call_id, arguments, "json", envelope)
        if arguments.strip():
            return ToolCall(name, {}, call_id, arguments, "malformed", envelope)
    elif isinstance(arguments, dict):
        return ToolCall(name, arguments, call_id, None, "json", envelope)
    elif arguments is not None:
        return ToolCall(name, {}, call_id, to_json(arguments, "arguments"), "malformed", envelope)
    return ToolCall(name, {}, call_id, None, "json", envelope)


def freeform_call(name: str, text: str, call_id: str | None, envelope: Envelope | None) -> ToolCall:
    return ToolCall(name, {"input": text}, call_id, text, "freeform", envelope)


def call_envelope(shape: str, fields: Json, arguments: Any, style: str | None = None) -> Envelope:
    """Remembers arguments given as an empty string, which no JSON text stands for."""
    return Envelope(shape, fields, style, "" if arguments == "" else None)


def results_of(message: Message, index: int, target: str) -> Sequence[ToolResult]:
    """The parts of a tool turn, which only a conversation built in code can get wrong."""
    for part in message.parts:
        if type(part) is not ToolResult:
            raise cannot_hold(target, index, part, "in a tool turn, outside any result")
    return message.parts  # type: ignore[return-value]


def arguments_text(call: ToolCall, index: int, target: str) -> str:
    """The arguments of a call in the message at `index`, for a target that takes a string."""
    if call.raw is not None:
        return call.raw
    envelope = own(call.envelope, target)
    was_blank = envelope is not None and envelope.source == "" and not call.arguments
    return "" if was_blank else json_text(call.arguments, call, index)


def json_text(value: Json, call: ToolCall, index: int) -> str:
    try:
        return _core.dumps(value)
    except (TypeError, ValueError, RecursionError) as error:
        cause = f"the arguments of `{call.name}` are not JSON ({error})"
        raise refusal(index, cause, "give it plain JSON values") from None


def arguments_object(call: ToolCall, index: int, target: str, report: Report | None) -> Json:
    """The same, for a target that takes an object."""
    if call.form == "malformed":
        raise refusal(
            index,
            f"the arguments of `{call.name}` are no JSON object, and {target} needs one",
            "mend them, or convert to openai-chat, which keeps them as a string",
        )
    if call.form == "freeform":
        tally(report, 'free-form calls wrapped as {"input": text}')
    return call.arguments
