"""Qwen3-Coder, Qwen 3.5 and later: calls as tagged values."""

from msgspec.structs import replace

from formats.families.chatml import (
    QWEN_MARKERS,
    QWEN_NO_THOUGHT,
    QWEN_RESULTS,
    chatml,
    tools_after_system,
    tools_before_system,
    turn,
)
from formats.families.declarations import JsonLines
from formats.families.declarations.qwen_coder import XmlTools
from formats.families.format import Format, Layout, Prompting, choose
from formats.families.history import always, never, strip_both
from formats.families.reply import Calls, Reply, Tagged, Thinking

REPLY = Reply(
    thinking=Thinking("<think>\n{reasoning}\n</think>\n\n", closed_by_call=True),
    calls=Calls(
        call=(
            "<tool_call>\n<function={name}>\n{arguments}</function>\n</tool_call>",
            "<function={name}>\n{arguments}</function>\n</tool_call>",
        ),
        separator="\n",
        arguments=Tagged(
            inline="<parameter={key}>\n{value}\n</parameter>\n",
            python_scalars=True,
            recovers_closers=True,
        ),
    ),
    stop=("<|im_end|>", "<|endoftext|>"),
)

_TOOLS = """\
# Tools

You have access to the following functions:

<tools>
{tools}
</tools>

If you choose to call a function ONLY reply in the following format with NO suffix:

<tool_call>
<function=example_function_name>
<parameter=example_parameter_1>
value_1
</parameter>
<parameter=example_parameter_2>
This is the value for the second parameter
that can span
multiple lines
</parameter>
</function>
</tool_call>

<IMPORTANT>
Reminder:
- Function calls MUST follow the specified format: an inner <function=...></function> block must \
be nested within <tool_call></tool_call> XML tags
- Required parameters MUST be specified
- You may provide optional reasoning for your function call in natural language BEFORE the \
function call, but NOT after
- If there is no function call available, answer the question like normal with your current \
knowledge and do not tell the user about function calls
</IMPORTANT>"""

_EFFORTS = {
    "xhigh": "Reasoning effort is set to xhigh. Please think carefully through the task, validate"
    " key assumptions, consider plausible alternatives, and prioritize correctness, consistency,"
    " and clarity in the final answer.",
    "medium": "",
    "low": "Reasoning effort is set to low. Keep your thinking brief and focused, moving directly"
    " to the conclusion without unnecessary elaboration.",
}


def qwen3_xml(*, thinking: bool = False) -> Format:
    summary = "Qwen's tagged calls, in Qwen 3.5's prompt with thinking off"
    return replace(qwen3_5(thinking=thinking), name="qwen3-xml", summary=summary)


def qwen3_5(*, thinking: bool = True) -> Format:
    return _format("qwen3.5", "Qwen 3.5", replace(_prompting(thinking), python_scalars=True))


def qwen3_6(*, thinking: bool = True) -> Format:
    return _format("qwen3.6", "Qwen 3.6: `true` for `True`", _prompting(thinking))


def qwen3_8(*, thinking: bool = True, reasoning_effort: str = "xhigh") -> Format:
    effort = choose("reasoning_effort", reasoning_effort, _EFFORTS)
    settings = (effort if thinking else "", *_EFFORTS.values())
    prompting = replace(_prompting(thinking), keeps=always, unwraps=None)
    return replace(
        _format("qwen3.8", "Qwen 3.8: reasoning effort, and all reasoning kept", prompting),
        heads=tuple(tools_before_system(_TOOLS, setting) for setting in settings),
    )


def qwen3_coder() -> Format:
    coder = qwen3_coder_next()
    return replace(
        coder,
        name="qwen3-coder",
        summary="Qwen3-Coder: tagged calls, and tools declared in tags",
        tools=XmlTools(python_scalars=True),
        results=replace(QWEN_RESULTS, section=turn("user", "{results}\n")),
        prompting=replace(coder.prompting, python_scalars=True),
    )


def qwen3_coder_next() -> Format:
    head = tools_after_system(_TOOLS)
    identity = (
        "You are Qwen, a helpful AI assistant that can interact with a computer to solve tasks."
    )
    default_heads = ("", head.both.replace("{system}", identity))
    prompting = Prompting(keeps=never, default_heads=default_heads, tidy=_strip_before_calls)
    plain = _format("qwen3-coder-next", "Qwen3-Coder-Next: `true` for `True`", prompting)
    return replace(plain, heads=(head,), tools=XmlTools())


def _format(name: str, summary: str, prompting: Prompting) -> Format:
    return chatml(
        name=name,
        summary=summary,
        reply=REPLY,
        markers=QWEN_MARKERS,
        heads=(tools_before_system(_TOOLS),),
        tools=JsonLines(),
        layout=Layout(after_text="\n\n"),
        results=QWEN_RESULTS,
        prompting=prompting,
    )


def _prompting(thinking: bool) -> Prompting:
    return Prompting(
        prefill="<think>\n" if thinking else QWEN_NO_THOUGHT,
        empty=QWEN_NO_THOUGHT,
        trims=("system", "user", "tool"),
        tidy=strip_both,
        unwraps="\n",
    )


def _strip_before_calls(
    reasoning: str | None, text: str, has_calls: bool
) -> tuple[str | None, str]:
    return reasoning, text.strip() if has_calls else text
