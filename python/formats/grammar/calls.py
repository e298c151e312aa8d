"""The arguments of each tool, and the call around them."""

import re

from formats.errors import ToolError
from formats.families.format import Format
from formats.families.names import spell_name
from formats.families.reply import JsonEnvelope, Literals, Tagged, spellings
from formats.grammar import markers, strings
from formats.grammar.forms import Forms, unwritable
from formats.grammar.gaps import Gap
from formats.grammar.rules import Rules, Span, choice
from formats.grammar.tagged import TaggedArguments
from formats.grammar.templates import Template
from formats.grammar.values import JSON, Syntax, Values
from formats.tables.templates import cut
from formats.tools.toolset import Toolset
from formats.tools.values import show

_ID_LENGTH = 9
_INDEX = Span("[0-9]", 1, 4)
# A name in quotes ends at these. One without also ends at spaces and punctuation.
_is_quotable = re.compile(r'[^<"\n]+').fullmatch
_is_bare = re.compile(r"""[^\s<>\[\]{}()"'`,=]+""").fullmatch


class Arguments:
    """Writes arguments in a format's notation. `gaps` gathers what their rules leave out."""

    def __init__(self, rules: Rules, format: Format, tools: Toolset) -> None:
        self.offered = {tool.name: tool for tool in reversed(tools)}
        self._tools = tools
        self.gaps: list[Gap] = []
        self._rules = rules
        self._notation = notation = format.reply.calls.arguments
        literals = notation if isinstance(notation, Literals) else JSON
        self._syntax = Syntax(rules, literals, markers.in_quotes(format))
        self._tagged = None
        if isinstance(notation, Tagged):
            self._tagged = TaggedArguments(rules, notation, markers.in_values(format, notation))

    def of(self, name: str) -> str:
        """A built-in that is not among the tools takes any object."""
        schema = self._tools.enforced_schema(name) if name in self.offered else {"type": "object"}
        values = Values(self._rules, self._syntax, Forms(name, schema))
        try:
            if self._tagged:
                written = self._tagged.write(values, self._tools.parameters(name))
            else:
                written = values.arguments()
            values.finish()
        except UnicodeEncodeError as error:
            raise ToolError(
                f"tool {show(name)}: {error.object!a:.80} holds half a surrogate pair; mend it"
            ) from None
        self.gaps += values.forms.gaps
        return written

    def spell(self, name: str, sequel: str) -> str:
        """A tool's name, as it stands before the fixed text `sequel`."""
        if isinstance(self._notation, JsonEnvelope):
            return strings.JSON.write(name)
        written = spell_name(self._notation, name)
        is_readable = _is_quotable if sequel.startswith('"') else _is_bare
        if not is_readable(written) or (sequel and sequel[0] in written):
            raise unwritable(name, name)
        return written


class Call:
    """A call to any one of some tools, in the spelling that is rendered."""

    def __init__(
        self, rules: Rules, format: Format, arguments: Arguments, names: tuple[str, ...]
    ) -> None:
        length = format.id_length or _ID_LENGTH
        self._slots = slots = {"index": _INDEX, "id": Span("[a-zA-Z0-9]", length, length)}
        before, after = cut(_template(format), "arguments")
        head, tail = cut(before, "name")
        self._head, named = Template(rules, head), Template(rules, "{name}" + tail)
        sequel = named.sequel("name")
        options = [
            f"{named.fill(name=arguments.spell(name, sequel), **slots)} {arguments.of(name)}"
            for name in names
        ]
        closer = Template(rules, "{value}" + after.rstrip()).fill(value="", **slots)
        self._rest = rules.rule(f"{rules.rule(choice(options))} {closer}")

    def after(self, span: Span) -> str:
        return f"{self._head.after(span, **self._slots)} {self._rest}"


def _template(format: Format) -> str:
    """The call's template, with `{name}` in it and padding wherever it may stand."""
    calls = format.reply.calls
    template, notation = spellings(calls.call)[0], calls.arguments
    if isinstance(notation, Tagged):
        return template.replace("{arguments}", "\n{arguments}\n")
    if not isinstance(notation, JsonEnvelope):
        return template
    members = {notation.name_key: '"{name}"', spellings(notation.arguments_key)[0]: "{arguments}"}
    if notation.id_key:
        members[notation.id_key] = '"{id}"'
    envelope = "\n,\n".join(f'"{key}"\n:\n{value}' for key, value in members.items())
    return template.replace("{arguments}", f"{{\n{envelope}\n}}")
