"""MiniMax M2."""

from formats.families.declarations import JsonLines, function
from formats.families.format import Format, Head, Layout, Prompting, Results
from formats.families.reply import Calls, Reply, Tagged, Thinking

REPLY = Reply(
    thinking=Thinking("<think>\n{reasoning}\n</think>\n\n"),
    calls=Calls(
        section="<minimax:tool_call>\n{calls}\n</minimax:tool_call>",
        call='<invoke name="{name}">\n{arguments}</invoke>',
        separator="\n",
        arguments=Tagged(inline='<parameter name="{key}">{value}</parameter>\n'),
    ),
    stop=("[e~[",),
)

_IDENTITY = "You are a helpful assistant."
_TOOLS = """\
# Tools
You may call one or more tools to assist with the user query.
Here are the tools available in JSONSchema format:

<tools>
{tools}
</tools>

When making tool calls, use XML format to invoke tools and pass parameters:

<minimax:tool_call>
<invoke name="tool-name-1">
<parameter name="param-key-1">param-value-1</parameter>
<parameter name="param-key-2">param-value-2</parameter>
...
</invoke>
</minimax:tool_call>"""


def _turn(role: str, body: str) -> str:
    return f"]~b]{role}\n{body}[e~[\n"


def minimax_m2() -> Format:
    return _format("minimax-m2", "MiniMax M2: invoke and parameter tags", _IDENTITY)


def minimax_m2_5() -> Format:
    identity = _IDENTITY + " Your name is MiniMax-M2.5 and is built by MiniMax."
    return _format("minimax-m2.5", "MiniMax M2.5: another default system prompt", identity)


def _format(name: str, summary: str, identity: str) -> Format:
    system = _turn("system", "{system}")
    return Format(
        name=name,
        summary=summary,
        reply=REPLY,
        turn_markers=("]~!b[", "]~b]", "[e~["),
        markers=("<think>", "</think>", "<minimax:tool_call>", "</minimax:tool_call>"),
        # At the end of a turn, this and the closer's first bracket would spell a closer.
        reserved=("[e~",),
        begin="]~!b[",
        heads=(Head(system, _turn("system", _TOOLS), _turn("system", "{system}\n\n" + _TOOLS)),),
        tools=JsonLines("<tool>{tool}</tool>", view=function),
        system=system,
        user=_turn("user", "{user}"),
        assistant=_turn("ai", "{assistant}"),
        layout=Layout(before_calls="\n"),
        results=Results("<response>{content}</response>", _turn("tool", "{results}"), "\n"),
        prompting=Prompting(
            prefill="<think>\n",
            unwraps="\n",
            default_heads=(_turn("system", identity), _turn("system", f"{identity}\n\n{_TOOLS}")),
        ),
    )
