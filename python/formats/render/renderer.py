"""The renderer of one format, as the codec and the token layer see it."""

from collections.abc import Iterable

from formats.conversation import Conversation, Message
from formats.families.format import Format
from formats.families.markup import Markup, Unwritable
from formats.families.templates import around
from formats.parsing import opening
from formats.render.guard import Guard
from formats.render.heads import ToolWriter
from formats.render.job import Job
from formats.render.writer import FAULTS, Writer
from formats.report import Report
from formats.tools import Tools
from formats.transcripts import Reader

_NONE: frozenset[str] = frozenset()


class Renderer:
    """Each method gives pieces whose sum is the text. Some pieces are empty.

    A `Markup` piece is the format's own text, and the markers in it are markers. A plain `str` is
    content, and is never to become a control token.

    `control` is for token output: the format's markers that the tokenizer has tokens for. Content
    may hold those, since it will be tokenized as text. Any other marker is ordinary text to the
    tokenizer, so content that would forge structure with it is refused, as in text output.
    """

    def __init__(self, format: Format, reader: Reader, max_depth: int) -> None:
        self.format = format
        guard = Guard(format, reader)
        tools = ToolWriter(format, guard)
        self.transcripts = Writer(format, guard, tools, None, max_depth)
        self.prompts = Writer(format, guard, tools, format.prompting, max_depth)

    def transcript(
        self,
        conversation: Conversation,
        tools: Tools = None,
        drop: Iterable[str] | str = (),
        report: Report | None = None,
        control: frozenset[str] = _NONE,
    ) -> list[str]:
        return self.transcripts.write(conversation, tools, drop, report, control)

    def prompt(
        self,
        conversation: Conversation,
        tools: Tools = None,
        drop: Iterable[str] | str = (),
        report: Report | None = None,
        control: frozenset[str] = _NONE,
    ) -> list[str]:
        return self.prompts.write(conversation, tools, drop, report, control)

    def replies(
        self,
        conversation: Conversation,
        tools: Tools = None,
        control: frozenset[str] = _NONE,
        only: Iterable[int] | None = None,
    ) -> dict[int, list[str]]:
        """What the model generates for each assistant turn, by the turn's index.

        That is what follows `prompt` of the messages before it, through its stop token. `only`
        picks turns by index. To drop content, apply `losses.without` first.
        """
        writer = self.prompts
        messages = writer.identified(writer.held(conversation, (), None).messages, None)
        job = writer.job(conversation, messages, tools, control, None)
        replies = {}
        for index in range(len(messages)) if only is None else only:
            if (message := messages[index]).role == "assistant":
                _, cue = writer.cue_before(messages, index)
                try:
                    replies[index] = self._reply(message, cue, job)
                except FAULTS as fault:
                    raise writer.refusal(fault, messages, message) from None
        return replies

    def _reply(self, message: Message, cue: str, job: Job) -> list[str]:
        format = self.format
        prefill = format.prompting.prefill if cue.endswith(format.prompting.prefill) else ""
        blank = self.prompts.empty if cue and not prefill else ""
        if opening(format, cue).in_reasoning:
            prefill, closer = format.reasoning_region
            blank = Markup(prefill + closer, "reasoning")
        elif prefill and message.reasoning:
            raise Unwritable(
                f"it has reasoning, and this {format.name} prompt turns thinking off",
                'pass thinking=True, or leave it out with --drop reasoning (drop="reasoning")',
            )
        out: list[str] = []
        calls = self.prompts.replies.write(out, message.parts, True, blank, job)
        if out and isinstance(first := out[0], Markup):
            out[0] = Markup(first.removeprefix(prefill), first.kind, first.then)
        ending = format.layout.endings[calls] if format.layout.endings else None
        if channels := format.reply.channels:
            # The stop token takes the place of the end that a message is stored with.
            ending = out.pop().replace(channels.end[0], format.reply.stop[0])
        out.append(Markup(ending or around(format.assistant, "assistant")[1].rstrip("\n")))
        return out
