"""`harmony`: OpenAI's format for gpt-oss."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from msgspec.structs import replace

from formats._core import dumps, loads
from formats.conversation import Message
from formats.errors import UsageError
from formats.families.declarations.harmony import HarmonyTypeScript
from formats.families.format import Format, Head, Prompting, Results, choose, one_line
from formats.families.history import SYSTEM_ROLES, has_calls, joined, since_last_answer
from formats.families.reply import Calls, Channels, Json, Reply
from formats.families.templates import TURN_SLOTS, cut

REPLY = Reply(
    channels=Channels(
        start="<|start|>",
        channel="<|channel|>",
        content_type="<|constrain|>",
        body="<|message|>",
        end=("<|end|>", "<|call|>", "<|return|>"),
        role="assistant",
        recipient="to=",
        namespace="functions.",
        reasoning=("analysis",),
        text=("final", "commentary"),
        audience=("assistant", "user", "all"),
        freeform=("python",),
    ),
    calls=Calls("{arguments}<|call|>", Json(compact=True)),
    stop=("<|return|>", "<|call|>", "<|endoftext|>"),
    trim=False,
)

_IDENTITY = "You are ChatGPT, a large language model trained by OpenAI.\n"
_CHANNELS = (
    "# Valid channels: analysis, commentary, final. Channel must be included for every message."
)
_CALLS = "\nCalls to these tools must go to the commentary channel: 'functions'."
_INSTRUCTIONS = "# Instructions\n\n{system}"
_TOOLS = "# Tools\n\n## functions\n\nnamespace functions {\n\n{tools}\n} // namespace functions"
_CUTOFF = "Knowledge cutoff: 2024-06\n"
_RESPONSE_FORMATS = "\n\n# Response Formats\n\n## "
_BUILTINS = {"browser": ("browser.search", "browser.open", "browser.find"), "python": ("python",)}
_EFFORTS = {effort: f"Reasoning: {effort}\n\n" for effort in ("low", "medium", "high")}


def _turn(header: str, *sections: str) -> str:
    body = "\n\n".join(filter(None, sections))
    return body and f"<|start|>{header}<|message|>{body}<|end|>"


def harmony(
    *,
    reasoning_effort: str = "medium",
    date: str | None = None,
    builtin_tools: Iterable[str] | str = (),
    response_format: Mapping[str, Any] | None = None,
) -> Format:
    settings = _CUTOFF
    if date is not None:
        settings += f"Current date: {one_line('date', date)}\n"
    settings += "\n" + choose("reasoning_effort", reasoning_effort, _EFFORTS)
    if isinstance(builtin_tools, str) or not isinstance(builtin_tools, Iterable):
        builtin_tools = str(builtin_tools or "").replace(",", " ").split()
    offered = {name: choose("builtin_tools", name, _BUILTINS) for name in builtin_tools}
    if offered:
        from formats.families.harmony_builtins import DECLARATIONS

        settings += "# Tools\n\n" + "".join(DECLARATIONS[name] + "\n\n" for name in sorted(offered))
    formats = "" if response_format is None else _response_format(response_format)
    return Format(
        name="harmony",
        summary="OpenAI's format for gpt-oss: messages on channels",
        reply=REPLY,
        turn_markers=(
            *("<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|end|>"),
            *REPLY.stop,
            "<|startoftext|>",
        ),
        heads=(_head(settings, formats), *_other_heads()),
        tools=HarmonyTypeScript(),
        system=_turn("developer", _INSTRUCTIONS),
        user=_turn("user", "{user}"),
        assistant="<|start|>assistant{assistant}",
        results=Results(
            (
                _turn("{name} to=assistant<|channel|>{channel}", "{content}"),
                _turn("{name}<|channel|>{channel}", "{content}"),
                _turn("{name} to=assistant", "{content}"),
            )
        ),
        also_read=(
            *(_turn(role, "{system}") for role in SYSTEM_ROLES),
            *(_turn("developer", first, _TOOLS) for first in ("", _INSTRUCTIONS)),
            *(_turn("developer", first, _TOOLS, "{system}") for first in ("", _INSTRUCTIONS)),
            _turn("user:{any}", "{user}"),
        ),
        arrange=_join_unfinished,
        take_settings=_take_settings,
        prompting=Prompting(keeps=since_last_answer, arrange=_join_instructions, keeps_order=True),
        builtins=tuple(name for names in offered.values() for name in names),
        known_builtins=tuple(name for names in _BUILTINS.values() for name in names),
    )


def _head(settings: str, formats: str = "") -> Head:
    plain, with_tools = (
        _turn("system", _IDENTITY + settings + _CHANNELS + c) for c in ("", _CALLS)
    )
    return Head(
        system=plain + _turn("developer", _INSTRUCTIONS, formats),
        tools=with_tools + _turn("developer", _TOOLS, formats),
        both=with_tools + _turn("developer", _INSTRUCTIONS, _TOOLS, formats),
        neither=plain + _turn("developer", formats),
    )


@cache
def _other_heads() -> tuple[Head, ...]:
    """Those of other settings, and those in which more follows the tools."""
    settings = [
        *(f"{_CUTOFF}\n{effort}" for effort in _EFFORTS.values()),
        "Knowledge cutoff: {any}",
    ]
    longer = (replace(_head(each, "{system}"), system="", neither="") for each in settings)
    return (*map(_head, settings), *longer)


def _take_settings(head: str, system: str) -> tuple[dict[str, Any], str]:
    """A response format is taken only if it would be written just so again."""
    settings: dict[str, Any] = {}
    if effort := re.search(r"\nReasoning: (low|high)\n", head.partition("<|end|>")[0]):
        settings["reasoning_effort"] = effort[1]
    rest, title, body = f"\n\n{system}".rpartition(_RESPONSE_FORMATS)
    with suppress(ValueError):
        name, _, *comment, schema = body.split("\n")
        described = {"description": "\n".join(line[3:] for line in comment)} if comment else {}
        given = {"name": name, **described, "schema": loads(schema)}
        if title + body == "\n\n" + _response_format(given):
            settings["response_format"] = {"type": "json_schema", "json_schema": given}
            system = rest[2:]
    return settings, system


def _response_format(option: Mapping[str, Any]) -> str:
    """Takes OpenAI's `response_format`, or the `json_schema` in it."""
    try:
        given = option.get("json_schema", option)
        name, schema = given["name"], dumps(given["schema"], True)
        lines = (given.get("description") or "").splitlines()
    except (AttributeError, KeyError, TypeError, ValueError):
        raise UsageError("response_format needs a `name` and a JSON `schema`") from None
    comment = "".join(f"// {line}\n" for line in lines)
    if "<|" in comment or cut(comment, TURN_SLOTS)[1]:
        raise UsageError("a response format's description cannot hold `<|` or a slot, as `{user}`")
    # Only a string can hold `<|` or spell a slot, so both can be escaped.
    schema = re.sub(r"<(?=\|)|\{(?=[a-z])", lambda found: f"\\u{ord(found[0]):04x}", schema)
    return f"{_RESPONSE_FORMATS.lstrip()}{one_line('a name', name)}\n\n{comment}{schema}"


def _join_unfinished(messages: Sequence[Message]) -> Sequence[Message]:
    """Only a final answer ends a turn, so calls that directly follow calls are in their turn."""
    runs: list[list[Message]] = []
    for message in messages:
        last = runs[-1][-1] if runs else None
        if last and last.role == message.role and has_calls(last) and has_calls(message):
            runs[-1].append(message)
        else:
            runs.append([message])
    if len(runs) == len(messages):
        return messages
    return [replace(run[0], parts=tuple(p for turn in run for p in turn.parts)) for run in runs]


def _join_instructions(messages: Sequence[Message]) -> Sequence[Message]:
    """The model knows one developer message at the start."""
    count = 0
    while count < len(messages) and messages[count].role in SYSTEM_ROLES:
        count += 1
    return [joined(messages[:count]), *messages[count:]] if count > 1 else messages
