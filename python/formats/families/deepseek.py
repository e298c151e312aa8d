"""DeepSeek V3 and V3.1: a header, then JSON."""

from msgspec.structs import replace

from formats.families.declarations.markdown import MarkdownTools
from formats.families.format import Format, Head, Layout, Prompting, Results
from formats.families.history import gather_system, never
from formats.families.reply import Calls, Json, Reply, Thinking


def _reply(call: str, separator: str) -> Reply:
    return Reply(
        thinking=Thinking("<think>{reasoning}</think>"),
        calls=Calls(
            section="<｜tool▁calls▁begin｜>{calls}<｜tool▁calls▁end｜>",
            call="<｜tool▁call▁begin｜>{gap}" + call + "{gap}<｜tool▁call▁end｜>",
            separator=separator,
            arguments=Json(),
        ),
        stop=("<｜end▁of▁sentence｜>",),
    )


V3 = _reply("function<｜tool▁sep｜>{name}\n```json\n{arguments}\n```", separator="\n")
V3_1 = _reply("{name}<｜tool▁sep｜>{arguments}", separator="")

BEGIN = "<｜begin▁of▁sentence｜>"
END = "<｜end▁of▁sentence｜>"
TURN_MARKERS = (BEGIN, END, "<｜User｜>", "<｜Assistant｜>")
USER = "<｜User｜>{user}"
ASSISTANT = "<｜Assistant｜>{assistant}" + END

_RESULT = "<｜tool▁output▁begin｜>{content}<｜tool▁output▁end｜>"

# The templates leave tools to the caller. This is the wording of V3.1's model card.
_TOOLS = """\
## Tools
You have access to the following tools:

{tools}

IMPORTANT: ALWAYS adhere to this exact format for tool use:
<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>CALL<｜tool▁call▁end｜>{additional_tool_calls}\
<｜tool▁calls▁end｜>

Where:
- `tool_call_name` must be an exact match to one of the available tools
- `tool_call_arguments` must be valid JSON that strictly follows the tool's Parameters Schema
- For multiple tool calls, """


def head(tools: str, opener: str = "", setting: str = "") -> Head:
    """System text stands bare at the start, unless there is an `opener` for it."""
    start = opener + setting
    return Head(
        system=start + "{system}",
        tools=f"{start}\n\n{tools}",
        both=f"{start}{{system}}\n\n{tools}",
        neither=setting and start,
    )


def v3() -> Format:
    call = "function<｜tool▁sep｜>tool_call_name\n```json\ntool_call_arguments\n```"
    closer = "<｜tool▁outputs▁end｜>"
    return replace(
        v3_1(),
        name="deepseek-v3",
        summary="DeepSeek V3 and R1: a header, then fenced JSON",
        reply=V3,
        heads=(head(_TOOLS.replace("CALL", call) + "put each on a line of its own"),),
        layout=Layout(),
        results=Results(_RESULT, "<｜tool▁outputs▁begin｜>{results}" + closer, separator="\n"),
        borders={("tool", "assistant"): (closer, "")},
        prompting=Prompting(
            keeps=never,
            arrange=gather_system,
            borders={
                ("user", "user"): ("<｜Assistant｜>", "<｜User｜>"),
                ("tool", "user"): ("", "<｜User｜>"),
            },
        ),
    )


def v3_1(*, thinking: bool = False) -> Format:
    tools = _TOOLS.replace("CALL", "tool_call_name<｜tool▁sep｜>tool_call_arguments")
    return Format(
        name="deepseek-v3.1",
        summary="DeepSeek V3.1: a header, then JSON",
        reply=V3_1,
        turn_markers=(
            *TURN_MARKERS,
            *("<｜tool▁outputs▁begin｜>", "<｜tool▁outputs▁end｜>"),
            *("<｜tool▁output▁begin｜>", "<｜tool▁output▁end｜>"),
        ),
        markers=(
            *("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>", "<｜tool▁sep｜>"),
            *("<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>", "<think>", "</think>"),
        ),
        begin=BEGIN,
        heads=(head(tools + "chain them directly without separators or spaces"),),
        tools=MarkdownTools(),
        system="{system}",
        user=USER,
        assistant=ASSISTANT,
        layout=Layout(blank="</think>"),
        results=Results(_RESULT),
        borders={("tool", "assistant"): ("", "")},
        arrange=gather_system,
        prompting=Prompting(
            keeps=never,
            prefill="<think>" if thinking else "</think>",
            arrange=gather_system,
            borders={("assistant", "assistant"): (END, "")},
        ),
    )
