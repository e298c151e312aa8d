"""`qwen3-xml`: Qwen3-Coder, Qwen 3.5 and later."""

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
    trim=True,
)
