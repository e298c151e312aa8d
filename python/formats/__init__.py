"""Render and parse the tool-call formats of language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from formats.completion import Completion, Problem
from formats.conversation import (
    Conversation,
    Envelope,
    Hosted,
    Media,
    Message,
    Reasoning,
    Text,
    Tool,
    ToolCall,
    ToolResult,
)
from formats.errors import FormatsError, LoadError, LossError, RepairError, ToolError, UsageError

if TYPE_CHECKING:
    from formats import wire
    from formats.codec import Codec
    from formats.events import ArgumentsDelta, CallEnd, CallStart, Event, ReasoningDelta, TextDelta
    from formats.registry import for_model, get, names, register
    from formats.shapes import dump, load
    from formats.tools import Toolset, tool

# Imported on first use, so that a program that only parses starts quickly.
_LAZY = {
    "codec": ("Codec",),
    "events": ("ArgumentsDelta", "CallEnd", "CallStart", "Event", "ReasoningDelta", "TextDelta"),
    "registry": ("for_model", "get", "names", "register"),
    "shapes": ("dump", "load"),
    "tools": ("Toolset", "tool"),
}


def __getattr__(name: str) -> Any:
    if name == "wire":
        return import_module("formats.wire")
    for module, exports in _LAZY.items():
        if name in exports:
            globals()[name] = value = getattr(import_module(f"formats.{module}"), name)
            return value
    raise AttributeError(f"module 'formats' has no attribute {name!r}")
