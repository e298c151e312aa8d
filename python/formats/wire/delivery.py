"""What a client is given of a reply, whichever protocol or server carries it."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from formats._core import dumps, new_call_id
from formats.completion import Completion, Problem
from formats.conversation import Reasoning, Text, ToolCall

Outcome = Literal["stop", "tool_calls", "length", "content_filter"]
ReplyPart = Text | Reasoning | ToolCall

# The reasons, in either API's words, that the parser too takes for a turn that the model ended.
_ENDED = {"stop", "tool_calls", "function_call", "end_turn", "tool_use", "stop_sequence"}


class Usage(Struct, frozen=True):
    """Token counts. The cached are among the input, and the reasoning among the output."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0


def arguments_json(call: ToolCall) -> str:
    if call.raw is None or call.form == "freeform":
        return dumps(call.arguments)
    return call.raw


class Delivery:
    """The record of one reply. Its carrier notes here what it has sent."""

    __slots__ = ("_first_id", "_ids", "has_call", "has_text", "problems")

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.has_call = False
        # Whitespace alone does not count.
        self.has_text = False
        # A set would be a quarter of a writer's memory, so it waits for a second call.
        self._first_id: str | None = None
        self._ids: set[str] | None = None

    def unique_id(self, id: str | None) -> str:
        """Some models write their own ids, and may write one twice."""
        if self._first_id is None:
            self._first_id = id or new_call_id()
            return self._first_id
        self._ids = self._ids or {self._first_id}
        if not id or id in self._ids:
            id = new_call_id()
        self._ids.add(id)
        return id

    def deliver(self, call: ToolCall) -> ToolCall:
        self.has_call = True
        id = self.unique_id(call.id)
        return call if id == call.id else replace(call, id=id)

    def outcome(self, finish_reason: str | None) -> Outcome:
        """A back end's reason as a client's. An abort, or no reason at all, is a cut."""
        if finish_reason in _ENDED:
            return "tool_calls" if self.has_call else "stop"
        return "content_filter" if finish_reason == "content_filter" else "length"

    def last_resort(self, finish_reason: str | None) -> str:
        """The unreadable output, where the client would else get a finished but empty reply."""
        if not self.problems or self.has_text or self.outcome(finish_reason) != "stop":
            return ""
        return "\n".join([problem.text for problem in self.problems if problem.candidate is None])

    def parts(self, completion: Completion, finish_reason: str | None) -> list[ReplyPart]:
        """Delivers a whole completion at once."""
        self.problems += completion.problems
        self.has_text = bool(completion.content.strip())
        parts = [
            self.deliver(part) if isinstance(part, ToolCall) else part for part in completion.parts
        ]
        if text := self.last_resort(finish_reason):
            parts.append(Text(text))
        return parts
