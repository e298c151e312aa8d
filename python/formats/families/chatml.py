"""ChatML turns, which Qwen's formats and `antml` share."""

from typing import Any

from formats.families.format import Format, Head, Results

TURN_MARKERS = ("<|im_start|>", "<|im_end|>", "<|endoftext|>")


def turn(role: str, body: str) -> str:
    return f"<|im_start|>{role}\n{body}<|im_end|>\n"


def tools_after_system(tools: str) -> Head:
    return Head(
        system=turn("system", "{system}"),
        tools=turn("system", tools),
        both=turn("system", "{system}\n\n" + tools),
    )


def tools_before_system(tools: str, setting: str = "") -> Head:
    """`setting` is a paragraph that opens the system turn."""
    lead = setting and setting + "\n\n"
    return Head(
        system=turn("system", lead + "{system}"),
        tools=turn("system", lead + tools),
        both=turn("system", lead + tools + "\n\n{system}"),
        neither=setting and turn("system", setting),
    )


QWEN_MARKERS = (
    *("<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"),
    *("<think>", "</think>"),
)
QWEN_RESULTS = Results(
    "<tool_response>\n{content}\n</tool_response>", turn("user", "{results}"), separator="\n"
)
QWEN_NO_THOUGHT = "<think>\n\n</think>\n\n"


def chatml(**fields: Any) -> Format:
    """A `Format` with these fields, in ChatML turns."""
    return Format(
        turn_markers=TURN_MARKERS,
        system=turn("system", "{system}"),
        user=turn("user", "{user}"),
        assistant=turn("assistant", "{assistant}"),
        also_read=(turn("developer", "{system}"), turn("tool", "{results}")),
        **fields,
    )
