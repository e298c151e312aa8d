"""Gemma 4."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from formats.conversation import Message, Reasoning, Text
from formats.families.declarations.gemma import GemmaTools
from formats.families.format import Format, Head, Layout, Prompting, Results
from formats.families.history import after_last, has_calls, strip_text
from formats.families.reply import Calls, Literals, Reply, Thinking

_SYNTAX = Literals(quotes='<|"|>', bare_keys=True, null=("null", "None"))

REPLY = Reply(
    thinking=Thinking("<|channel>thought\n{reasoning}\n<channel|>"),
    calls=Calls(
        "<|tool_call>{gap}call:{name}{arguments}<tool_call|>",
        _SYNTAX,
    ),
    stop=("<turn|>", "<|tool_response>", "<eos>"),
    trim=False,
)

_END = "<turn|>\n"
_THOUGHT = "<|channel>thought\n"
_AWAITS = "<|tool_response>"


def _turn(role: str, body: str) -> str:
    return f"<|turn>{role}\n{body}{_END}"


def gemma_4(*, thinking: bool = False) -> Format:
    summary = "Gemma 4: a literal syntax, with results inside the model's turn"
    return _format("gemma-4", summary, thinking, "" if thinking else _THOUGHT + "<channel|>")


def gemma_4_edge(*, thinking: bool = False) -> Format:
    summary = "Gemma 4 E2B and E4B: no empty thought when thinking is off"
    return _format("gemma-4-edge", summary, thinking, "")


def _format(name: str, summary: str, thinking: bool, prefill: str) -> Format:
    unanswered = {("calls", role): (_AWAITS, f"<|turn>{role}\n") for role in ("system", "user")}
    return Format(
        name=name,
        summary=summary,
        reply=REPLY,
        turn_markers=("<bos>", "<eos>", "<|turn>", "<turn|>", _AWAITS, "<tool_response|>"),
        markers=(
            *("<|tool_call>", "<tool_call|>", "<|channel>", "<channel|>"),
            *("<|tool>", "<tool|>", "<|think|>", '<|"|>'),
        ),
        reserved=("<|tool>", "<tool|>", '<|"|>'),
        begin="<bos>",
        heads=(_head(thinking), _head(not thinking)),
        tools=GemmaTools(_SYNTAX),
        system=_turn("system", "{system}"),
        user=_turn("user", "{user}"),
        assistant=_turn("model", "{assistant}"),
        layout=Layout(endings=("<turn|>", _AWAITS)),
        results=Results(
            '<|tool_response>response:{name}{value:<|"|>{content}<|"|>}<tool_response|>',
            section="{results}" + _END,
        ),
        borders=dict.fromkeys(
            [("calls", "tool"), ("tool", "assistant"), ("tool", "end")], ("", "")
        ),
        also_read=(_AWAITS, _turn("developer", "{system}")),
        prompting=Prompting(
            prefill=prefill,
            cue=partial(_cue, prefill, _THOUGHT if thinking else ""),
            trims=("system", "user"),
            tidy=strip_text,
            arrange=_text_after_results,
            borders={
                ("assistant", "assistant"): ("", ""),
                ("calls", "assistant"): (_AWAITS, ""),
                **unanswered,
            },
            keeps_order=True,
            sorts_keys=True,
        ),
    )


def _head(thinking: bool) -> Head:
    switch = "<|think|>\n" if thinking else ""
    tools = "<|tool>{tools}<tool|>"
    bodies = ("{system}", tools, "{system}" + tools)
    system, only_tools, both = (_turn("system", switch + body) for body in bodies)
    return Head(system, only_tools, both, switch and _turn("system", switch))


def _text_after_results(messages: Sequence[Message]) -> Sequence[Message]:
    """The text of a turn with calls is shown after the calls and their results."""
    turns: list[Message] = []
    held: list[Message] = []
    for position, message in enumerate(messages, 1):
        is_answered = position < len(messages) and messages[position].role == "tool"
        if message.role == "assistant" and len(message.parts) > 1:
            rest = [part for part in message.parts if type(part) is not Text]
            rest.sort(key=lambda part: type(part) is not Reasoning)
            text = [part for part in message.parts if type(part) is Text]
            if is_answered and message.text.strip():
                held, text = [replace(message, parts=tuple(text))], []
            message = replace(message, parts=(*rest, *text))
        turns.append(message)
        if held and not is_answered:
            turns.append(held.pop())
    return turns


def _cue(prefill: str, after_results: str, messages: Sequence[Message]) -> str | None:
    last = after_last(messages, lambda message: message.role != "tool")
    if not last or messages[last - 1].role != "assistant":
        return None
    turn = messages[last - 1]
    if last < len(messages):
        return (_END if turn.text.strip() else "") + after_results
    return _AWAITS if has_calls(turn) else f"{_END}<|turn>model\n{prefill}"
