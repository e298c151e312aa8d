"""`antml`: calls as tagged values, in ChatML turns."""

from formats.families.reply import Calls, Reply, Tagged, Thinking

NAMESPACE = "antml:"


def reply(prefix: str = "") -> Reply:
    def tags(template: str) -> tuple[str, ...]:
        """Spells a template with each prefix that is read, the rendered one first."""
        return tuple(template.replace("~", each) for each in dict.fromkeys((prefix, "", NAMESPACE)))

    return Reply(
        thinking=Thinking(tags("<~thinking>{reasoning}</~thinking>\n"), reopens=True),
        calls=Calls(
            section=tags("<~function_calls>\n{calls}\n</~function_calls>"),
            call=tags('<~invoke name="{name}">\n{arguments}</~invoke>'),
            separator="\n",
            arguments=Tagged(
                inline=tags('<~parameter name="{key}">{value}</~parameter>\n'),
                json=tags('<~parameter name="{key}" json="true">{value}</~parameter>\n'),
                escapes_names=True,
            ),
        ),
        stop=("<|im_end|>", "<|endoftext|>"),
        trim=True,
    )
