"""A parser's events in the terms of a server."""

import logging
from collections.abc import Callable, Iterable
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from formats._core import dumps
from formats.codec import Codec
from formats.completion import Problem
from formats.conversation import ToolCall
from formats.events import ArgumentsDelta, CallEnd, Event, ReasoningDelta, TextDelta
from formats.families.reply import Calls, Json
from formats.tools.toolset import Tools
from formats.wire.delivery import Delivery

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


class ProseRelay(Relay):
    """For a request with no place for calls. Its client may be one that reads them itself."""

    __slots__ = ()

    def __init__(self, codec: Codec, prompt: str | None) -> None:
        super().__init__(_without_calls(codec), None, prompt)

    def _step(self, events: Iterable[Event]) -> Step:
        step = super()._step(events)
        for call in step.calls:
            step.text += f"\n{dumps({'name': call.name, 'arguments': call.arguments})}"
        step.calls = []
        return step


@cache
def _without_calls(codec: Codec) -> Codec:
    """A codec to which calls are text. Channels have no such reading: a header is never text."""
    reply = codec.format.reply
    if reply.channels:
        return codec
    return Codec(replace(codec.format, reply=replace(reply, calls=Calls((), Json()))))
