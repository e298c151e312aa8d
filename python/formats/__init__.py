"""Render and parse the tool-call formats of language models."""

from importlib import import_module
from typing import TYPE_CHECKING

from formats._core import __version__
from formats.codec import Codec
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
from formats.events import (
    ArgumentsDelta,
    CallEnd,
    CallStart,
    Event,
    Parser,
    ReasoningDelta,
    TextDelta,
)
from formats.registry import for_model, get, names, register
from formats.report import Report

__all__ = [
    "ArgumentsDelta",
    "CallEnd",
    "CallStart",
    "Codec",
    "Completion",
    "Conversation",
    "Envelope",
    "Event",
    "FormatsError",
    "Hosted",
    "LoadError",
    "LossError",
    "Media",
    "Message",
    "Parser",
    "Problem",
    "Reasoning",
    "ReasoningDelta",
    "RepairError",
    "Report",
    "Sample",
    "Text",
    "TextDelta",
    "Tool",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "Toolset",
    "UsageError",
    "__version__",
    "dump",
    "for_model",
    "get",
    "load",
    "load_all",
    "names",
    "parse_async_stream",
    "parse_stream",
    "register",
    "tool",
    "wire",
]

if TYPE_CHECKING:
    from formats import wire
    from formats.shapes import dump, load, load_all
    from formats.streams import parse_async_stream, parse_stream
    from formats.tokens import Sample
    from formats.tools import Toolset, tool
else:
    # Imported on first use, so that a program that only parses starts quickly.
    _LAZY = {
        "shapes": ("dump", "load", "load_all"),
        "streams": ("parse_async_stream", "parse_stream"),
        "tokens": ("Sample",),
        "tools": ("Toolset", "tool"),
    }

    def __getattr__(name: str) -> object:
        if name == "wire":
            return import_module("formats.wire")
        for module, exports in _LAZY.items():
            if name in exports:
                globals()[name] = value = getattr(import_module(f"formats.{module}"), name)
                return value
        raise AttributeError(f"module 'formats' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
