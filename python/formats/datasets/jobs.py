"""What can be made of a conversation. A job gives its output rows, and pickles."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from formats import shapes
from formats.codec import Codec
from formats.conversation import Conversation
from formats.report import Report

Row = dict[str, Any]
Job = Callable[[Conversation, Report], Iterable[Row]]


class Dump(Struct, frozen=True):
    """The conversation in an API shape."""

    shape: str
    drop: frozenset[str] = frozenset()

    def __call__(self, conversation: Conversation, report: Report) -> Iterator[Row]:
        yield shapes.dump(conversation, self.shape, drop=self.drop, report=report)


class Render(Struct, frozen=True):
    """The whole transcript, in band."""

    codec: Codec
    drop: frozenset[str] = frozenset()

    def __call__(self, conversation: Conversation, report: Report) -> Iterator[Row]:
        text = self.codec.render(conversation, drop=self.drop, report=report)
        yield with_own_keys(conversation, report, text=text)


class Prompt(Struct, frozen=True):
    """What the model sees next."""

    codec: Codec
    drop: frozenset[str] = frozenset()

    def __call__(self, conversation: Conversation, report: Report) -> Iterator[Row]:
        prompt = self.codec.render_prompt(conversation, drop=self.drop, report=report)
        yield with_own_keys(conversation, report, prompt=prompt)


class PromptEachCall(Struct, frozen=True):
    """An eval set: the prompt before each turn that calls tools, and the calls of that turn."""

    codec: Codec
    drop: frozenset[str] = frozenset()

    def __call__(self, conversation: Conversation, report: Report) -> Iterator[Row]:
        messages = conversation.messages
        turns = [index for index, message in enumerate(messages) if message.tool_calls]
        if not turns:
            report["conversations with no call left out"] += 1
        for index in turns:
            calls = messages[index].tool_calls
            if any(call.form == "malformed" for call in calls):
                report["turns with malformed arguments left out"] += 1
                continue
            history = replace(conversation, messages=messages[:index])
            # The last history holds all the others, so nothing is counted twice.
            counted = report if index == turns[-1] else None
            yield with_own_keys(
                conversation,
                report,
                prompt=self.codec.render_prompt(history, drop=self.drop, report=counted),
                expected=[{"name": call.name, "arguments": call.arguments} for call in calls],
                message_index=index,
            )


def with_own_keys(conversation: Conversation, report: Report, **fields: Any) -> Row:
    """The record's own keys, then `fields`. A key that both have is kept under another name."""
    row = dict(conversation.metadata)
    for key in fields:
        if key in row:
            name = f"original_{key}"
            while name in row:
                name = f"original_{name}"
            row[name] = row.pop(key)
            report[f"`{key}` keys renamed to `{name}`"] += 1
    return row | fields
