"""GLM 4.5, 4.7 and 5."""

from collections.abc import Sequence

from msgspec.structs import replace

from formats.conversation import Message, Text
from formats.families.declarations import Definition, JsonLines, function
from formats.families.format import Format, Head, Layout, Prompting, Results, choose
from formats.families.history import always, strip_both, strip_text
from formats.families.reply import Calls, Reply, Tagged, Thinking


def reply(padding: str) -> Reply:
    """GLM 4.5 puts a line break between tags, and later models nothing."""
    return Reply(
        thinking=Thinking("<think>{reasoning}</think>"),
        calls=Calls(
            call="<tool_call>{name}" + padding + "{arguments}</tool_call>",
            separator=padding,
            arguments=Tagged(
                inline=padding.join(
                    ("<arg_key>{key}</arg_key>", "<arg_value>{value}</arg_value>", "")
                ),
                recovers_closers=True,
            ),
        ),
        stop=("<|user|>", "<|observation|>", "<|endoftext|>"),
    )


_TOOLS = """\
<|system|>
# Tools

You may call one or more functions to assist with the user query.

You are provided with function signatures within <tools></tools> XML tags:
<tools>
{tools}
</tools>

For each function call, output the function name and arguments within the following XML format:
"""
_EXAMPLE = (
    "<tool_call>{function-name}",
    *("<arg_key>{arg-key-1}</arg_key>", "<arg_value>{arg-value-1}</arg_value>"),
    *("<arg_key>{arg-key-2}</arg_key>", "<arg_value>{arg-value-2}</arg_value>"),
    *("...", "</tool_call>"),
)
_EFFORTS = {
    effort: f"<|system|>Reasoning Effort: {effort.title()}" for effort in ("low", "high", "max")
}
_NO_THOUGHT = "<think></think>"


def glm_4_5(*, thinking: bool = True) -> Format:
    prompting = Prompting(
        prefill="" if thinking else "\n" + _NO_THOUGHT,
        tidy=strip_both,
        unwraps="\n",
        arrange=None if thinking else _ask_for_no_thought,
    )
    return _format(
        "glm-4.5", "GLM 4.5 and 4.6: keys and values in tags", "\n", "\n" + _NO_THOUGHT, prompting
    )


def glm_4_7(*, thinking: bool = True) -> Format:
    prompting = Prompting(
        prefill="<think>" if thinking else "</think>", tidy=strip_both, unwraps="\n"
    )
    return _format("glm-4.7", "GLM 4.7: no line breaks between tags", "", "</think>", prompting)


def glm_5(*, thinking: bool = True) -> Format:
    return replace(glm_4_7(thinking=thinking), name="glm-5", summary="GLM 5: the same as `glm-4.7`")


def glm_5_1(*, thinking: bool = True) -> Format:
    prefill, empty = ("<think>", _NO_THOUGHT) if thinking else ("</think>", None)
    prompting = Prompting(prefill=prefill, empty=empty, tidy=strip_text, unwraps="")
    plain = _format(
        "glm-5.1", "GLM 5.1: tools declared as bare functions", "", "</think>", prompting
    )
    return replace(plain, tools=JsonLines(view=_function))


def glm_5_2(*, thinking: bool = True, reasoning_effort: str = "max") -> Format:
    effort = choose("reasoning_effort", reasoning_effort, {e: _EFFORTS[e] for e in ("high", "max")})
    prompting = Prompting(
        prefill="<think>" if thinking else _NO_THOUGHT, tidy=strip_text, unwraps=""
    )
    return _with_effort(
        "glm-5.2", "GLM 5.2: reasoning effort", effort if thinking else "", prompting
    )


def glm_5_3(*, reasoning_effort: str = "max") -> Format:
    effort = choose("reasoning_effort", reasoning_effort, _EFFORTS)
    prompting = Prompting(keeps=always, prefill="<think>", tidy=strip_text, unwraps="")
    return _with_effort(
        "glm-5.3", "GLM 5.3: always thinks, and keeps all reasoning", effort, prompting
    )


def _format(name: str, summary: str, padding: str, blank: str, prompting: Prompting) -> Format:
    return Format(
        name=name,
        summary=summary,
        reply=reply(padding),
        turn_markers=(
            *("[gMASK]", "<sop>", "<|endoftext|>"),
            *("<|system|>", "<|user|>", "<|assistant|>", "<|observation|>"),
        ),
        markers=(
            *("<think>", "</think>", "<tool_call>", "</tool_call>", "<tool_response>"),
            *("</tool_response>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"),
        ),
        begin="[gMASK]<sop>",
        heads=(_head(padding),),
        tools=JsonLines(),
        system=f"<|system|>{padding}{{system}}",
        user=f"<|user|>{padding}{{user}}",
        assistant="<|assistant|>{assistant}",
        layout=Layout(
            blank=blank, lead=padding, before_calls=padding, endings=("<|user|>", "<|observation|>")
        ),
        results=Results(
            padding.join(("", "<tool_response>", "{content}", "</tool_response>")),
            section="<|observation|>{results}",
        ),
        prompting=prompting,
    )


def _head(padding: str, effort: str = "") -> Head:
    system, tools = f"<|system|>{padding}{{system}}", _TOOLS + padding.join(_EXAMPLE)
    return Head(effort + system, effort + tools, effort + tools + system, effort)


def _with_effort(name: str, summary: str, effort: str, prompting: Prompting) -> Format:
    return replace(
        _format(name, summary, "", _NO_THOUGHT, prompting),
        heads=tuple(_head("", setting) for setting in (effort, *_EFFORTS.values(), "")),
        tools=JsonLines(view=_function),
    )


def _function(definition: Definition) -> Definition:
    hidden = ("strict", "defer_loading")
    return {key: value for key, value in function(definition).items() if key not in hidden}


def _ask_for_no_thought(messages: Sequence[Message]) -> Sequence[Message]:
    return [
        replace(message, parts=(*message.parts, Text("/nothink")))
        if message.role == "user" and not message.text.endswith("/nothink")
        else message
        for message in messages
    ]
