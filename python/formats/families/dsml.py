"""DeepSeek V3.2, V4 and V4.1: DSML, whose tags say whether a value is a string."""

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
        trim=True,
    )


V3_2 = _reply("function_calls")
V4 = _reply("tool_calls")
V4_1 = _reply("calls", prefix="｜DSML｜ ")
