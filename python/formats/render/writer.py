"""Writes a whole conversation, turn by turn, as a transcript or as a prompt."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from formats.conversation import Conversation, Message, Text, ToolResult
from formats.errors import FormatsError, UsageError
from formats.families.format import Format, Prompting
from formats.families.history import SYSTEM_ROLES, has_calls
from formats.families.markup import Markup, Unwritable
from formats.families.reply import JsonEnvelope, spellings
from formats.losses import cannot_hold, refusal, without
from formats.pairing import Paired, after_their_calls, in_call_order, pair
from formats.render import accounting
from formats.render.borders import compile_borders
from formats.render.guard import Guard
from formats.render.heads import HeadWriter, ToolWriter
from formats.render.job import Job
from formats.render.numbering import numbers_in_ids, numbers_in_turns, with_legal_ids
from formats.render.replies import ChannelReplyWriter, TaggedReplyWriter, Unheld
from formats.render.results import ResultWriter
from formats.render.template import Pieces, Template
from formats.report import Report
from formats.tools import Tools, as_toolset

# Where each message's pieces start.
Starts = list[tuple[int, Message]]

FAULTS = (Unwritable, Unheld, TypeError, ValueError, AttributeError, RecursionError)


class Writer:
    """`prompting` is None for transcripts."""

    def __init__(
        self,
        format: Format,
        guard: Guard,
        tools: ToolWriter,
        prompting: Prompting | None,
        max_depth: int,
    ) -> None:
        self.format = format
        self._guard = guard
        self._scans = {"user": guard.in_user, **dict.fromkeys(SYSTEM_ROLES, guard.in_system)}
        self._tools = tools
        self._prompting = prompting
        self._arrange = prompting.arrange if prompting else format.arrange
        self._trims = prompting.trims if prompting else ()
        if "system" in self._trims:
            self._trims += ("developer",)
        self._begin = Markup(format.begin)
        self._head = HeadWriter(format, prompting)
        self._borders = compile_borders(format, prompting.borders if prompting else {})
        replies = ChannelReplyWriter if format.reply.channels else TaggedReplyWriter
        self.replies = replies(format, guard, prompting, max_depth)
        self._results = ResultWriter(
            format, guard, is_prompt=bool(prompting), trims="tool" in self._trims
        )
        self._blank = self.empty = self._empty_last = Markup(format.layout.blank)
        if prompting and prompting.empty is not None:
            self.empty = self._empty_last = Markup(prompting.empty)
        if prompting and prompting.empty_last is not None:
            self._empty_last = Markup(prompting.empty_last)
        calls = format.reply.calls
        notation, call = calls.arguments, spellings(calls.call)[0]
        self._needs_ids = "{id}" in call or (
            isinstance(notation, JsonEnvelope) and bool(notation.id_key)
        )
        self._is_numbered = "{index}" in call

    def write(
        self,
        conversation: Conversation,
        tools: Tools,
        drop: Iterable[str] | str,
        report: Report | None,
        control: frozenset[str],
        starts: Starts | None = None,
    ) -> list[str]:
        held = self.held(conversation, drop, report)
        head = self._head
        if held.envelope and self.format.for_request:
            requested, rest = self.format.for_request(held.envelope)
            if requested:
                head, held = HeadWriter(requested, self._prompting), replace(held, envelope=rest)
        given = held.messages
        arranged = self._arrange(given) if self._arrange else given
        paired = self._pair(self.identified(arranged, report), report)
        messages = paired.messages
        job = self.job(held, messages, tools, control, report)
        shown_from = self._prompting.keeps(messages, bool(job.tools)) if self._prompting else 0
        out: list[str] = [self._begin]
        message = None
        try:
            declared = self._tools.write(job) if job.tools else ()
            first, previous = 0, "start"
            if messages and messages[0].role in SYSTEM_ROLES:
                first, message = 1, messages[0]
                if starts is not None:
                    starts.append((1, message))
            system = self._text(message) if message else None
            if system and self._guard.in_system(system):
                self._guard.check_head(self._head.write(system, declared), system, job)
            out += head.write(system, declared)
            insert_at = self._insert_at(messages, first, declared) if self.format.insert else -1
            if insert_at == len(messages):  # There is no user's turn to put the tools before.
                out += head.insert(declared).fill(tools=declared, user="")
            borders, answered = self._borders, iter(paired.calls)
            write_reply, write_result = self.replies.write, self._results.write
            last = len(messages) - 1
            for index, message in enumerate(messages[first:], first):
                role = message.role
                if starts is not None:
                    starts.append((len(out) + 1, message))
                if role == "assistant":
                    border = borders[previous][role]
                    out += border
                    if not border[1]:
                        start = len(out)
                        calls = write_reply(out, message.parts, index >= shown_from, "", job)
                        self._guard.check_seam(out, start, job)
                    elif index < shown_from:
                        calls = write_reply(out, message.parts, False, self._blank, job)
                    else:
                        blank = self._empty_last if index == last else self.empty
                        calls = write_reply(out, message.parts, True, blank, job)
                    previous = "calls" if calls else role
                elif role == "tool":
                    for result in message.parts:
                        if type(result) is not ToolResult:
                            raise Unheld(result, "in a tool's turn")
                        out += borders[previous][role]
                        write_result(out, result, next(answered), job)
                        previous = role
                elif index == insert_at:
                    insert = head.insert(declared)
                    previous = self._with_insert(out, previous, message, insert, declared, job)
                else:
                    self._plain(out, borders[previous][role], message, job)
                    previous = role
        except FAULTS as fault:
            raise self.refusal(fault, conversation.messages, message) from None
        if starts is not None:
            starts.append((len(out) + 1, Message("assistant", ())))
        out += self.cue(given, previous) if self._prompting else self._borders[previous]["end"]
        if report is not None:
            accounting.count_left_out(
                self.format, held, self._needs_ids or bool(self.format.reply.calls.id), report
            )
            accounting.count_arranged(given, arranged, report)
            accounting.count_hidden_reasoning(messages[:shown_from], report)
            accounting.count_simplified(self.format.tools, job.tools, report)
        return out

    def held(
        self, conversation: Conversation, drop: Iterable[str] | str, report: Report | None
    ) -> Conversation:
        if not isinstance(conversation, Conversation):
            kind = type(conversation).__name__
            raise UsageError(f"expected a Conversation, not a {kind}: read it with formats.load")
        if drop:
            conversation = without(conversation, drop, report)
        if conversation.hosted_tools:
            raise cannot_hold(self.format.name, None, conversation.hosted_tools[0])
        return conversation

    def identified(self, messages: Sequence[Message], report: Report | None) -> Sequence[Message]:
        return (
            with_legal_ids(messages, self.format.id_length, report) if self._needs_ids else messages
        )

    def job(
        self,
        conversation: Conversation,
        messages: Sequence[Message],
        tools: Tools,
        control: frozenset[str],
        report: Report | None,
    ) -> Job:
        numbers = {}
        if template := self.format.reply.calls.id:
            numbers = numbers_in_ids(messages, template, report)
        elif self._is_numbered:
            numbers = numbers_in_turns(messages)
        return Job(as_toolset(conversation.tools if tools is None else tools), control, numbers)

    def cue(self, messages: Sequence[Message], previous: str) -> tuple[Markup, Markup]:
        """What follows the last content of a prompt: its closer, and the generation prompt."""
        assert self._prompting
        if self._prompting.cue and (cue := self._prompting.cue(messages)) is not None:
            return Markup(""), Markup(cue)
        closer, opener = self._borders[previous]["assistant"]
        return closer, Markup(opener and opener + self._prompting.prefill)

    def cue_before(self, messages: Sequence[Message], index: int) -> tuple[Markup, Markup]:
        """The `cue` of the prompt for the messages before `index`."""
        assert self._prompting
        last = messages[index - 1] if index else None
        if last and last.role in SYSTEM_ROLES and self._arrange:  # It may stand elsewhere.
            last = self._arrange(messages[:index])[-1]
        previous = ("calls" if has_calls(last) else last.role) if last else "start"
        return self.cue(messages[:index] if self._prompting.cue else (), previous)

    def refusal(
        self, fault: Exception, given: Sequence[Message], message: Message | None
    ) -> FormatsError:
        """The error for a fault in `message`, or in the tools if that is None."""
        if isinstance(fault, FormatsError):
            return fault
        index = place_of(message, given) if message else None
        if isinstance(fault, Unheld):
            return cannot_hold(self.format.name, index, fault.part, fault.place)
        if isinstance(fault, Unwritable):
            return refusal(index, fault.cause, fault.way_out)
        if isinstance(fault, UnicodeEncodeError):
            return refusal(index, "it holds a lone surrogate, which is no text", "replace it")
        cause = "it nests too deeply" if isinstance(fault, RecursionError) else str(fault)
        return refusal(
            index, f"it cannot be written as text and JSON ({cause})", "change the value"
        )

    def _pair(self, messages: Sequence[Message], report: Report | None) -> Paired:
        slots = self._results.slots
        if "id" in slots and not self.format.results.in_call_order:
            return pair(messages, report)
        if "id" in slots:
            return after_their_calls(messages, report)
        return in_call_order(messages, self.format.name, named="name" in slots, report=report)

    def _text(self, message: Message) -> str:
        text = ""
        for part in message.parts:
            if type(part) is not Text:
                raise Unheld(part, f"in a {message.role} turn")
            text += part.text
        return text.strip() if message.role in self._trims else text

    def _plain(self, out: list[str], border: Pieces, message: Message, job: Job) -> None:
        text = self._text(message)
        out += border
        out.append(text)
        if not border[-1]:
            self._guard.check_seam(out, len(out) - 1, job)
        if self._scans[message.role](text):
            role = "user" if message.role == "user" else "system"
            opener, closer = self._borders["start"][role][1], self._borders[role]["end"][0]
            if opener:
                self._guard.check_turn((opener, text, closer), role, text, job)
            else:
                self._guard.check_head((opener, text, closer), text, job)

    def _insert_at(self, messages: Sequence[Message], first: int, declared: Pieces) -> int:
        """The index of the user's turn that the tools go before, or past the end if none."""
        assert self.format.insert
        if not declared and not self.format.insert.without_tools:
            return -1
        roles = self._prompting.insert_before if self._prompting else ("user",)
        places = [at for at in range(first, len(messages)) if messages[at].role in roles]
        return (
            places[0 if self.format.insert.before == "first" else -1] if places else len(messages)
        )

    def _with_insert(
        self,
        out: list[str],
        previous: str,
        message: Message,
        insert: Template,
        declared: Pieces,
        job: Job,
    ) -> str:
        """Writes a user's turn with the tools. Gives what the next border counts it as."""
        closer, opener = self._borders[previous]["user"]
        if "user" not in insert.slots:
            self._plain(out, (closer, *insert.fill(tools=declared), opener), message, job)
            return "user"
        text = self._text(message)
        pieces = insert.fill(tools=declared, user=text)
        if text.startswith("{") or self._guard.in_user(text):
            self._guard.check_turn(pieces, "user", text, job)
        out += (closer, *pieces)
        return "start"


def place_of(message: Message, given: Sequence[Message]) -> int:
    """The index of the given message that `message` was made from."""
    made_of = set(map(id, message.parts))
    for index, source in enumerate(given):
        if source is message or not made_of.isdisjoint(map(id, source.parts)):
            return index
    return next((i for i, source in enumerate(given) if source.role == message.role), 0)
