"""Reads `tool_choice`, in each spelling that the standard APIs have for it."""

from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct

from formats.errors import UsageError
from formats.tools.values import show

_MODES = {"auto": "auto", "none": "none", "required": "required", "any": "required"}


class Choice(Struct, frozen=True):
    """The tools that a reply may call, whether it must call one, and whether it may call more."""

    names: tuple[str, ...]
    is_forced: bool
    is_parallel: bool


def read_choice(given: Any, offered: Collection[str], parallel_calls: bool) -> Choice:
    mode, names = _mode_and_names(given, offered)
    for name in names:
        if name not in offered:
            raise UsageError(
                f"tool_choice names {show(name)}, which is not among the tools:"
                " name one that is, or choose auto, required or none"
            )
    if mode == "required" and not names:
        raise UsageError("tool_choice requires a call, but there are no tools")
    is_serial = isinstance(given, Mapping) and given.get("disable_parallel_tool_use")
    callable_ = () if mode == "none" else tuple(dict.fromkeys(names))
    return Choice(callable_, mode == "required", parallel_calls and not is_serial)


def _mode_and_names(given: Any, offered: Collection[str]) -> tuple[str, Collection[str]]:
    match given:
        case None:
            return "auto", offered
        case str(mode) | {"type": str(mode)} if mode in _MODES:
            return _MODES[mode], offered
        case {"allowed_tools": {**allowed}}:
            return _mode_and_names(allowed, offered)
        case {"mode": "auto" | "required" as mode, "tools": [*tools]}:
            return mode, [_name(tool) for tool in tools]
    return "required", [_name(given)]


def _name(given: Any) -> str:
    match given:
        case str(name) | {"name": str(name)}:
            return name
        case {"function": {"name": str(name)}} | {"custom": {"name": str(name)}}:
            return name
    raise UsageError(
        f"tool_choice cannot be {given!r:.200}: give auto, required, none, a tool's name,"
        " or the object that OpenAI's or Anthropic's API takes"
    )
