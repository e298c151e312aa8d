"""Keeps content from forging structure.

All content is scanned once for anything that looks like the format's own syntax. Only when the
scan finds something is more done: a turn marker is refused, and otherwise the turn is read back
and refused if it says something else.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from msgspec.structs import astuple

from formats._core import Markers, dumps
from formats.conversation import Part, Reasoning, Text, ToolCall
from formats.errors import LoadError
from formats.families.format import Format
from formats.families.markup import Markup, Unwritable
from formats.families.reply import SLOTS, Tagged, is_marker, spellings
from formats.families.templates import RESULT_SLOTS, TURN_SLOTS, any_of, around, cut
from formats.render.job import Job
from formats.render.template import Pieces
from formats.transcripts import Reader

_USE_TOKENS = "use token output (encode_prompt, or formats tokenize), which keeps it as text"
_any_of = lru_cache(maxsize=64)(any_of)


class Guard:
    """Each `in_...` gives the first thing in a text that calls for a check, or None."""

    def __init__(self, format: Format, reader: Reader) -> None:
        self._format = format
        self._reader = reader
        reserved = (*format.turn_markers, *format.reserved)
        tokens = (*reserved, *format.markers)
        self._reserved = any_of(reserved)
        self._tokens = any_of(tokens)
        results = spellings(format.results.result)
        openers = [_tag(around(result, "content")[0]) for result in results]
        closers = [_tag(around(t, "content")[1]) for t in (*results, format.results.failed or "")]
        self.in_json = _scanner(tokens)
        self.in_name = _scanner(reserved)
        self.in_user = _scanner([*reserved, *openers, *_insert_hints(format)])
        self.in_system = _scanner([*reserved, *_head_hints(format)])
        self.in_result = _scanner([*reserved, *closers])
        self.in_reply = _scanner([*tokens, *_reply_tags(format)])

    def escape(self, json: str) -> str:
        """JSON text with the same value, in which no marker is spelled."""
        if self.in_json(json) is None:
            return json
        return self._tokens.sub(lambda found: f"\\u{ord(found[0][0]):04x}{found[0][1:]}", json)

    def is_reserved_in(self, text: str) -> bool:
        return self.in_name(text) is not None

    def text_of(self, pieces: Pieces, job: Job) -> str:
        """What a reader is to see of `pieces`. Refuses content that holds a turn marker."""
        shielded = []
        for piece in pieces:
            if not isinstance(piece, Markup):
                piece = _shield(piece, job.control)
                if found := self._reserved.search(piece):
                    name = self._format.name
                    cause = f"it holds {found[0].strip()}, which {name} cannot escape there"
                    if job.control:
                        raise Unwritable(f"{cause}, and which is ordinary text to this tokenizer")
                    raise Unwritable(cause, _USE_TOKENS)
            shielded.append(piece)
        return "".join(shielded)

    def check_seam(self, out: Pieces, at: int, job: Job) -> None:
        """Where nothing stands between two turns, their texts may spell a marker together."""
        before, after = _nearest_content(out, range(at - 1, -1, -1)), range(at, len(out))
        if before:
            self.text_of([before + _nearest_content(out, after)], job)

    def check_head(self, pieces: Pieces, system: str, job: Job) -> None:
        text = self._format.begin + self.text_of(pieces, job)
        self._check(self._reader.turns.read, text, "system", _shield(system, job.control))

    def check_turn(self, pieces: Pieces, role: str, content: str, job: Job) -> None:
        text = self.text_of(pieces, job)
        self._check(self._reader.turns.read_turns, text, role, _shield(content, job.control))

    def check_result(self, content: str, job: Job) -> None:
        if self.ends_result(self.text_of([content], job)):
            raise Unwritable(
                f"a result holds the end of a {self._format.name} result, and more structure",
                _USE_TOKENS + ", or a format with escapes, such as antml",
            )

    def ends_result(self, content: str) -> bool:
        return self._reader.turns.results.ends_early(content)

    def check_reply(self, pieces: Pieces, parts: Sequence[Part], job: Job, exact: bool) -> None:
        """Unless `exact`, an inline value may read back with another type."""
        read = self._read_reply(self.text_of(pieces, job), job)
        for meant, found in zip([*_runs(parts), None], [*_runs(read), None], strict=False):
            if cause := _difference(
                _shield(meant, job.control), _shield(found, job.control), exact
            ):
                raise Unwritable(
                    f"in {self._format.name}, {cause}",
                    "use a format with escapes, such as antml, or for a marker token "
                    + _USE_TOKENS,
                )

    def reads_back(self, pieces: Pieces, call: ToolCall, job: Job) -> bool:
        """Whether `pieces`, which hold no turn marker, are read as just this call."""
        return _same(_runs(self._read_reply("".join(pieces), job)), _runs([call]))

    def _read_reply(self, text: str, job: Job) -> list[Part]:
        return self._reader.replies.read(text, job.tools.signatures)[0]

    def _check(self, read: Any, text: str, role: str, content: str) -> None:
        try:
            slots = read(text)
        except LoadError:
            slots = []
        if [slot.value for slot in slots if slot.name == role] != [content]:
            other = "tool results" if slots and slots[0].name == "results" else "tools or settings"
            raise Unwritable(
                f"in {self._format.name}, its text would be read as {other}",
                "give them as such, or change the text",
            )


def _nearest_content(pieces: Pieces, places: range) -> str:
    """The first piece at `places` that is not empty, unless it is fixed text."""
    piece = next(filter(None, map(pieces.__getitem__, places)), "")
    return "" if isinstance(piece, Markup) else piece


def _scanner(markers: Iterable[str]) -> Any:
    return Markers([marker for marker in dict.fromkeys(markers) if marker]).find


def _tag(text: str) -> str:
    """The first tag or word of fixed text, unless it marks nothing."""
    word = re.match(r"\s*([^\s>{]*>?)", text)
    return word[1] if word and is_marker(word[1]) else ""


def _reply_tags(format: Format) -> Iterator[str]:
    reply, notation = format.reply, format.reply.calls.arguments
    groups = [reply.calls.section, reply.calls.call, reply.ignored, reply.stop]
    if reply.thinking:
        groups += (reply.thinking.region, reply.thinking.also_closed_by)
    if isinstance(notation, Tagged):
        groups += (notation.inline, notation.string, notation.json)
    for template in (template for group in groups for template in spellings(group)):
        fixed, _ = cut(template, SLOTS)
        yield from map(_tag, (fixed[0], fixed[-1]))
        if "{value}" in template:  # Inside a value, even a lone bracket may start a tag.
            sides = around(template, "value")
            yield from (_tag(side) or cut(side, SLOTS)[0][0].strip() for side in sides)


def _head_hints(format: Format) -> Iterator[str]:
    heads = [template for head in format.heads for template in astuple(head)]
    return _hints(format, [*heads, *(turn for turn in format.also_read if "{tools}" in turn)])


def _insert_hints(format: Format) -> Iterator[str]:
    return _hints(format, [format.insert.turn] if format.insert else [])


def _hints(format: Format, templates: Iterable[str]) -> Iterator[str]:
    """Lines that a text must hold to pass for one of `templates`."""
    plain = format.system + format.user
    between = re.compile(any_of(format.turn_markers).pattern + r"|\n")
    for template in templates:
        for fixed in cut(template, (*TURN_SLOTS, *RESULT_SLOTS))[0]:
            yield max(
                (line for line in between.split(fixed) if line not in plain), key=len, default=""
            )


def _shield(value: Any, control: frozenset[str]) -> Any:
    """`value` with a plain character for each marker that will be tokenized as text."""
    if not control:
        return value
    if isinstance(value, str):
        return _any_of(control).sub("\ufffd", value)
    if isinstance(value, dict):
        return {_shield(key, control): _shield(item, control) for key, item in value.items()}
    return [_shield(item, control) for item in value] if isinstance(value, list | tuple) else value


def _runs(parts: Iterable[Part]) -> list[list[Any]]:
    """What each part is and says, with neighbouring texts joined."""
    runs: list[list[Any]] = []
    for part in parts:
        if isinstance(part, ToolCall):
            runs.append(["call", part.name, part.arguments])
        elif isinstance(part, Text | Reasoning) and part.text:
            kind = "text" if isinstance(part, Text) else "reasoning"
            if runs and runs[-1][0] == kind:
                runs[-1][1] += part.text
            else:
                runs.append([kind, part.text])
    return runs


def _same(first: Any, second: Any) -> bool:
    """Equality that tells 1 from 1.0 and from True."""
    return dumps(first) == dumps(second)


def _difference(meant: list[Any] | None, read: list[Any] | None, exact: bool) -> str | None:
    if meant is None:
        return read and "its text would be read as structure"  # type: ignore[return-value]
    if meant[0] != "call":
        return None if meant == read else f"its {meant[0]} would be read as structure"
    _, name, arguments = meant
    if read is None or read[:2] != meant[:2] or read[2].keys() != arguments.keys():
        return f"the call of `{name}` would not be read as it is"
    for key, value in arguments.items():
        found = read[2][key]
        is_retyped = isinstance(value, str) != isinstance(found, str)
        if exact and is_retyped:
            return f"`{key}` of `{name}` would be read with another type, given the tool's schema"
        if not is_retyped and not (
            _same(value, found) if exact or isinstance(value, str) else True
        ):
            return f"`{key}` of `{name}` would not be read as it is"
    return None
