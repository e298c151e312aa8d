"""A whole reply, as a run of messages on channels."""

from formats.errors import UsageError
from formats.families.format import Format
from formats.families.reply import Channels, spellings
from formats.grammar import markers
from formats.grammar.calls import Arguments
from formats.grammar.choice import Choice
from formats.grammar.replies import preamble
from formats.grammar.rules import BLANKS, Rules, Span, choice
from formats.tables.templates import cut

# A message: the start of its header, after the role, and an expression for the rest.
Message = tuple[str, str]


class ChannelReply:
    def __init__(
        self, rules: Rules, format: Format, channels: Channels, arguments: Arguments, chosen: Choice
    ) -> None:
        self._rules = rules
        self._channels = channels
        self._arguments = arguments
        self._chosen = chosen
        self._stop = format.reply.stop
        self._call_end = cut(spellings(format.reply.calls.call)[0], "arguments")[1]
        self._text = Span(avoids=markers.in_text(format))

    def write(self, header: str) -> str:
        """`header` is as much of the first message's header as the prompt holds."""
        rules, channels, chosen = self._rules, self._channels, self._chosen
        answer, *asides = channels.text
        # `any_` is the rest of the reply, from the header of any message on.
        any_, start = rules.reserve(), rules.markup(channels.start + channels.role)
        calls = self._calls(f"({start} {any_})?" if chosen.is_parallel else "")
        messages = [self._prose(each, self._text, f"{start} {any_}") for each in channels.reasoning]
        if chosen.is_forced:
            sequel = f"{start} {self._any_of(calls)}"
            messages += [self._prose(each, preamble(self._text), sequel) for each in asides]
        else:
            messages += [self._prose(each, self._text, f"{start} {any_}") for each in asides]
            ends = [rules.span(self._text, end) for end in ("", channels.end[0], *self._stop)]
            messages.append((channels.channel + answer + channels.body, choice(ends)))
        messages += calls
        rules.define(any_, self._any_of(messages))

        if not header:
            return f"({start})? {any_}"
        written = header.removeprefix(channels.role)
        if firsts := [(head, rest) for head, rest in messages if head.startswith(written)]:
            return self._any_of([(head[len(written) :], rest) for head, rest in firsts])
        raise UsageError(
            f"no reply under this tool_choice can go on from the prompt's open header {header!r}:"
            f" end the prompt at {channels.start}{channels.role}"
        )

    def _any_of(self, messages: list[Message]) -> str:
        return choice(f"{self._rules.markup(head)} {rest}" for head, rest in messages)

    def _prose(self, channel: str, text: Span, sequel: str) -> Message:
        channels = self._channels
        body = self._rules.span(text, channels.end[0])
        return channels.channel + channel + channels.body, f"{body} {sequel}"

    def _calls(self, sequel: str) -> list[Message]:
        """The recipient stands before the channel or after it."""
        channels, tools, rules = self._channels, self._arguments.offered, self._rules
        functions = [name for name in self._chosen.names if name in tools]
        builtins = [name for name in self._chosen.names if name not in tools]
        messages = []
        for names, namespace, channel in (
            (functions, channels.namespace, channels.channel + channels.text[-1]),
            (builtins, "", channels.channel + channels.reasoning[0]),
        ):
            recipient = f" {channels.recipient}{namespace}"
            bodies = {self._arguments.spell(name, ""): self._body(name, sequel) for name in names}
            for head, after_name in ((recipient, channel), (channel + recipient, "")) * bool(names):
                options = [f"{rules.text(n, after_name)} {body}" for n, body in bodies.items()]
                messages.append((head, rules.rule(choice(options))))
        return messages

    def _body(self, name: str, sequel: str) -> str:
        """The end of a call's header, and all that follows."""
        rules, channels, tool = self._rules, self._channels, self._arguments.offered.get(name)
        if tool.freeform if tool else name in channels.freeform:
            kind, body, text = "code", "", self._text
        else:
            kind, body, text = "json", self._arguments.of(name), BLANKS
        types = ("", f" {kind}", f" {channels.content_type}{kind}", channels.content_type + kind)
        header = rules.rule(choice(rules.markup(each + channels.body) for each in types))
        # The call's end is a stop token, which a back end allows only where the reply may end.
        end = rules.rule(f"{rules.span(text)} | {rules.span(text, self._call_end)} {sequel}")
        return rules.rule(f"{header} {body} {end}")
