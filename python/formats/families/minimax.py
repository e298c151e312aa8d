"""MiniMax M2."""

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
    trim=True,
)
