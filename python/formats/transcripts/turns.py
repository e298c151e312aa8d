"""Cuts a transcript into turns by matching a format's templates. No content holds a turn marker."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from formats.errors import LoadError, ToolError
from formats.families.format import Format
from formats.families.reply import spellings
from formats.families.templates import RESULT_SLOTS, TURN_SLOTS, any_of, around, cut
from formats.tools import as_toolset
from formats.transcripts.declarations import read_declarations
from formats.transcripts.results import ResultReader


class Slot(Struct, frozen=True):
    """What stood in a slot: text, or for `results` a list of them, and for `tools` a `Toolset`.

    An assistant's turn that the text ends in, with no closer, is an `unclosed` one.
    """

    name: str
    value: Any


class _Pattern:
    def __init__(self, template: str, result_opener: str) -> None:
        fixed, self.slots = cut(template, TURN_SLOTS)
        self.opener = fixed[0].lstrip()
        self.lead = fixed[0].removesuffix(self.opener)
        self.length = sum(map(len, fixed))
        # Line breaks after a closer are often stripped from the end of a file.
        closer = fixed[-1].rstrip("\n")
        self.trail = fixed[-1][len(closer) :] if self.slots else ""
        self.followers = [*fixed[1:-1], closer][: len(self.slots)]
        # How much fixed text it starts with. Of two that fit, the one with more is meant.
        self.prefix = self.opener
        if self.slots == ["results"]:
            self.followers = [closer.lstrip()]
            self.prefix += result_opener


def _skip_space(text: str, at: int) -> int:
    while text[at : at + 1].isspace():
        at += 1
    return at


class TurnReader:
    def __init__(self, format: Format) -> None:
        self._format = format
        self._marker = any_of(format.turn_markers).search
        self._reply_closer = around(format.assistant, "assistant")[1].rstrip("\n")
        self.results = ResultReader(format)
        result = spellings(format.results.result)[0]
        result_opener = cut(result, RESULT_SLOTS)[0][0].lstrip()

        def compiled(templates: Iterable[str]) -> list[_Pattern]:
            patterns = [_Pattern(each, result_opener) for each in dict.fromkeys(templates) if each]
            return sorted(patterns, key=lambda pattern: (-len(pattern.prefix), -pattern.length))

        turns = [format.system, format.user, format.results.section, *format.also_read]
        if format.insert:
            turns += (format.insert.turn, format.insert.without_tools)
        # System text with no opener can only be told from other turns at the start.
        turns = [format.assistant, *(turn for turn in turns if not turn.startswith("{system}"))]
        self._turns = compiled(turns)
        self._after_results = self._turns
        # Then whitespace after results is the reply's text.
        self._reply_resumes_bare = format.borders.get(("tool", "assistant")) == ("", "")
        if border := format.borders.get(("tool", "assistant")):
            resumed = border[1] + "{assistant}" + around(format.assistant, "assistant")[1]
            self._after_results = compiled([*turns, resumed])
        elif padding := format.padding_from_results_to_user:
            self._after_results = compiled([*turns, padding + "{user}"])
        heads = [template for head in format.heads for template in astuple(head) if template]
        # Bare system text goes first, or whitespace would be skipped as padding before an opener.
        self._heads = sorted(compiled(heads), key=lambda head: (-head.length, bool(head.opener)))

    def read(self, text: str) -> list[Slot]:
        """The slots of a whole transcript, in order."""
        slots, at = self.read_head(text)
        return slots + self.read_turns(text, at)

    def read_head(self, text: str) -> tuple[list[Slot], int]:
        """The slots of the head, and where it ends."""
        start = len(text) - len(text.lstrip().removeprefix("\ufeff"))
        begin = self._format.begin
        at = start + len(begin) if text.startswith(begin, start) else start
        return self._first(self._heads, text, at) or ([], at)

    def read_turns(self, text: str, at: int = 0) -> list[Slot]:
        """The slots of the turns from `at` on."""
        slots: list[Slot] = []
        end = len(text.rstrip())
        while at < end:
            follows_results = bool(slots) and slots[-1].name == "results"
            found = self._first(self._after_results if follows_results else self._turns, text, at)
            if not found:
                raise self._unreadable(text, at)
            slots += found[0]
            at = found[1]
        return slots

    def _first(self, patterns: list[_Pattern], text: str, at: int) -> tuple[list[Slot], int] | None:
        start = _skip_space(text, at)
        for pattern in patterns:
            if not pattern.opener:
                padding = len(pattern.lead) if text.startswith(pattern.lead, at) else 0
                found = self._match(pattern, text, at + padding)
            elif text.startswith(pattern.opener, start):
                found = self._match(pattern, text, start + len(pattern.opener))
            else:
                continue
            if found and found[1] > at:
                return found
        return None

    def _match(self, pattern: _Pattern, text: str, at: int) -> tuple[list[Slot], int] | None:
        slots = []
        for name, follower in zip(pattern.slots, pattern.followers, strict=True):
            value: Any
            if name == "results":
                value, end = self.results.read(text, at)
                if not value:
                    return None
                closer = end if self._reply_resumes_bare else _skip_space(text, end)
                if follower and text.startswith(follower, closer):
                    end = closer
            elif name == "assistant":
                end = self._reply_end(text, at)
                value = text[at:end]
                if end == len(text) and not self._format.reply.channels:
                    name = "unclosed"
            else:
                end = self._end(name, follower, text, at)
                value = self._tools(text[at:end]) if name == "tools" and end >= 0 else text[at:end]
                if end < 0 or value is None:
                    return None
            slots.append(Slot(name, value))
            # The model's own turns may lack their closer, as when its stop token was cut off.
            if not text.startswith(follower, end):
                return slots, end
            at = end + len(follower)
        return slots, at + len(pattern.trail) * text.startswith(pattern.trail, at)

    def _limit(self, text: str, at: int) -> int:
        return found.start() if (found := self._marker(text, at)) else len(text)

    def _end(self, slot: str, follower: str, text: str, at: int) -> int:
        limit = self._limit(text, at)
        if not follower:
            return limit
        if slot == "any" and follower[0] == "\n":  # It stays on its line.
            limit = min(limit, text.find("\n", at))
        if slot == "tools":
            return self._format.tools.find_end(text, at, limit + len(follower), follower)
        return text.find(follower, at, limit + len(follower))

    def _reply_end(self, text: str, at: int) -> int:
        channels = self._format.reply.channels
        if channels is None:
            limit = self._limit(text, at)
            closer = self._reply_closer
            found = text.find(closer, max(at, limit - len(closer)), limit + len(closer))
            return found if closer and found >= 0 else limit
        # A turn is a run of the assistant's messages, up to its answer.
        opener, answer = channels.start + channels.role, channels.channel + channels.text[0]
        while True:
            end = text.find(channels.start, at)
            is_answer = text.find(answer, at, len(text) if end < 0 else end) >= 0
            if end < 0 or is_answer or not text.startswith(opener, end):
                return len(text) if end < 0 else end
            if text.find(channels.body, end) < 0:  # The generation prompt.
                return end
            at = end + len(opener)

    def _tools(self, text: str) -> Any:
        try:
            tools = as_toolset(read_declarations(self._format.tools, text))
            return tools if list(tools) else None
        except (ValueError, ToolError):
            return None

    def _unreadable(self, text: str, at: int) -> LoadError:
        line = text.count("\n", 0, at) + 1
        hint = "; its line breaks are CRLF, and must be LF" if "\r\n" in text[at : at + 40] else ""
        return LoadError(
            f"line {line}: no whole {self._format.name} turn starts at {text[at : at + 40]!r}{hint}"
        )
