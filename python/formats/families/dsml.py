"""DeepSeek V3.2, V4 and V4.1: DSML, whose tags say whether a value is a string."""

from collections.abc import Sequence

from msgspec.structs import replace

from formats.conversation import Message
from formats.families.declarations import JsonLines, function
from formats.families.deepseek import ASSISTANT, BEGIN, END, TURN_MARKERS, USER, head
from formats.families.format import Format, Layout, Prompting, Results, choose
from formats.families.history import after_last, gather_system, never, since_last_user, split_system
from formats.families.reply import Calls, Reply, Tagged, Thinking


def _reply(section: str, prefix: str = "｜DSML｜") -> Reply:
    def tags(template: str) -> str:
        return template.replace("~", prefix)

    return Reply(
        thinking=Thinking("<think>{reasoning}</think>"),
        calls=Calls(
            section=tags(f"<~{section}>\n{{calls}}\n</~{section}>"),
            call=(
                tags('<~invoke name="{name}">\n{arguments}\n</~invoke>'),
                tags('<~invoke name="{name}"/>'),
            ),
            separator="\n",
            arguments=Tagged(
                string=tags('<~parameter name="{key}" string="true">{value}</~parameter>'),
                json=tags('<~parameter name="{key}" string="false">{value}</~parameter>'),
                separator="\n",
            ),
        ),
        stop=("<｜end▁of▁sentence｜>",),
    )


V3_2 = _reply("function_calls")
V4 = _reply("tool_calls")
V4_1 = _reply("calls", prefix="｜DSML｜ ")

_EXAMPLE = """\
<~SECTION>
<~invoke name="$WHAT_NAME">
<~parameter name="$PARAMETER_NAME" string="true|false">$PARAMETER_VALUE</~parameter>
...
</~invoke>
<~invoke name="$WHAT_NAME2">
...
</~invoke>
</~SECTION>"""

_V3_2_TOOLS = f"""\
## Tools
You have access to a set of tools you can use to answer the user's question.
You can invoke functions by writing a "<~SECTION>" block like the following as part of your reply \
to the user:
{_EXAMPLE.replace("WHAT", "FUNCTION")}
String and scalar parameters should be specified as is without any escaping or quotes, while lists \
and objects should use JSON format. The "string" attribute should be set to "true" for string type \
parameters and "false" for other types (numbers, booleans, arrays, objects).
If the thinking_mode is enabled, then after function results you should strongly consider \
outputting a thinking block. Here is an example:
<~SECTION>
...
</~SECTION>
<function_results>
...
</function_results>
<think>...thinking about results</think>
Here are the functions available in JSONSchema format:
<functions>
{{tools}}
</functions>
"""

_V4_TOOLS = f"""\
## Tools

You have access to a set of tools to help answer the user's question. You can invoke tools by \
writing a "<~SECTION>" block like the following:

{_EXAMPLE.replace("WHAT", "TOOL")}

String parameters should be specified as is and set `string="true"`. For all other types (numbers, \
booleans, arrays, objects), pass the value in JSON format and set `string="false"`.

If thinking_mode is enabled (triggered by <think>), you MUST output your complete reasoning inside \
<think>...</think> BEFORE any tool calls or final response.

Otherwise, output directly after </think> with tool calls or final response.

### Available Tool Schemas

{{tools}}

You MUST strictly follow the above defined tool name and parameter schemas to invoke tool calls.
"""

_V4_1_EFFORTS = {"low": 50, "medium": 62, "high": 75, "max": 100}
_V4_1_EFFORT = (
    "Reasoning Effort: {any} (range 1-100, the higher the value,"
    " the more thorough the reasoning)\n\n"
)


def v3_2(*, thinking: bool = False) -> Format:
    opener, closer = "\n\n<function_results>", "\n</function_results>"
    unanswered = "<｜Assistant｜></think>"
    # Results open with no marker, so they can only follow the end of an assistant turn.
    orphans = {(role, "tool"): (unanswered + END, opener) for role in ("start", "system", "user")}
    return Format(
        name="deepseek-v3.2",
        summary="DeepSeek V3.2: DSML, whose tags say whether a value is a string",
        reply=V3_2,
        turn_markers=TURN_MARKERS,
        markers=("｜DSML｜", "<think>", "</think>"),
        begin=BEGIN,
        heads=(head(_spelled(_V3_2_TOOLS, "function_calls")),),
        tools=JsonLines(view=function),
        system="{system}",
        user=USER,
        assistant=ASSISTANT,
        layout=Layout(blank="</think>", before_calls="\n\n"),
        results=Results("\n<result>{content}</result>", opener + "{results}" + closer),
        borders={("tool", "assistant"): (closer, "\n\n"), **orphans},
        arrange=gather_system,
        prompting=Prompting(
            keeps=since_last_user if thinking else never,
            prefill="<think>" if thinking else "</think>",
            empty="<think></think>",
            borders={
                ("assistant", "assistant"): (END, ""),
                ("user", "user"): (unanswered, "<｜User｜>"),
                ("tool", "user"): (closer + "\n\n</think>", "<｜User｜>"),
            },
            arrange=_gather_later_system,
        ),
    )


def v4(*, thinking: bool = False) -> Format:
    base = v3_2(thinking=thinking)
    # Results stand in the user's turn, and a run of both is one turn.
    one_turn = {(a, b): ("", "\n\n") for a in ("user", "tool") for b in ("user", "tool")}
    return replace(
        base,
        name="deepseek-v4",
        summary="DeepSeek V4: DSML, with results in the user's turn",
        reply=V4,
        # After a user's text, this starts a result.
        reserved=("\n\n<tool_result>",),
        heads=(head(_spelled(_V4_TOOLS, "tool_calls")),),
        results=Results("<tool_result>{content}</tool_result>", "<｜User｜>{results}", "\n\n"),
        borders={},
        prompting=replace(
            base.prompting,
            keeps=_all_with_tools if thinking else never,
            borders={("assistant", "assistant"): (END, ""), **one_turn},
        ),
    )


def v4_1(*, thinking: bool = False, reasoning_effort: str = "high") -> Format:
    base = v4(thinking=thinking)
    budget = choose("reasoning_effort", reasoning_effort, _V4_1_EFFORTS)
    effort = _V4_1_EFFORT.replace("{any}", str(budget)) if thinking else ""
    tools = _spelled(_V4_TOOLS, "calls", "｜DSML｜ ")
    return replace(
        base,
        name="deepseek-v4.1",
        summary="DeepSeek V4.1: DSML, with system turns and reasoning effort",
        reply=V4_1,
        turn_markers=(*TURN_MARKERS, "<｜System｜>"),
        heads=tuple(head(tools, "<｜System｜>", setting) for setting in (effort, _V4_1_EFFORT, "")),
        system="<｜System｜>{system}",
        arrange=None,
        prompting=replace(base.prompting, arrange=None),
    )


def _spelled(tools: str, section: str, prefix: str = "｜DSML｜") -> str:
    return tools.replace("~", prefix).replace("SECTION", section)


def _all_with_tools(messages: Sequence[Message], has_tools: bool) -> int:
    return 0 if has_tools else after_last(messages, lambda message: message.role != "assistant")


def _gather_later_system(messages: Sequence[Message]) -> Sequence[Message]:
    """System text has no marker, so after another turn it would pass for part of that turn."""
    system, _ = split_system(messages)
    return messages if system == list(messages[: len(system)]) else gather_system(messages)
