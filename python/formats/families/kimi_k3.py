"""Kimi K3: XTML, whose tags are spelled with three control tokens."""

from formats.families.reply import Calls, Reply, Tagged, Thinking

REPLY = Reply(
    thinking=Thinking(
        "<|open|>think<|sep|>{reasoning}<|close|>think<|sep|>",
        trim=False,
        also_closed_by=("<|open|>response<|sep|>",),
    ),
    calls=Calls(
        section="<|open|>tools<|sep|>{calls}<|close|>tools<|sep|>",
        call='<|open|>call tool="{name}" index="{index}"<|sep|>{arguments}<|close|>call<|sep|>',
        arguments=Tagged(
            string='<|open|>argument key="{key}" type="string"<|sep|>{value}<|close|>argument<|sep|>',
            json='<|open|>argument key="{key}" type="{type}"<|sep|>{value}<|close|>argument<|sep|>',
        ),
    ),
    ignored=("<|open|>response<|sep|>", "<|close|>response<|sep|>", "<|close|>message<|sep|>"),
    stop=("<|end_of_msg|>",),
)
