"""Kimi K3: XTML, whose tags are spelled with three control tokens."""

from typing import Any

from formats.families.declarations import JsonArray
from formats.families.format import Format, Head, Layout, Prompting, Results, choose
from formats.families.history import always, never
from formats.families.literals import by_key
from formats.families.reply import Calls, Reply, Tagged, Thinking

_ARGUMENT = '<|open|>argument key="{key}" type="{type}"<|sep|>{value}<|close|>argument<|sep|>'

REPLY = Reply(
    thinking=Thinking(
        "<|open|>think<|sep|>{reasoning}<|close|>think<|sep|>",
        trim=False,
        also_closed_by=("<|open|>response<|sep|>",),
    ),
    calls=Calls(
        section="<|open|>tools<|sep|>{calls}<|close|>tools<|sep|>",
        call='<|open|>call tool="{name}" index="{index}"<|sep|>{arguments}<|close|>call<|sep|>',
        arguments=Tagged(
            string=_ARGUMENT.replace("{type}", "string"),
            json=_ARGUMENT,
            entities=(("&", "&amp;"), ('"', "&quot;")),
        ),
    ),
    ignored=("<|open|>response<|sep|>", "<|close|>response<|sep|>", "<|close|>message<|sep|>"),
    stop=("<|end_of_msg|>",),
    trim=False,
)


def _turn(attributes: str, body: str) -> str:
    return f"<|open|>message {attributes}<|sep|>{body}<|close|>message<|sep|><|end_of_msg|>"


_SYSTEM = _turn('role="system"', "{system}")
_TOOLS = _turn(
    'role="system" type="tool-declare"',
    "# Tools\nHere are the available tools, described in JSONSchema.\n\n```json\n{tools}\n```",
)
_EFFORT = _turn(
    'role="system" type="thinking-effort"',
    "`thinking_effort` guides on how much to think in your thinking channel (not including the"
    " response channel), supported values include `low`, `medium`, `high`, and `max`.\n"
    "Now the system is invoked with `thinking_effort={any}`.",
)
_THINK, _RESPONSE = "<|open|>think<|sep|>", "<|open|>response<|sep|>"


def kimi_k3(*, thinking: bool = True, reasoning_effort: str = "max") -> Format:
    efforts = {effort: _EFFORT.replace("{any}", effort) for effort in ("low", "high", "max")}
    effort = choose("reasoning_effort", reasoning_effort, efforts)
    tags = ("<|open|>", "<|close|>", "<|sep|>")
    return Format(
        name="kimi-k3",
        summary="Kimi K3: XTML, whose tags say each value's type",
        reply=REPLY,
        turn_markers=("<|end_of_msg|>",),
        markers=tags,
        reserved=tags,
        heads=tuple(
            Head(setting + _SYSTEM, _TOOLS + setting, _TOOLS + setting + _SYSTEM, setting)
            for setting in (effort if thinking else "", _EFFORT, "")
        ),
        tools=JsonArray(view=_sorted, compact=True),
        system=_SYSTEM,
        user=_turn('role="user"', "{user}"),
        assistant=_turn('role="assistant"', "{assistant}"),
        layout=Layout(
            blank=_THINK + "<|close|>think<|sep|>" if thinking else "",
            around_text=(_RESPONSE, "<|close|>response<|sep|>"),
        ),
        results=Results(_turn('role="tool" tool="{name}" index="{index}"', "{content}")),
        also_read=(_turn('role="user" name="{any}"', "{user}"),),
        prompting=Prompting(
            keeps=always if thinking else never, prefill=_THINK if thinking else _RESPONSE
        ),
    )


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(item) for key, item in by_key(value)}
    return list(map(_sorted, value)) if isinstance(value, list) else value
