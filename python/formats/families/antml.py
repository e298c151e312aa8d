"""`antml`: calls as tagged values, in ChatML turns."""

from formats.errors import UsageError
from formats.families.chatml import chatml, tools_before_system, turn
from formats.families.declarations import JsonLines, function
from formats.families.format import Format, Layout, Prompting, Results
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
    )


# `~` stands for the prefix.
_TOOLS = """\
You can call the functions listed below. To do so, end your reply with a block like this one, \
with one invoke for each call:
<~function_calls>
<~invoke name="FUNCTION">
<~parameter name="KEY">VALUE</~parameter>
</~invoke>
</~function_calls>
Write a string as it is, with no quotes or escapes, and any other value as JSON. A value whose tag \
has json="true" is always JSON. The results come back in the next turn, in the order of the calls.
<functions>
{tools}
</functions>"""


def _result(tag: str, attribute: str = "") -> str:
    return f"<result>\n<name>{{name}}</name>\n<{tag}{attribute}>{{content}}</{tag}>\n</result>"


def antml(*, prefix: str = "") -> Format:
    if prefix and not (prefix.endswith(":") and prefix[:-1].replace("-", "_").isidentifier()):
        raise UsageError(f"prefix must be a name and a colon, such as {NAMESPACE!r}: {prefix!r}")
    prefixes = dict.fromkeys((prefix, "", NAMESPACE))
    return chatml(
        name="antml",
        summary="Calls as tagged values with strings inline, in ChatML turns",
        reply=reply(prefix),
        heads=tuple(tools_before_system(_TOOLS.replace("~", each)) for each in prefixes),
        tools=JsonLines("<function>{tool}</function>", view=function),
        layout=Layout(after_text="\n"),
        results=Results(
            section=turn("user", "<function_results>\n{results}\n</function_results>"),
            result=_result("output"),
            failed=_result("error"),
            escaped=(_result("output", ' json="true"'), _result("error", ' json="true"')),
            separator="\n",
        ),
        prompting=Prompting(keeps_order=True),
    )
