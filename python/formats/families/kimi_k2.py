"""Kimi K2 and K2.6."""

from formats.families.reply import Calls, Json, Reply, Thinking

_BODY = "{name}:{index}<|tool_call_argument_begin|>{arguments}<|tool_call_end|>"

REPLY = Reply(
    thinking=Thinking("<think>{reasoning}</think>", trim=False),
    calls=Calls(
        section="<|tool_calls_section_begin|>{calls}<|tool_calls_section_end|>",
        call=("<|tool_call_begin|>{gap}functions." + _BODY, "<|tool_call_begin|>" + _BODY),
        arguments=Json(),
        id="functions.{name}:{index}",
        allows_mentions=False,
    ),
    stop=("<|im_end|>",),
)
