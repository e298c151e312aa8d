"""Kimi K2 and K2.6."""

from msgspec.structs import replace

from formats.families.declarations import JsonArray, sorted_keys
from formats.families.declarations.kimi import KimiTypeScript
from formats.families.format import Format, Head, Layout, Prompting, Results
from formats.families.history import never, since_last_answer
from formats.families.reply import Calls, Json, Reply, Thinking

_BODY = "{name}:{index}<|tool_call_argument_begin|>{arguments}<|tool_call_end|>"

REPLY = Reply(
    thinking=Thinking("<think>{reasoning}</think>", trim=False),
    calls=Calls(
        section="<|tool_calls_section_begin|>{calls}<|tool_calls_section_end|>",
        call=("<|tool_call_begin|>{gap}functions." + _BODY, "<|tool_call_begin|>" + _BODY),
        arguments=Json(),
        id="functions.{name}:{index}",
        allows_mentions=False,
    ),
    stop=("<|im_end|>",),
    trim=False,
)


def _turn(marker: str, role: str, body: str) -> str:
    return f"<|im_{marker}|>{role}<|im_middle|>{body}<|im_end|>"


_SYSTEM = _turn("system", "system", "{system}")
_IDENTITY = _turn("system", "system", "You are Kimi, an AI assistant created by Moonshot AI.")
_TOOLS = _turn("system", "tool_declare", "{tools}")
_RESULT = "## Return of {id}\n{content}"
_NO_THOUGHT = "<think></think>"


def kimi_k2() -> Format:
    identity = _IDENTITY + "\n"
    return Format(
        name="kimi-k2",
        summary="Kimi K2: numbered calls with JSON arguments",
        reply=REPLY,
        turn_markers=(
            "<|im_system|>",
            "<|im_user|>",
            "<|im_assistant|>",
            "<|im_middle|>",
            "<|im_end|>",
        ),
        markers=(
            *("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>", "<think>", "</think>"),
            *("<|tool_call_begin|>", "<|tool_call_argument_begin|>", "<|tool_call_end|>"),
        ),
        heads=(Head(_SYSTEM, _TOOLS, _TOOLS + _SYSTEM),),
        tools=JsonArray(view=sorted_keys, compact=True),
        system=_SYSTEM,
        user=_turn("user", "user", "{user}"),
        assistant=_turn("assistant", "assistant", "{assistant}"),
        results=Results((_turn("system", "tool", _RESULT), _turn("system", "{name}", _RESULT))),
        also_read=(_turn("user", "{any}", "{user}"),),
        prompting=Prompting(keeps=never, default_heads=(identity, _TOOLS + identity)),
    )


def kimi_k2_thinking() -> Format:
    return replace(
        kimi_k2(),
        name="kimi-k2-thinking",
        summary="Kimi K2 Thinking: `kimi-k2` with reasoning",
        layout=Layout(blank=_NO_THOUGHT),
        prompting=Prompting(keeps=since_last_answer, default_heads=(_IDENTITY, _TOOLS + _IDENTITY)),
    )


def kimi_k2_6(*, thinking: bool = True) -> Format:
    namespace = "# Tools\n\n## functions\nnamespace functions {\n{tools}\n}\n"
    tools = _turn("system", "tool_declare", namespace)
    return replace(
        kimi_k2_thinking(),
        name="kimi-k2.6",
        summary="Kimi K2.5 and K2.6: tools declared in TypeScript",
        heads=(Head(_SYSTEM, tools, tools + _SYSTEM),),
        tools=KimiTypeScript(),
        prompting=Prompting(
            keeps=since_last_answer, prefill="<think>" if thinking else _NO_THOUGHT, unwraps=""
        ),
    )
