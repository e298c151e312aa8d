"""Writes what opens a conversation: its first system text, and its tools."""

from functools import lru_cache

from formats._core import dumps
from formats.families.format import Format, Prompting
from formats.families.markup import Markup
from formats.families.templates import TURN_SLOTS
from formats.render.guard import Guard
from formats.render.job import Job
from formats.render.template import Pieces, Template
from formats.tools import Toolset

_KEPT_DECLARATIONS = 64


class ToolWriter:
    """Declares each `Toolset` once. The same definitions in a new list are declared once too,
    in the notations where that costs more than to compare them."""

    def __init__(self, format: Format, guard: Guard) -> None:
        self._notation = format.tools
        self._guard = guard
        self._recent: dict[str, tuple[Pieces, bool]] = {}

    def write(self, job: Job) -> Pieces:
        tools = job.tools
        pieces, holds_marker = tools.cached(self, lambda: self._recall(tools))
        if holds_marker:
            self._guard.text_of(pieces, job)
        return pieces

    def _recall(self, tools: Toolset) -> tuple[Pieces, bool]:
        if self._notation.is_exact:
            return self._notation.write(tools, self._guard.escape), False
        key = dumps(tools.definitions, True)
        if (found := self._recent.get(key)) is None:
            pieces = self._notation.write(tools, self._guard.escape)
            content = (piece for piece in pieces if not isinstance(piece, Markup))
            found = pieces, any(map(self._guard.is_reserved_in, content))
            if len(self._recent) >= _KEPT_DECLARATIONS:
                self._recent.clear()
            self._recent[key] = found
        return found


class HeadWriter:
    """The head, and the insert that holds the tools in a format whose head does not."""

    def __init__(self, format: Format, prompting: Prompting | None) -> None:
        head, insert = format.heads[0], format.insert
        neither, tools = (prompting and prompting.default_heads) or (head.neither, head.tools)
        # By whether there is system text, and then by whether there are tools.
        self._heads = [(neither, tools), (head.system, head.both)]
        self._inserts = (insert.without_tools, insert.turn) if insert else ("", "")

    def write(self, system: str | None, tools: Pieces) -> list[str]:
        template = _compiled(self._heads[system is not None][bool(tools)])
        return template.fill(system=system or "", tools=tools)

    def insert(self, tools: Pieces) -> Template:
        return _compiled(self._inserts[bool(tools)])


@lru_cache(maxsize=512)
def _compiled(template: str) -> Template:
    return Template(template, TURN_SLOTS, "framing")
