"""The shapes by name, and what each can do."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from msgspec import Struct

from formats.conversation import Conversation
from formats.report import Report
from formats.shapes import anthropic, bfcl, langchain, openai_chat, openai_responses, sharegpt
from formats.shapes.fields import Json
from formats.shapes.logs import claude_code, codex, pi


class Writer(Struct, frozen=True):
    """`reserved` are the keys that the shape reads as content, and `lacks` what it cannot say."""

    write: Callable[[Conversation, Report | None], Json]
    reserved: tuple[str, ...]
    lacks: tuple[str, ...]


class Log(Struct, frozen=True):
    is_line: Callable[[Json], bool]
    read: Callable[[Sequence[Any], Report | None], list[Conversation]]


class Shape(Struct, frozen=True):
    """A shape reads either a record's messages, with its other keys, or the lines of a log."""

    summary: str
    read: Callable[[Sequence[Any], Json, str], Conversation] | None = None
    writer: Writer | None = None
    log: Log | None = None

    @property
    def is_writable(self) -> bool:
        return self.writer is not None


_ORDER = "places of text after a call"
_REPLY_BORDERS = "borders in a reply's text"

SHAPES = {
    openai_chat.NAME: Shape(
        "OpenAI Chat Completions, legacy function calls included",
        openai_chat.read,
        Writer(openai_chat.write, ("messages", "tools", "functions"), ("failure flags", _ORDER)),
    ),
    openai_responses.NAME: Shape(
        "OpenAI Responses",
        openai_responses.read,
        Writer(
            openai_responses.write,
            ("input", "instructions", "tools", "messages", "text", "reasoning"),
            ("failure flags", "speaker names", "weights", _REPLY_BORDERS),
        ),
    ),
    anthropic.NAME: Shape(
        "Anthropic Messages",
        anthropic.read,
        Writer(
            anthropic.write,
            ("messages", "system", "tools", "thinking"),
            ("developer roles", "speaker names", "weights"),
        ),
    ),
    langchain.NAME: Shape(
        "LangChain messages, as dictionaries or live objects",
        langchain.read,
        Writer(langchain.write, ("messages", "tools"), ("weights", _ORDER)),
    ),
    sharegpt.NAME: Shape(
        "ShareGPT in LLaMA-Factory's forms, in-band calls included",
        sharegpt.read,
        Writer(
            sharegpt.write,
            ("conversations", "messages", "tools"),
            (
                "call ids",
                "developer roles",
                "failure flags",
                "borders in text",
                _REPLY_BORDERS,
                _ORDER,
            ),
        ),
    ),
    claude_code.NAME: Shape(
        "Claude Code session logs", log=Log(claude_code.is_line, claude_code.read)
    ),
    pi.NAME: Shape("Pi session logs", log=Log(pi.is_line, pi.read)),
    codex.NAME: Shape("Codex session logs", log=Log(codex.is_line, codex.read)),
    bfcl.NAME: Shape("Berkeley Function Calling Leaderboard questions", bfcl.read),
}


def names() -> Mapping[str, Shape]:
    """Each shape by its name, with its `summary` and whether it `is_writable`."""
    return MappingProxyType(SHAPES)
