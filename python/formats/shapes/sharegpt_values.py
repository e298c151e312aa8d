"""The text of a ShareGPT turn, which may hold reasoning, calls or results in-band."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from formats import _core, registry
from formats.conversation import Part, Reasoning, Text, Tool, ToolCall
from formats.errors import LoadError
from formats.shapes import openai_chat
from formats.shapes.fields import each

# How LLaMA-Factory marks thoughts and calls, and joins the results of parallel calls.
THOUGHT = "<think>\n{}\n</think>\n\n"
CALL_OPENER, CALL_CLOSER = "<tool_call>", "</tool_call>"
RESULT_SEPARATOR = "\n</tool_response>\n<tool_response>\n"

_THOUGHT = re.compile(r"\s*<think>\n?(.*?)\n?</think>\n{0,2}", re.DOTALL)
_RESULT_OPENER, _RESULT_CLOSER = "<tool_response>", "</tool_response>"
_RESULT_BORDER = re.compile(r"</tool_response>\s*<tool_response>")
# Spares the codecs all text that no format would read as a call.
_CALL_HINT = re.compile(
    r"tool[_▁]call|TOOL_CALLS|function_calls|<function=|python_tag|to=functions"
)


def read_reply(value: str, tools: Sequence[Tool]) -> list[Part]:
    """An assistant's turn. Text that no codec reads as calls, cleanly, stays text."""
    parts, rest = _split_thought(value)
    if calls := _read_in_band(rest, tools):
        return parts + calls
    return [*parts, Text(rest)] if rest or not parts else parts


def read_function_call(value: str, tools: Sequence[Tool]) -> list[Part]:
    """A `function_call` turn: the JSON of a call or a list of them, perhaps after some text."""
    parts, rest = _split_thought(value)
    if (calls := _json_or_none(rest)) is not None:
        return parts + read_calls(calls)
    before, _, inner = rest.partition(CALL_OPENER)
    inner, _, after = inner.rpartition(CALL_CLOSER)
    if (calls := _json_or_none(inner)) is not None:
        return parts + _texts(before) + read_calls(calls) + _texts(after)
    if in_band := _read_in_band(rest, tools):
        return parts + in_band
    raise LoadError('value: expected the JSON of a call, with its "name" and "arguments"')


def read_calls(calls: Any) -> list[Part]:
    return each(calls if isinstance(calls, list) else [calls], "value", openai_chat.read_tool_call)


def is_plain(reasoning: str, text: str, has_calls: bool) -> bool:
    """Whether these can share a value with their tags, and be read back as they are."""
    if "</think>" in reasoning or (not reasoning and _THOUGHT.match(text)):
        return False
    if has_calls:
        return CALL_OPENER not in reasoning + text and "<think>" not in text
    return not _read_in_band(text, ())


def is_wrapped(value: str) -> bool:
    stripped = value.strip()
    return stripped.startswith(_RESULT_OPENER) and stripped.endswith(_RESULT_CLOSER)


def split_results(value: str) -> list[str]:
    """The outputs in one turn, each between Hermes tags or joined as LLaMA-Factory does it."""
    if not is_wrapped(value):
        return value.split(RESULT_SEPARATOR)
    inner = value.strip()[len(_RESULT_OPENER) : -len(_RESULT_CLOSER)]
    return [text.removeprefix("\n").removesuffix("\n") for text in _RESULT_BORDER.split(inner)]


def declared_tools(system: str) -> list[Any]:
    """The definitions that a Hermes prompt lists between `<tools>` tags."""
    block, closer, _ = system.rpartition("<tools>")[2].partition("</tools>")
    if not closer or "<tools>" not in system:
        return []
    listed = _json_or_none(block)
    if not isinstance(listed, list):
        listed = [_json_or_none(line) for line in block.split("\n") if line.strip()]
    is_readable = all(
        isinstance(tool, dict) and {"name", "function"} & tool.keys() for tool in listed
    )
    return listed if is_readable else []


def _split_thought(value: str) -> tuple[list[Part], str]:
    if thought := _THOUGHT.match(value):
        return [Reasoning(thought[1])], value[thought.end() :]
    return [], value


def _read_in_band(text: str, tools: Sequence[Tool]) -> list[Part]:
    if not _CALL_HINT.search(text):
        return []
    for name in dict.fromkeys(["json", *registry.names()]):
        completion = registry.get(name).parse(text, tools=tools or None, prompt="")
        if completion.tool_calls and not completion.problems:
            # The parser makes up an id where the text has none.
            return [
                replace(part, id=None)
                if isinstance(part, ToolCall) and part.id and part.id not in text
                else part
                for part in completion.parts
            ]
    return []


def _texts(text: str) -> list[Part]:
    return [Text(text)] if text else []


def _json_or_none(text: str) -> Any:
    try:
        return _core.loads(text)
    except ValueError:
        return None
