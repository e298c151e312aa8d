"""GLM 4.5, 4.7 and 5."""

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
        trim=True,
    )
