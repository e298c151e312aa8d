"""Writes the body of an assistant turn: its reasoning, its text and its calls."""

from collections.abc import Sequence
from itertools import product, starmap

from formats.conversation import Part, Reasoning, Text, ToolCall
from formats.families.format import Format, Prompting
from formats.families.markup import Kind, Markup
from formats.families.reply import SLOTS, Calls, Channels, is_marker, spellings
from formats.families.templates import around
from formats.render.calls import call_writer, check_form, remembered
from formats.render.guard import Guard
from formats.render.job import Job
from formats.render.template import Template
from formats.tables.templates import call_opener

# Reasoning, then text, then calls. Most turns are one such stretch.
Stretch = tuple[str, str, list[ToolCall]]

_NEW_LINE = Markup("\n", "reasoning")


class Unheld(Exception):
    """A part that has no place where it stands."""

    def __init__(self, part: Part, place: str = "") -> None:
        self.part = part
        self.place = place


class ReplyWriter:
    """`prompting` is None in a transcript."""

    def __init__(
        self, format: Format, guard: Guard, prompting: Prompting | None, max_depth: int
    ) -> None:
        self._guard = guard
        self._scan = guard.in_reply
        self._exact = prompting is None
        self._tidy = prompting.tidy if prompting else None
        self._keeps_order = prompting is None or prompting.keeps_order
        self._holds_reasoning = format.holds_reasoning
        thinking = format.reply.thinking
        self._reopens = thinking is None or thinking.reopens
        opener, closer = format.reasoning_region
        self._region = opener.strip(), closer.strip()
        self._opens_region = self._region[:1] if opener else ()
        # After this, text that opens with the reasoning region stays text.
        self._no_reasoning = Markup(format.layout.blank or opener + closer)
        self._unwraps = prompting.unwraps if prompting else None
        self._write_call = call_writer(format, guard, prompting, max_depth).write

    def write(
        self, out: list[str], parts: Sequence[Part], shows_reasoning: bool, blank: str, job: Job
    ) -> bool:
        """Writes `blank` in place of reasoning that is not there. Says whether there are calls."""
        reasoning = text = ""
        calls: list[ToolCall] = []
        is_in_order = True
        for part in parts:
            if type(part) is ToolCall:
                calls.append(part)
            elif type(part) is Text:
                text += part.text
                if calls and part.text:
                    is_in_order = False
            elif type(part) is not Reasoning:
                raise Unheld(part)
            elif shows_reasoning and part.text:
                if not self._holds_reasoning:
                    raise Unheld(part)
                reasoning += part.text
                if text or calls:
                    is_in_order = False
        if text and not reasoning and text.lstrip().startswith(self._opens_region):
            # Some servers leave reasoning in the text. A prompt does as its official template does.
            inside, closer, rest = text.partition(self._region[0])[2].partition(self._region[1])
            if self._exact:
                blank = self._no_reasoning
            elif self._unwraps is not None and closer:
                reasoning = inside.strip(self._unwraps) if shows_reasoning else ""
                text = rest.lstrip("\n")
        start = len(out)
        if is_in_order or not self._keeps_order:
            if self._tidy:
                tidied, text = self._tidy(
                    reasoning if reasoning or blank else None, text, bool(calls)
                )
                reasoning = tidied or ""
            if self._stretch(out, reasoning, text, calls, blank, job):
                self._check(out[start:], [(reasoning, text, calls)], job)
        else:
            stretches = self._stretches(parts, reasoning)
            self._write_stretches(out, stretches, blank, job)
            self._check(out[start:], stretches, job)
        return bool(calls)

    def _stretch(
        self, out: list[str], reasoning: str, text: str, calls: list[ToolCall], blank: str, job: Job
    ) -> bool:
        """Says whether the turn must be read back."""
        raise NotImplementedError

    def _write_stretches(
        self, out: list[str], stretches: list[Stretch], blank: str, job: Job
    ) -> None:
        raise NotImplementedError

    def _stretches(self, parts: Sequence[Part], reasoning: str) -> list[Stretch]:
        """A turn in its own order. Where reasoning cannot reopen, all of it comes first."""
        ranks: dict[type, int] = {Reasoning: 0, Text: 1, ToolCall: 2}
        groups: list[list[Part]] = [[] if self._reopens else [Reasoning(reasoning)]]
        for part in parts:
            if type(part) is Reasoning and not (reasoning and self._reopens):
                continue
            if isinstance(part, Text | Reasoning) and not part.text:
                continue
            if groups[-1] and ranks[type(part)] < ranks[type(groups[-1][-1])]:
                groups.append([])
            groups[-1].append(part)
        stretches = [
            (
                "".join(part.text for part in group if type(part) is Reasoning),
                "".join(part.text for part in group if type(part) is Text),
                [part for part in group if type(part) is ToolCall],
            )
            for group in groups
        ]
        if self._tidy:
            return [
                (r, self._tidy(None, text, bool(calls))[1], calls) for r, text, calls in stretches
            ]
        return stretches

    def _check(self, pieces: list[str], stretches: list[Stretch], job: Job) -> None:
        if stretches[0][1].lstrip().startswith(self._opens_region):
            pieces = []  # The model's own reasoning, left in its text, forges nothing in a prompt.
            self._write_stretches(pieces, stretches, self._no_reasoning, job)
        parts: list[Part] = []
        for reasoning, text, calls in stretches:
            parts += (Reasoning(reasoning), Text(text))
            parts += calls
        self._guard.check_reply(pieces, parts, job, self._exact)


class TaggedReplyWriter(ReplyWriter):
    """Text stands bare, and markers set reasoning and calls apart from it."""

    def __init__(
        self, format: Format, guard: Guard, prompting: Prompting | None, max_depth: int
    ) -> None:
        super().__init__(format, guard, prompting, max_depth)
        reply, layout = format.reply, format.layout
        opener, closer = format.reasoning_region
        self._thinking = Markup(layout.lead + opener, "reasoning"), Markup(closer, "reasoning")
        opener, closer = layout.around_text
        self._text = Markup(layout.lead + opener, "text"), Markup(closer, "text")
        self._always_has_text = bool(opener)
        section = spellings(reply.calls.section or "{calls}")[0]
        sections = (
            layout.before_calls + section,
            layout.after_text + layout.before_calls + (layout.section_after_text or section),
        )
        self._sections = [
            Template(each.replace("{gap}", layout.gap), SLOTS, "call").frame("calls")
            for each in sections
        ]
        self._separator = Markup(spellings(reply.calls.separator)[0], "call")
        # Where calls open with no marker, text may start as one does.
        self._bare_starts = _bare_starts(reply.calls)
        self._text_hides_calls = _may_merge(
            call_opener(sections[1], spellings(reply.calls.call)[0])
        )
        self._spans_reach_calls = "\n" not in sections[1].partition("<")[0]

    def _stretch(
        self, out: list[str], reasoning: str, text: str, calls: list[ToolCall], blank: str, job: Job
    ) -> bool:
        doubt = False
        if reasoning:
            out += (self._thinking[0], reasoning, self._thinking[1])
            doubt = self._scan(reasoning) is not None
        elif blank:
            out.append(blank)
        if text or self._always_has_text:
            out += (self._text[0], text, self._text[1])
            starts = self._bare_starts
            if self._scan(text) or (starts and text.lstrip().startswith(starts)):
                doubt = True
        if calls:
            if self._exact and text and (self._text_hides_calls or self._may_quote(text)):
                doubt = True
            opener, closer = self._sections[bool(text)]
            for call in calls:
                out += opener
                doubt |= self._write_call(out, call, job)
                opener = (self._separator,)
            out += closer
        return doubt

    def _write_stretches(
        self, out: list[str], stretches: list[Stretch], blank: str, job: Job
    ) -> None:
        for position, (reasoning, text, calls) in enumerate(stretches):
            if position and reasoning:
                out.append(_NEW_LINE)
            self._stretch(out, reasoning, text, calls, "" if position else blank, job)

    def _may_quote(self, text: str) -> bool:
        """Whether `text` may leave a code fence or span open, so that a call after it is quoted."""
        return "```" in text or "~~~" in text or (self._spans_reach_calls and "`" in text)


class ChannelReplyWriter(ReplyWriter):
    """Each part is a message. Text is the answer only if it ends a turn without calls."""

    def __init__(
        self, format: Format, guard: Guard, prompting: Prompting | None, max_depth: int
    ) -> None:
        super().__init__(format, guard, prompting, max_depth)
        assert format.reply.channels
        self._format = format
        self._channels = channels = format.reply.channels
        self._start = Markup(channels.start + channels.role)
        self._analysis = _frame(channels, channels.reasoning[0], "reasoning")
        self._final, self._preamble = (_frame(channels, name, "text") for name in channels.text)
        self._call_end = Markup(
            around(spellings(format.reply.calls.call)[0], "arguments")[1], "call"
        )
        self._header = remembered(self._new_header)

    def _stretch(
        self,
        out: list[str],
        reasoning: str,
        text: str,
        calls: list[ToolCall],
        blank: str,
        job: Job,
        is_final: bool = True,
    ) -> bool:
        doubt = False
        if reasoning:
            out += (self._analysis[0], reasoning, self._analysis[1], self._start)
            doubt = self._scan(reasoning) is not None
        if text or not (reasoning or calls):
            opener, closer = self._final if is_final and not calls else self._preamble
            out += (opener, text, closer, self._start)
            doubt |= self._scan(text) is not None
        for call in calls:
            doubt |= self._call(out, call, job)
        out.pop()  # The last message is followed by no other.
        return doubt

    def _write_stretches(
        self, out: list[str], stretches: list[Stretch], blank: str, job: Job
    ) -> None:
        has_calls = any(calls for _, _, calls in stretches)
        for position, stretch in enumerate(stretches, 1):
            self._stretch(out, *stretch, blank, job, position == len(stretches) and not has_calls)
            out.append(self._start)
        out.pop()

    def _call(self, out: list[str], call: ToolCall, job: Job) -> bool:
        check_form(call)
        builtin = is_builtin(self._format, call, job)
        takes_text = (
            call.name in self._channels.freeform if builtin else _is_freeform(call.name, job)
        )
        if (
            takes_text
            and call.arguments.keys() == {"input"}
            and type(call.arguments["input"]) is str
        ):
            out += (*self._header(call.name, builtin, False), call.arguments["input"])
            out += (self._call_end, self._start)
            return True
        out += self._header(call.name, builtin, True)
        doubt = self._write_call(out, call, job)
        out.append(self._start)
        return doubt or takes_text

    def _new_header(self, name: str, builtin: bool, is_json: bool) -> tuple[str, ...]:
        channels = self._channels
        namespace, channel = route(channels, builtin)
        content_type = f" {channels.content_type}json" if is_json else ""
        return (
            Markup(f" {channels.recipient}{namespace}", "call"),
            name,
            Markup(channels.channel + channel + content_type + channels.body, "call"),
        )


def is_builtin(format: Format, call: ToolCall, job: Job) -> bool:
    """Whether `call` goes to a built-in tool, and not to a function of the same name."""
    if call.name not in format.known_builtins or job.tools.get(call.name):
        return False
    takes_text = format.reply.channels and call.name in format.reply.channels.freeform
    return call.name in format.builtins or call.form == "freeform" or not takes_text


def route(channels: Channels, builtin: bool) -> tuple[str, str]:
    """The namespace and the channel of a call and of its result."""
    return ("", channels.reasoning[0]) if builtin else (channels.namespace, channels.text[-1])


def _may_merge(opener: str) -> bool:
    """Whether text before `opener` can hide it: it is no marker, or it overlaps itself, as `[[`."""
    overlaps = (opener.startswith(opener[cut:]) for cut in range(1, len(opener)))
    return not is_marker(opener) or any(overlaps)


def _bare_starts(calls: Calls) -> tuple[str, ...]:
    ways = product(spellings(calls.section or "{calls}"), spellings(calls.call))
    bare = [opener for opener in starmap(call_opener, ways) if not is_marker(opener)]
    return (*bare, *filter(None, map(str.strip, spellings(calls.separator)))) if bare else ()


def _is_freeform(name: str, job: Job) -> bool:
    tools = job.tools
    return name in tools.cached("freeform", lambda: {tool.name for tool in tools if tool.freeform})


def _frame(channels: Channels, channel: str, kind: Kind) -> tuple[Markup, Markup]:
    return Markup(channels.channel + channel + channels.body, kind), Markup(channels.end[0], kind)
