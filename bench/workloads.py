"""The replies that the parsers are timed on, and each format's text for them."""

import argparse
import decimal
import inspect
import pydoc_data.topics
import tarfile
from dataclasses import dataclass
from functools import cache
from typing import Any

import formats
from formats import Conversation, Message, Reasoning, Text, ToolCall

PIECE_LENGTH = 4


def _tool(name: str, **properties: Any) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


_STRING = {"type": "string"}
_EDIT = {"type": "object", "properties": {"oldText": _STRING, "newText": _STRING}}
# agent-tool-parser renames some common tools and keys, such as `edit` and `query`.
TOOLS = [
    _tool("search", phrase=_STRING, folder=_STRING, limit={"type": "integer"}),
    _tool("revise", path=_STRING, edits={"type": "array", "items": _EDIT}),
    _tool("write", path=_STRING, content=_STRING),
]


@dataclass(frozen=True)
class Workload:
    calls: list[ToolCall]
    reasoning: str = ""
    text: str = ""

    @property
    def expected(self) -> list[tuple[str, dict[str, Any]]]:
        return [(call.name, call.arguments) for call in self.calls]

    def spelled(self, codec: formats.Codec) -> str:
        """What the model would generate for it after an empty prompt, without the stop token."""
        parts = [Text(self.text)] * bool(self.text) + self.calls
        if self.reasoning:
            can_reason = codec.format.reply.thinking or codec.format.reply.channels
            parts.insert(0, (Reasoning if can_reason else Text)(self.reasoning))
        turns = (Message("user", (Text("Go."),)), Message("assistant", tuple(parts)))
        segments = codec.segments(Conversation(turns, formats.Toolset(TOOLS)))
        text = "".join(segment.text for segment in segments if segment.trained)
        stop = next((stop for stop in codec.stop if text.endswith(stop)), "")
        return text.removesuffix(stop)


def pieces(text: str) -> list[str]:
    """Stands in for tokens. It cuts through markers, which real tokens would mostly keep whole."""
    return [text[at : at + PIECE_LENGTH] for at in range(0, len(text), PIECE_LENGTH)]


@cache
def _source() -> str:
    modules = (argparse, tarfile, inspect, decimal)
    return "".join(map(inspect.getsource, modules)).encode("ascii", "ignore").decode()


def fill(text: str, length: int) -> str:
    return (text * (length // len(text) + 1))[:length]


def source_file(length: int) -> str:
    """Real code: the standard library's."""
    return fill(_source(), length)


def prose(length: int) -> str:
    manual = pydoc_data.topics.topics["execmodel"].encode("ascii", "ignore").decode()
    return fill(" ".join(manual.split()), length).strip()


def write(content: str) -> Workload:
    return Workload([ToolCall("write", {"path": "src/app/main.py", "content": content})])


def search(number: int = 0) -> ToolCall:
    phrase = f"where the retry budget of worker {number} is read from the settings, and its default"
    return ToolCall("search", {"phrase": phrase, "folder": "services/billing/src", "limit": 20})


def standard() -> dict[str, Workload]:
    code = source_file(8000)
    edits = [
        {"oldText": code[at : at + 90], "newText": code[at + 9 : at + 120]} for at in (4000, 7000)
    ]
    edit = ToolCall("revise", {"path": "src/app/main.py", "edits": edits})
    return {
        "small": Workload([search()]),
        "turn": Workload([edit], reasoning=prose(1200), text=prose(200)),
        "32 KB": write(source_file(32_000)),
        "320 KB": write(source_file(320_000)),
    }


def unusual() -> dict[str, Workload]:
    """Inputs that nothing was tuned to."""
    chinese = "潮汐表显示，明天清晨六点十分涨潮🌊，适合出海。\n"
    markup = '<li class="a\\b">\t{x < y ? "<b>" : \'</p>\'}</li>\n'
    backticks = "Call `parse` with `tools=`, then read ``a`b`` and:\n```py\nx = 1\n```\n"
    return {
        "Chinese, emoji": write(fill(chinese, 11_000)),
        "escapes and `<`": write(fill(markup, 32_000)),
        "backticks": Workload([search()], text=(backticks * 480).strip()),
        "500 calls": Workload([search(number) for number in range(500)]),
    }
