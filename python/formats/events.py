"""The events of a streaming parser."""

from formats._core import ArgumentsDelta, CallEnd, CallStart, ReasoningDelta, TextDelta
from formats.completion import Problem

__all__ = ["ArgumentsDelta", "CallEnd", "CallStart", "Event", "ReasoningDelta", "TextDelta"]

Event = TextDelta | ReasoningDelta | CallStart | ArgumentsDelta | CallEnd | Problem
