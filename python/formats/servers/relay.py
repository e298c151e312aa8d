"""What the plugins share: their names, and a parser's events in the terms of a server."""

import logging
from collections.abc import Callable, Iterable

from msgspec import Struct

from formats._core import dumps
from formats.codec import Codec
from formats.completion import Problem
from formats.conversation import ToolCall
from formats.events import ArgumentsDelta, CallEnd, Event, ReasoningDelta, TextDelta
from formats.families.reply import spellings, split
from formats.tools.toolset import Tools
from formats.wire.delivery import Delivery

PREFIX = "formats-"

logger = logging.getLogger("formats")


class Step(Struct):
    """What there is to send after one chunk. Calls are whole: servers cannot withdraw one."""

    reasoning: str = ""
    text: str = ""
    calls: list[ToolCall] = []


def log_problem(problem: Problem) -> None:
    logger.warning("%s output at offset %d: %r", problem.kind, problem.offset, problem.message)


class Relay:
    """Reads one reply for a server."""

    __slots__ = ("_delivery", "_parser", "_report")

    def __init__(
        self,
        codec: Codec,
        tools: Tools,
        prompt: str | None,
        report: Callable[[Problem], None] = log_problem,
    ) -> None:
        self._report = report
        self._parser = codec.parser(tools=tools, prompt=prompt)
        self._delivery = Delivery()

    def feed(self, text: str) -> Step | None:
        events = self._parser.feed(text)
        if not events or (len(events) == 1 and type(events[0]) is ArgumentsDelta):
            return None
        return self._step(events)

    def finish(self, text: str, finish_reason: str) -> Step:
        """Reads the last chunk, which may be the whole reply."""
        step = self._step(self._parser.feed(text) + self._parser.finish(finish_reason))
        step.text += self._delivery.last_resort(finish_reason)
        return step

    def _step(self, events: Iterable[Event]) -> Step:
        delivery, reasoning, text, calls = self._delivery, [], [], []
        for event in events:
            if isinstance(event, ReasoningDelta):
                reasoning.append(event.text)
            elif isinstance(event, TextDelta):
                text.append(event.text)
                delivery.has_text = delivery.has_text or bool(event.text.strip())
            elif isinstance(event, CallEnd):
                calls.append(delivery.deliver(event.call))
            elif isinstance(event, Problem):
                delivery.problems.append(event)
                self._report(event)
        return Step("".join(reasoning), "".join(text), calls)


def calls_as_text(step: Step) -> None:
    """Keeps calls that the request has no place for, as lines of JSON in the text."""
    step.text += "".join(
        [f"\n{dumps({'name': call.name, 'arguments': call.arguments})}" for call in step.calls]
    )
    step.calls = []


def reasoning_markers(codec: Codec) -> tuple[str, str]:
    """What stands before and after reasoning. Both are empty if the format has none."""
    if channels := codec.format.reply.channels:
        opener = channels.channel + channels.reasoning[0] + channels.body
        return opener, channels.end[0] + channels.start + channels.role
    if codec.format.reply.thinking is None:
        return "", ""
    opener, _, closer = split(spellings(codec.format.reply.thinking.region)[0])
    return opener.strip(), closer.strip()
