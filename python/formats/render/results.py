"""Writes one tool result."""

import re

from formats._core import dumps, loads
from formats.conversation import Text, ToolCall, ToolResult
from formats.families.format import Format
from formats.families.markup import Unwritable
from formats.families.names import spell_name
from formats.families.reply import Tagged, spellings
from formats.families.templates import RESULT_SLOTS, around
from formats.render.calls import is_plain, remembered, without_tags
from formats.render.guard import Guard
from formats.render.job import Job
from formats.render.replies import Unheld, is_builtin, route
from formats.render.template import Frame, Template


class ResultWriter:
    def __init__(self, format: Format, guard: Guard, *, is_prompt: bool, trims: bool) -> None:
        results = format.results
        self._format = format
        self._guard = guard
        self._scan = guard.in_result
        self._is_prompt = is_prompt
        self._trims = trims
        self._is_json = results.content != "text"
        plain = spellings(results.result)[0]
        templates = (plain, results.failed or plain, *(results.escaped or ()))
        # By whether the result failed, and then again for escaped content.
        self._templates = [Template(template, RESULT_SLOTS, "result") for template in templates]
        self.slots = self._templates[0].slots
        self._is_numbered = not {"id", "index"}.isdisjoint(self.slots)
        self._frame = remembered(self._new_frame)
        closers = [around(template, "content")[1].split()[:1] for template in templates[:2]]
        tags = "|".join(re.escape(tag) for closer in closers for tag in closer)
        self._has_closer_and_tag = re.compile(rf"(?:{tags})\s*<").search

    def write(self, out: list[str], result: ToolResult, call: ToolCall | None, job: Job) -> None:
        text = ""
        for part in result.parts:
            if type(part) is not Text:
                raise Unheld(part, "in a tool result")
            text += part.text
        if self._trims:
            text = text.strip()
        spelling = 1 if result.failed else 0
        if self._is_json:
            text = self._guard.escape(self._as_json(text))
        elif self._scan(text):
            if len(self._templates) > 2 and (
                self._guard.is_reserved_in(text) or self._has_closer_and_tag(text)
            ):
                text, spelling = without_tags(text), spelling + 2
            else:
                self._guard.check_result(text, job)
        name = call.name if call else result.name or ""
        builtin = name in self._format.known_builtins and (
            not call or is_builtin(self._format, call, job)
        )
        if self._is_numbered:
            before, after = self._new_frame(
                spelling, name, builtin, *self._label(result, call, job)
            )
        else:
            before, after = self._frame(spelling, name, builtin)
        out += before
        out.append(text)
        out += after

    def _as_json(self, text: str) -> str:
        """A prompt shows any JSON as its value; a transcript, only if that is the same text."""
        if self._format.results.content == "value":
            try:
                value = loads((text or "{}") if self._is_prompt else text)
            except ValueError:
                return dumps(text)
            if self._is_prompt or (not isinstance(value, str) and dumps(value) == text):
                return dumps(value)
        return dumps(text)

    def _label(self, result: ToolResult, call: ToolCall | None, job: Job) -> tuple[str, str]:
        """The id and the index."""
        if call is None:
            return result.call_id or "", "0"
        index = str(job.numbers.get(id(call), 0))
        if template := self._format.reply.calls.id:
            return template.replace("{index}", index).replace("{name}", call.name), index
        return call.id or "", index

    def _new_frame(
        self, spelling: int, name: str, builtin: bool, id: str = "", index: str = ""
    ) -> Frame:
        namespace = channel = ""
        if channels := self._format.reply.channels:
            namespace, channel = route(channels, builtin)
        notation = self._format.reply.calls.arguments
        name = namespace + spell_name(notation, name)
        is_escaped = isinstance(notation, Tagged) and notation.escapes_names
        for slot, value in (("id", id),) if is_escaped else (("id", id), ("name", name)):
            if slot in self.slots and not is_plain(value) and self._is_unsafe(value):
                raise Unwritable(
                    f"{self._format.name} cannot write the {slot} {value!r} with a result"
                )
        return self._templates[spelling].frame(
            "content", name=name, id=id, index=index, channel=channel
        )

    def _is_unsafe(self, label: str) -> bool:
        return self._guard.is_reserved_in(label) or re.search(r'["\n<{]| to=', label) is not None
