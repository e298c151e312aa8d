"""Builds the conversation from the turns of a transcript."""

from formats._core import Engine
from formats.conversation import Conversation, Envelope, Message, Text
from formats.errors import LoadError
from formats.families.format import Format
from formats.report import Report, tally
from formats.tools import as_toolset
from formats.transcripts.replies import ReplyReader
from formats.transcripts.turns import Slot, TurnReader


class Reader:
    def __init__(self, format: Format, engine: Engine) -> None:
        self._format = format
        self.turns = TurnReader(format)
        self.replies = ReplyReader(format, engine)
        prefills = (
            format.reasoning_region[0],
            format.prompting.prefill,
            format.layout.around_text[0],
            "",
        )
        self._prefills = {prefill.strip() for prefill in prefills}
        self._has_closer = not format.assistant.endswith("{assistant}")

    def read(self, text: str, report: Report | None = None) -> Conversation:
        self._check_text(text)
        head, end = self.turns.read_head(text)
        slots = head + self.turns.read_turns(text, end)
        envelope = self._take_settings(text[:end], slots, len(head))
        declared = [slot.value for slot in slots if slot.name == "tools"]
        tools = declared[0] if len(declared) == 1 else as_toolset([t for d in declared for t in d])
        signatures = tools.signatures if declared else None
        messages: list[Message] = []
        previous = ""
        for slot in slots:
            name, value = slot.name, slot.value
            if name == "results":
                messages += [Message("tool", (result,)) for result in value]
            elif name in ("assistant", "unclosed"):
                if slot is slots[-1] and self._is_generation_prompt(slot):
                    break
                parts, problems = self.replies.read(value, signatures)
                tally(report, "unreadable calls kept as text", len(problems))
                # A turn that resumes after results has no opener, so an empty one is none at all.
                is_resumed = previous == "results" and ("tool", "assistant") in self._format.borders
                if parts or not (is_resumed or (name == "unclosed" and self._has_closer)):
                    messages.append(Message("assistant", tuple(parts)))
            elif name == "user":
                if value or previous != "tools" or not self._format.insert:
                    messages.append(Message("user", (Text(value),)))
            elif name == "system":
                if value or self._has_system_turns():
                    messages.append(Message("system", (Text(value),)))
            elif name == "any":
                tally(report, "prompt settings and speaker names left out")
            previous = name
        return Conversation(tuple(messages), tools if declared else (), envelope=envelope)

    def _take_settings(self, head: str, slots: list[Slot], size: int) -> Envelope | None:
        """The settings in a head of `size` slots. Those in its last system text are removed."""
        if not self._format.take_settings:
            return None
        # After a head with no system text and no tools, they have a turn of their own.
        at = size - 1 if any(slot.name != "any" for slot in slots[:size]) else size
        system = slots[at].value if at < len(slots) and slots[at].name == "system" else ""
        settings, rest = self._format.take_settings(head, system)
        if rest != system:
            slots[at : at + 1] = [Slot("system", rest)] if rest else []
        return Envelope("openai-chat", settings) if settings else None

    def _check_text(self, text: str) -> None:
        name = self._format.name
        if not isinstance(text, str):
            raise LoadError(f"a {name} transcript is text, not {type(text).__name__}")
        if not any(marker in text for marker in self._format.turn_markers):
            raise LoadError(
                f"this is no {name} transcript: it has none of the format's turn markers"
            )
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise LoadError(
                f"character {error.start} is a lone surrogate, which is no text"
            ) from None

    def _is_generation_prompt(self, slot: Slot) -> bool:
        is_open = slot.name == "unclosed" or self._format.reply.channels is not None
        return is_open and slot.value.strip() in self._prefills

    def _has_system_turns(self) -> bool:
        """Whether an empty system text leaves a trace."""
        head = self._format.heads[0]
        return head.system.replace("{system}", "") != head.neither
