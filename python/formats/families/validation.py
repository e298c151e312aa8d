"""Finds the slips in a description that would lose content without a word."""

from collections.abc import Callable, Iterator

from formats.conversation import Conversation, Message, Text, Tool, ToolCall, ToolResult
from formats.errors import LoadError, LossError, UsageError
from formats.families.format import Format
from formats.families.reply import spellings
from formats.families.templates import any_of


def validate(format: Format) -> None:
    """A reply's templates are checked further when they are compiled."""
    for field in ("heads", "turn_markers"):
        if not isinstance(value := getattr(format, field), tuple) or not value:
            raise UsageError(f"{format.name}: {field} must be a tuple of at least one")
    for field, template, slot in _slots(format):
        if template.count(slot) != 1:
            raise UsageError(f"{format.name}: {field} must hold {slot} once: {template!r}")
    for field in ("user", "assistant"):
        if not any_of(format.turn_markers).search(template := getattr(format, field)):
            raise UsageError(f"{format.name}: {field} must hold one of turn_markers: {template!r}")


def try_out(
    name: str, render: Callable[[Conversation], str], read: Callable[[str], Conversation]
) -> None:
    """Rendering trusts plain content to read back, so a description must show that it does."""
    call = ToolCall("add", {"note": "one and two", "numbers": [1, 2]})
    result = Message("tool", (ToolResult((Text("3"),)),))
    messages = (
        *(Message("user", (Text("Add."),)), Message("assistant", (call, call)), result, result),
        Message("assistant", (Text("It is 3."),)),
    )
    trial = Conversation(messages, [Tool("add", "Adds.")])
    try:
        if _content(read(text := render(trial))) != _content(trial):
            raise UsageError(f"{name} does not read back what it writes: {text!r}")
    except (LoadError, LossError) as error:
        raise UsageError(f"{name} does not read back what it writes: {error}") from None


def _content(conversation: Conversation) -> list[object]:
    turns = [
        (t.role, t.text, [(c.name, c.arguments) for c in t.tool_calls], [r.text for r in t.results])
        for t in conversation.messages
    ]
    return [*turns, *(tool.name for tool in conversation.tools)]


def _slots(format: Format) -> Iterator[tuple[str, str, str]]:
    """Each field that content goes into, its template, and the slot."""
    for role in ("system", "user", "assistant"):
        yield role, getattr(format, role), f"{{{role}}}"
    yield "results.result", spellings(format.results.result)[0], "{content}"
    yield "results.section", format.results.section, "{results}"
    yield "calls.call", spellings(format.reply.calls.call)[0], "{arguments}"
    head = format.heads[0]
    if not (format.arrange and format.insert):  # Then system text may go in another turn.
        yield "Head.system", head.system, "{system}"
        yield "Head.both", head.both, "{system}"
    if format.insert:
        yield "insert.turn", format.insert.turn, "{tools}"
    else:
        yield "Head.tools", head.tools, "{tools}"
        yield "Head.both", head.both, "{tools}"
