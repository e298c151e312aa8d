"""The streaming parser and its events."""

from formats._core import ArgumentsDelta, CallEnd, CallStart, Parser, ReasoningDelta, TextDelta
from formats.completion import Problem

__all__ = [
    "ArgumentsDelta",
    "CallEnd",
    "CallStart",
    "Event",
    "Parser",
    "ReasoningDelta",
    "TextDelta",
]

Event = TextDelta | ReasoningDelta | CallStart | ArgumentsDelta | CallEnd | Problem
