"""Llama 3, which calls in JSON, and Llama 4, which calls in Python's syntax."""

from formats.families.declarations import JsonLines, function
from formats.families.format import Format, Head, Insert, Layout, Prompting, Results, one_line
from formats.families.history import SYSTEM_ROLES, never, strip_text
from formats.families.reply import Calls, JsonEnvelope, Literals, Reply

LLAMA_3 = Reply(
    calls=Calls(
        call=("{arguments}", "<|python_tag|>{arguments}"),
        separator=("\n", ";"),
        arguments=JsonEnvelope(arguments_key=("parameters", "arguments")),
    ),
    stop=("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>"),
    trim=False,
)

LLAMA_4 = Reply(
    calls=Calls(
        section=("[{calls}]", "<|python_start|>{gap}[{calls}]{gap}<|python_end|>"),
        call="{name}{arguments}",
        separator=", ",
        arguments=Literals(
            quotes=('"', "'", '"""', "'''"),
            escapes=True,
            keywords=True,
            true=("True", "true"),
            false=("False", "false"),
            null=("None", "null"),
        ),
        waits_for_section=True,
    ),
    stop=("<|eot|>", "<|eom|>", "<|end_of_text|>"),
    trim=False,
)

_LLAMA_3_TOOLS = """\
Given the following functions, please respond with a JSON for a function call with its proper \
arguments that best answers the given prompt.

Respond in the format {"name": function name, "parameters": dictionary of argument name and its \
value}.Do not use variables.

{tools}

{user}"""

# No official template could be had, so these words are ours.
_LLAMA_4_TOOLS = """\
You can call the functions below. To do so, reply with only a list of calls in Python's syntax, \
such as [first(key="value", count=2), second()].

Functions, one on each line:
{tools}"""


def llama_3(*, date: str = "26 Jul 2024") -> Format:
    def turn(role: str, body: str) -> str:
        return f"<|start_header_id|>{role}<|end_header_id|>\n\n{body}<|eot_id|>"

    def head(date: str) -> Head:
        dates = f"Cutting Knowledge Date: December 2023\nToday Date: {date}\n\n"
        with_tools = "Environment: ipython\n" + dates
        bodies = (dates + "{system}", with_tools, with_tools + "{system}", dates)
        return Head(*(turn("system", body) for body in bodies))

    return Format(
        name="llama-3",
        summary="Llama 3.1 to 3.3: a reply that is a JSON call",
        reply=LLAMA_3,
        turn_markers=(
            "<|begin_of_text|>",
            "<|start_header_id|>",
            "<|end_header_id|>",
            *LLAMA_3.stop,
        ),
        markers=("<|python_tag|>",),
        begin="<|begin_of_text|>",
        heads=(head(one_line("date", date)), head("{any}")),
        insert=Insert("first", turn("user", _LLAMA_3_TOOLS)),
        tools=JsonLines(indent=4),
        system=turn("system", "{system}"),
        user=turn("user", "{user}"),
        assistant=turn("assistant", "{assistant}"),
        layout=Layout(section_after_text="<|python_tag|>{calls}"),
        results=Results(turn("ipython", "{content}"), content="string"),
        also_read=("<|eom_id|>",),
        prompting=Prompting(
            keeps=never,
            trims=("system", "user"),
            tidy=strip_text,
            insert_before=(*SYSTEM_ROLES, "user"),
        ),
    )


def llama_4() -> Format:
    def turn(role: str, body: str) -> str:
        return f"<|header_start|>{role}<|header_end|>\n\n{body}<|eot|>"

    bodies = ("{system}", _LLAMA_4_TOOLS, "{system}\n\n" + _LLAMA_4_TOOLS)
    return Format(
        name="llama-4",
        summary="Llama 4: a list of calls in Python's syntax",
        reply=LLAMA_4,
        turn_markers=("<|begin_of_text|>", "<|header_start|>", "<|header_end|>", *LLAMA_4.stop),
        markers=("<|python_start|>", "<|python_end|>"),
        begin="<|begin_of_text|>",
        heads=(Head(*(turn("system", body) for body in bodies)),),
        tools=JsonLines(view=function),
        system=turn("system", "{system}"),
        user=turn("user", "{user}"),
        assistant=turn("assistant", "{assistant}"),
        layout=Layout(section_after_text="<|python_start|>[{calls}]<|python_end|>"),
        results=Results(turn("ipython", "{content}"), content="string"),
        also_read=("<|eom|>",),
        prompting=Prompting(keeps=never),
    )
