"""What parsing a model's output yields."""

from typing import Literal

from msgspec import Struct

from formats.conversation import Message, Reasoning, Text, ToolCall

ProblemKind = Literal["cut_off", "unreadable", "doubtful", "limit", "stray_text"]


class Problem(Struct, frozen=True):
    """Output that is neither text nor a call. As an event, it withdraws the call in progress.

    `text` is the raw output, starting `offset` characters into the completion. `candidate` is
    the call that it would be, where there is one, so that a harness can retry or accept it.
    `name` and `id` are those of the withdrawn call, if it got as far as its `CallStart`.
    `arguments` is the part of `text` for `Toolset.repair`, where the format writes them as JSON.
    """

    kind: ProblemKind
    message: str
    offset: int
    text: str
    candidate: ToolCall | None = None
    name: str | None = None
    id: str | None = None
    arguments: str | None = None


class Completion(Struct, frozen=True):
    """One reply. `parts` holds its reasoning, text and calls in the order written."""

    reasoning: str
    content: str
    tool_calls: list[ToolCall]
    problems: list[Problem]
    parts: list[Text | Reasoning | ToolCall]

    @property
    def message(self) -> Message:
        """The reply as an assistant turn, to append to a conversation."""
        return Message("assistant", tuple(self.parts))
