"""Reads a run of tool results."""

import re

from msgspec import Struct

from formats._core import dumps, loads
from formats.conversation import Text, ToolResult
from formats.families.format import Format
from formats.families.names import read_name
from formats.families.reply import spellings
from formats.families.templates import RESULT_SLOTS, any_of, around, cut


class _Spelling(Struct, frozen=True):
    head: re.Pattern[str]
    tail: re.Pattern[str]
    # The line breaks before the tail, which are no part of the content.
    padding: str
    failed: bool
    is_escaped: bool


class ResultReader:
    def __init__(self, format: Format) -> None:
        results = format.results
        self._format = format
        self._markers = any_of(format.turn_markers)
        templates = [(template, False, False) for template in spellings(results.result)]
        if results.failed:
            templates.append((results.failed, True, False))
        if results.escaped:
            templates += [(results.escaped[0], False, True), (results.escaped[1], True, True)]
        self._spellings = [self._spelling(*each) for each in templates]
        turns = (format.system, format.user, format.assistant)
        self._other_turns = tuple(filter(None, (turn.partition("{")[0] for turn in turns)))
        # How far past a turn marker a tail may have to look.
        self._reach = 2 * len(results.section) + max(len(template) for template, _, _ in templates)

    def read(self, text: str, at: int) -> tuple[list[ToolResult], int]:
        """The results that start at `at`, and where they end."""
        results = []
        limit = -1  # The next turn marker, which many results may share.
        while not text.startswith(self._other_turns, at):
            for spelling in self._spellings:
                if not (head := spelling.head.match(text, at)):
                    continue
                if limit < head.end():
                    marker = self._markers.search(text, head.end())
                    limit = marker.start() if marker else len(text)
                tail = spelling.tail.search(text, head.end(), limit + self._reach)
                if tail and tail.start() <= limit:
                    results.append(self._result(spelling, head, tail))
                    at = tail.end()
                    break
                limit = -1
            else:
                break
        return results, at

    def ends_early(self, content: str) -> bool:
        """Whether `content` holds the end of a result with structure after it."""
        return any(spelling.tail.search(content + ".") for spelling in self._spellings)

    def _result(self, spelling: _Spelling, head: re.Match[str], tail: re.Match[str]) -> ToolResult:
        content = head.string[head.end() : tail.start()].removesuffix(spelling.padding)
        fields = head.groupdict() | tail.groupdict()
        if spelling.is_escaped or self._format.results.content != "text":
            content = self._decoded(content)
        name, call_id = self._name(fields.get("name")), fields.get("id") or None
        return ToolResult((Text(content),), call_id, name, spelling.failed)

    def _decoded(self, content: str) -> str:
        try:
            value = loads(content)
        except ValueError:
            return content
        if isinstance(value, str):
            return value
        return dumps(value) if self._format.results.content == "value" else content

    def _name(self, written: str | None) -> str | None:
        reply = self._format.reply
        name = read_name(reply.calls.arguments, written or "")
        return name.removeprefix(reply.channels.namespace if reply.channels else "") or None

    def _spelling(self, template: str, failed: bool, is_escaped: bool) -> _Spelling:
        head, tail = around(template, "content")
        pattern = self._pattern(tail.lstrip("\n"))
        if not self._markers.search(tail):
            # Content may mention the tail. It ends only where the next result or turn starts.
            closer = around(self._format.results.section, "results")[1].strip()
            opener = cut(head, RESULT_SLOTS)[0][0].strip()
            end = self._pattern(closer) if closer else self._markers.pattern + r"|\Z"
            if padding := self._format.padding_from_results_to_user:
                end += "|" + padding
            pattern += rf"(?=\s*(?:{self._pattern(opener)}|{end}))"
        before, after = head.strip("\n"), head[len(head.rstrip("\n")) :]
        return _Spelling(
            # A name or an id in the head ends at the line break; other line breaks are optional.
            re.compile(
                rf"\s*{self._pattern(before)}(?:{after})" + ("" if before[-1:] == "}" else "?")
            ),
            re.compile(pattern),
            tail.removesuffix(tail.lstrip("\n")),
            failed,
            is_escaped,
        )

    def _pattern(self, template: str) -> str:
        fixed, slots = cut(template, RESULT_SLOTS)
        first, *rest = (r"\s*".join(map(re.escape, text.split("\n"))) for text in fixed)
        value = rf'(?:(?!{self._markers.pattern})[^\n"])*?'
        return first + "".join(
            f"(?P<{s}>{value}){text}" for s, text in zip(slots, rest, strict=True)
        )
