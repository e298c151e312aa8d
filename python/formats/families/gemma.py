"""Gemma 4."""

from formats.families.reply import Calls, Literals, Reply, Thinking

REPLY = Reply(
    thinking=Thinking("<|channel>thought\n{reasoning}\n<channel|>"),
    calls=Calls(
        "<|tool_call>{gap}call:{name}{arguments}<tool_call|>",
        Literals(quotes='<|"|>', bare_keys=True, null=("null", "None")),
    ),
    stop=("<turn|>", "<|tool_response>", "<eos>"),
)
