"""Writes one call in each of the argument notations.

`write` appends the call's pieces, and says whether the turn must be read back to be sure of it.
"""

import re
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any

from formats._core import Signature, dumps
from formats.conversation import ToolCall
from formats.families.format import Format, Prompting
from formats.families.literals import LiteralWriter
from formats.families.markup import Markup, Unwritable
from formats.families.names import spell_name
from formats.families.reply import SLOTS, Json, JsonEnvelope, Literals, Spellings, Tagged, spellings
from formats.render.guard import Guard
from formats.render.job import Job
from formats.render.template import Frame, Template

_NO_SCHEMA = Signature({})
_XTML_TYPES = {
    bool: "boolean",
    type(None): "null",
    int: "number",
    float: "number",
    dict: "object",
    list: "array",
    tuple: "array",
}
# Names, keys and ids like this are safe in every format.
is_plain = re.compile(r"[A-Za-z_][\w-]*(?:\.[\w-]+)*", re.ASCII).fullmatch
remembered = lru_cache(maxsize=4096)


def without_tags(value: Any) -> str:
    """JSON that holds no tag."""
    return dumps(value).replace("<", r"\u003c")


def check_form(call: ToolCall) -> None:
    if call.form == "malformed":
        raise Unwritable(
            f"the arguments of `{call.name}` are no JSON object",
            "mend them (Toolset.repair), or convert to a shape that takes them as a string",
        )


class CallWriter:
    """`prompting` is None in a transcript, where every value must read back with its own type."""

    def __init__(
        self, format: Format, guard: Guard, prompting: Prompting | None, max_depth: int
    ) -> None:
        self._format = format
        self._guard = guard
        self._prompting = prompting
        self._max_depth = max_depth - 2
        # JSON up to this length is within the limit. A prompt is not read back, and has none.
        self._shallow_length = sys.maxsize if prompting else 2 * self._max_depth
        self._spell: Callable[[str], str] = str
        self._template = self._compile(self._call_template())
        self._is_numbered = not {"id", "index"}.isdisjoint(self._template.slots)
        self._frame = remembered(self._new_frame)

    def write(self, out: list[str], call: ToolCall, job: Job) -> bool:
        if call.form != "json":
            check_form(call)
        if self._is_numbered:
            frame = self._new_frame(call.name, call.id or "", job.numbers.get(id(call), 0))
        else:
            frame = self._frame(call.name)
        out += frame[0]
        doubt = self._arguments(out, call, job)
        out += frame[1]
        return doubt or frame[2]

    def _arguments(self, out: list[str], call: ToolCall, job: Job) -> bool:
        raise NotImplementedError

    def _call_template(self) -> str:
        return spellings(self._format.reply.calls.call)[0]

    def _compile(self, templates: Spellings) -> Template:
        text = spellings(templates)[0].replace("{gap}", self._format.layout.gap)
        return Template(text, SLOTS, "call")

    def _new_frame(
        self, name: str, id: str = "", index: int = 0
    ) -> tuple[tuple[str, ...], tuple[str, ...], bool]:
        frame = self._template.frame("arguments", name=self._spell(name), id=id, index=str(index))
        return *frame, not is_plain(name)

    def _is_deep(self, json: str) -> bool:
        """Whether a transcript's reader might find `json` nested past its limit."""
        return json.count("[") + json.count("{") > self._max_depth


class JsonCalls(CallWriter):
    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)
        notation = self._format.reply.calls.arguments
        self._compact = isinstance(notation, Json) and notation.compact
        if isinstance(notation, JsonEnvelope):
            self._spell = lambda name: self._guard.escape(dumps(name))[1:-1]

    def _call_template(self) -> str:
        template, notation = super()._call_template(), self._format.reply.calls.arguments
        if not isinstance(notation, JsonEnvelope):
            return template
        key = spellings(notation.arguments_key)[0]
        id = f', "{notation.id_key}": "{{id}}"' if notation.id_key else ""
        envelope = f'{{"{notation.name_key}": "{{name}}", "{key}": {{arguments}}{id}}}'
        return template.replace("{arguments}", envelope)

    def _arguments(self, out: list[str], call: ToolCall, job: Job) -> bool:
        json = dumps(call.arguments, self._compact)
        out.append(self._guard.escape(json) if self._guard.in_json(json) else json)
        return len(json) > self._shallow_length and self._is_deep(json)


class LiteralCalls(CallWriter):
    def __init__(self, syntax: Literals, *settings: Any) -> None:
        super().__init__(*settings)
        sorts_keys = bool(self._prompting and self._prompting.sorts_keys)
        self._writer = LiteralWriter(
            syntax, "call", sorts_keys=sorts_keys, escape=self._guard.escape
        )

    def _arguments(self, out: list[str], call: ToolCall, job: Job) -> bool:
        json = dumps(call.arguments)
        self._writer.arguments(out, call.arguments)
        # A marker that holds a quote is spelled otherwise in JSON, so any `<|` raises a doubt.
        is_odd = (
            "<|" in json or self._guard.in_reply(json) or not all(map(is_plain, call.arguments))
        )
        return bool(is_odd) or (len(json) > self._shallow_length and self._is_deep(json))


class TaggedCalls(CallWriter):
    def __init__(self, notation: Tagged, *settings: Any) -> None:
        super().__init__(*settings)
        self._is_typed_by_schema = bool(notation.inline)
        # A value that would be misread can be written as JSON, under a tag that names no type.
        self._can_escape = bool(notation.json) and "{type}" not in spellings(notation.json)[0]
        self._templates = {
            "string": self._compile(notation.inline or notation.string),
            "escaped": self._compile(notation.json or notation.inline),
        }
        self._other = self._compile(notation.inline or notation.json)
        self._separator = Markup(notation.separator, "call")
        self._spell = partial(spell_name, notation)
        self._parameter = remembered(self._new_parameter)
        self._keeps_types = self._is_typed_by_schema and (self._can_escape or not self._prompting)
        self._python_scalars = bool(self._prompting and self._prompting.python_scalars)
        calls = self._format.reply.calls
        self._section = self._compile(calls.section or "{calls}").frame("calls")
        self._openers = tuple(_openers(calls.section, calls.call, notation.inline))

    def _arguments(self, out: list[str], call: ToolCall, job: Job) -> bool:
        doubt = False
        signature = (job.tools.signatures[call.name] or _NO_SCHEMA) if self._keeps_types else None
        scan, start = self._guard.in_reply, len(out)
        for key, value in call.arguments.items():
            if isinstance(value, str):
                text, kind = value, "string"
                is_safe = signature is None or signature.keeps_string(key, text)
            else:
                text, kind = dumps(value), _XTML_TYPES.get(type(value), "object")
                is_safe = signature is None or signature.keeps_json(key, text)
                doubt |= len(text) > self._shallow_length and self._is_deep(text)
                if self._python_scalars and kind in ("boolean", "null"):
                    text = str(value)
            if not is_safe or scan(text):
                text, kind = self._safest(call.name, key, value, text, kind, job)
                doubt = True
            before, after, is_odd = self._parameter(key, kind)
            if self._separator and len(out) > start:
                out.append(self._separator)
            out += (*before, text, *after)
            doubt |= is_odd
        return doubt

    def _new_parameter(self, key: str, kind: str) -> tuple[tuple[str, ...], tuple[str, ...], bool]:
        frame = self._templates.get(kind, self._other).frame(
            "value", key=self._spell(key), type=kind
        )
        return *frame, not is_plain(key)

    def _safest(
        self, name: str, key: str, value: Any, text: str, kind: str, job: Job
    ) -> tuple[str, str]:
        """The text and kind of a value that may be misread: as it is if it can be, else escaped."""
        has_two_tags = self._can_escape and self._is_typed_by_schema
        if kind != "string" and not has_two_tags:
            text = self._guard.escape(text)
        elif not self._can_escape:
            return text, kind
        holds_opener = has_two_tags and any(opener in text for opener in self._openers)
        if not holds_opener and not self._guard.is_reserved_in(text):
            (before, after, _), frame = self._parameter(key, kind), self._new_frame(name, "1", 1)
            pieces = _nested(text, (before, after), frame[:2], self._section)
            if self._guard.reads_back(pieces, ToolCall(name, {key: value}), job):
                return text, kind
        if self._can_escape:
            return self._guard.escape(without_tags(value)), "escaped"
        return (without_tags(value) if "<" in text else text), kind


def call_writer(
    format: Format, guard: Guard, prompting: Prompting | None, max_depth: int
) -> CallWriter:
    settings = (format, guard, prompting, max_depth)
    match notation := format.reply.calls.arguments:
        case Tagged():
            return TaggedCalls(notation, *settings)
        case Literals():
            return LiteralCalls(notation, *settings)
    return JsonCalls(*settings)


def _openers(*groups: Spellings) -> Iterable[str]:
    """The first word of each template, such as `<invoke`."""
    return (re.split(r"[\s{]", template)[0] for group in groups for template in spellings(group))


def _nested(text: str, *frames: Frame) -> list[str]:
    pieces = [text]
    for before, after in frames:
        pieces = [*before, *pieces, *after]
    return pieces
