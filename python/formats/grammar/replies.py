"""A whole reply, in which text stands bare and markers set reasoning and calls apart."""

from msgspec.structs import replace

from formats.families.format import Format
from formats.families.reply import spellings
from formats.grammar import markers
from formats.grammar.calls import Arguments, Call
from formats.grammar.choice import Choice
from formats.grammar.regexes import times
from formats.grammar.rules import BLANKS, Rules, Span, choice
from formats.grammar.templates import Template
from formats.tables.templates import cut

# Before a forced call. Without a limit, a model that wants to stop would write for ever.
MAX_PREAMBLE = 256
_FENCES = ("```", "~~~")


def preamble(text: Span) -> Span:
    """Text before a forced call. It opens no fence, in which the call would be only quoted."""
    return replace(text, most=MAX_PREAMBLE, avoids=text.avoids + _FENCES)


class TaggedReply:
    def __init__(self, rules: Rules, format: Format, arguments: Arguments, chosen: Choice) -> None:
        self._rules = rules
        self._reply = reply = format.reply
        self._region = format.reasoning_region
        self._chosen = chosen
        self._call = Call(rules, format, arguments, chosen.names) if chosen.names else None
        self._section = spellings(reply.calls.section or "{calls}")[0]
        self._section_after_text = format.layout.section_after_text
        self._prose = Span(avoids=markers.in_text(format))
        self._text = replace(self._prose, barred=markers.bare_openers(format))

    def write(self, in_reasoning: bool) -> str:
        """Text is one lexeme with the marker after it, so each part takes the text before it."""
        opening, chosen = self._opening(in_reasoning), self._chosen
        if chosen.is_forced:
            return f"{opening} {self._calls(preamble(self._text))} {self._end(BLANKS)}"
        if not chosen.names:
            return f"{opening} {self._end(self._text)}"
        calls = self._rules.rule(self._calls(self._text))
        if not chosen.is_parallel:
            return f"{opening} {calls}? {self._end(self._text)}"
        return f"{opening} ({calls} {self._opening(False)})* {self._end(self._text)}"

    def _opening(self, in_reasoning: bool) -> str:
        thinking = self._reply.thinking
        if not thinking:
            return ""
        opener, closer = (Template(self._rules, side.strip()) for side in self._region)
        rest = closer.after(self._prose)
        if thinking.reopens and not self._chosen.is_forced:
            return f"{rest * in_reasoning} ({opener.after(self._text)} {rest})*"
        return rest if in_reasoning else f"({opener.after(BLANKS)} {rest})?"

    def _calls(self, text: Span) -> str:
        if self._section_after_text:
            options = [self._run(self._section, BLANKS), self._run(self._section_after_text, text)]
        else:
            options = [self._run(self._section, BLANKS if text.barred else text)]
        return f"{self._frames(text)} {choice(options)}"

    def _run(self, section: str, text: Span) -> str:
        """`text`, and then calls in a row with what surrounds them."""
        assert self._call
        rules, call = self._rules, self._call
        opener, closer = (Template(rules, side.strip()) for side in cut(section, "calls"))
        run = f"{opener.after(text)} {call.after(BLANKS)}" if opener.opener else call.after(text)
        if self._chosen.is_parallel:
            separators = [each.strip() for each in spellings(self._reply.calls.separator)]
            separator = choice(rules.span(BLANKS, each) if each else '""' for each in separators)
            run += f" ({separator} {call.after(BLANKS)})*"
        return f"{run} {closer.after(BLANKS)}" if closer.opener else run

    def _frames(self, text: Span) -> str:
        """The markers that only frame text, each with the text before it."""
        ignored = self._reply.ignored
        if not ignored:
            return ""
        frame = self._rules.rule(choice(self._rules.span(text, marker) for marker in ignored))
        return frame + times(0, len(ignored))

    def _end(self, text: Span) -> str:
        """A stop marker is optional, since a back end keeps its stop tokens for the very end."""
        ends = [self._rules.span(text, stop) for stop in ("", *self._reply.stop)]
        return f"{self._frames(text)} {choice(ends)}"
