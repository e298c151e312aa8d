"""Rules that several formats share for what a prompt keeps, and for the order of messages."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from formats.conversation import Message, Text, ToolCall

# Takes the messages and whether there are tools. Gives the index from which reasoning is shown.
HistoryRule = Callable[[Sequence[Message], bool], int]
Arrangement = Callable[[Sequence[Message]], Sequence[Message]]

SYSTEM_ROLES = ("system", "developer")
_PARAGRAPH = Text("\n\n")


def always(messages: Sequence[Message], has_tools: bool) -> int:
    return 0


def never(messages: Sequence[Message], has_tools: bool) -> int:
    return len(messages)


def since_last_user(messages: Sequence[Message], has_tools: bool) -> int:
    return after_last(messages, lambda message: message.role == "user")


def since_last_answer(messages: Sequence[Message], has_tools: bool) -> int:
    """An answer is an assistant turn without calls."""
    return after_last(messages, lambda turn: turn.role == "assistant" and not has_calls(turn))


def after_last(messages: Sequence[Message], is_it: Callable[[Message], bool]) -> int:
    """The index after the last such message, or 0."""
    end = len(messages)
    while end and not is_it(messages[end - 1]):
        end -= 1
    return end


def has_calls(message: Message) -> bool:
    return ToolCall in map(type, message.parts)


def joined(messages: Sequence[Message]) -> Message:
    """One message with the last one's role, in which a blank line separates their texts."""
    parts = list(messages[0].parts)
    for message in messages[1:]:
        parts += (_PARAGRAPH, *message.parts) if parts and message.text else message.parts
    return replace(messages[-1], parts=tuple(parts))


def split_system(messages: Sequence[Message]) -> tuple[list[Message], list[Message]]:
    """The system messages, and the rest."""
    return (
        [message for message in messages if message.role in SYSTEM_ROLES],
        [message for message in messages if message.role not in SYSTEM_ROLES],
    )


def gather_system(messages: Sequence[Message]) -> Sequence[Message]:
    """For a format whose only place for system text is the start."""
    system, rest = split_system(messages)
    return [joined(system), *rest] if system else messages


def strip_both(reasoning: str | None, text: str, has_calls: bool) -> tuple[str | None, str]:
    return reasoning and reasoning.strip(), text.strip()


def strip_text(reasoning: str | None, text: str, has_calls: bool) -> tuple[str | None, str]:
    return reasoning, text.strip()
