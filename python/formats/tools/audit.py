"""Counts what is wrong in many conversations and tool definitions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from formats.conversation import Conversation, Tool, ToolCall
from formats.errors import ToolError
from formats.pairing import pair
from formats.report import Report
from formats.tools.definitions import is_hosted, read_tool
from formats.tools.lint import lint
from formats.tools.outcomes import Violation, malformed
from formats.tools.toolset import Toolset, as_toolset
from formats.tools.values import show, show_path

_SETS_KEPT = 256
_WARNINGS = ("missing_description", "nested_array", "unenforceable")


class Finding(Struct):
    """A fault, how often it was met, and the `message` and `place` of the first time."""

    severity: Literal["error", "warning"]
    kind: str
    tool: str | None
    path: str
    message: str
    place: str
    count: int = 0


class ToolCounts(Struct):
    """`kinds` counts the calls that have each kind of violation."""

    calls: int = 0
    invalid: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    invented_keys: Counter[str] = field(default_factory=Counter)


class Totals(Struct):
    """`tools` counts distinct definitions. A call is unchecked if its record defines no tools."""

    conversations: int = 0
    tools: int = 0
    calls: int = 0
    invalid_calls: int = 0
    unchecked_calls: int = 0
    unanswered_calls: int = 0
    orphan_results: int = 0
    repeated_ids: int = 0
    unreadable_records: int = 0
    errors: int = 0
    warnings: int = 0


class Audit:
    """Takes conversations and definitions one at a time. `place` names where each was found."""

    def __init__(self, *, closed: bool = True) -> None:
        self.totals = Totals()
        self.by_tool: dict[str, ToolCounts] = {}
        self._closed = closed
        self._findings: dict[tuple[str, str | None, str], Finding] = {}
        self._toolsets: dict[bytes, Toolset] = {}
        self._linted: set[int] = set()
        self._defined: set[tuple[str, str]] = set()

    @property
    def findings(self) -> list[Finding]:
        """Errors first, and the commonest first."""
        return sorted(self._findings.values(), key=lambda each: (each.severity, -each.count))

    def add_unreadable(self, cause: str, place: str) -> None:
        self.totals.unreadable_records += 1
        self._note("unreadable_record", None, "", cause, place)

    def add_definition(self, definition: Any, group: str, place: str) -> None:
        """A name may stand once in each `group`, such as a file."""
        if isinstance(definition, dict) and is_hosted(definition):
            return
        try:
            tool = read_tool(definition)
        except ToolError as error:
            self._note("bad_definition", None, "", str(error), place)
            return
        if (group, tool.name) in self._defined:
            self._note_repeated_name(tool.name, place)
        self._defined.add((group, tool.name))
        self._lint(tool, place)

    def add_conversation(self, conversation: Conversation, place: str) -> None:
        self.totals.conversations += 1
        tools = self._toolset(conversation.tools, place)
        # A provider's own tools, such as Anthropic's bash, are called but have no schema here.
        hosted = [each.envelope.fields for each in conversation.hosted_tools]
        unchecked = {str(fields.get("name") or fields.get("type")) for fields in hosted}
        report, ids = Report(), set()
        answered = iter(pair(conversation.messages, report).calls)
        self.totals.unanswered_calls += report["unanswered calls kept"]
        for number, message in enumerate(conversation.messages, 1):
            here = f"{place}: message {number}"
            for call in message.tool_calls:
                is_checked = bool(tools) and call.name not in unchecked
                self._add_call(call, tools if is_checked else None, here)
                if call.id and call.id in ids:
                    self.totals.repeated_ids += 1
                    self._note(
                        "repeated_id", None, "", f"two calls have the id {show(call.id)}", here
                    )
                ids.add(call.id)
            for result in message.results:
                if next(answered) is None:
                    self.totals.orphan_results += 1
                    about = show(result.call_id or result.name or result.text)
                    self._note(
                        "orphan_result", None, "", f"the result {about} answers no call", here
                    )

    def _add_call(self, call: ToolCall, tools: Toolset | None, place: str) -> None:
        counts = self.by_tool.get(call.name) or self.by_tool.setdefault(call.name, ToolCounts())
        counts.calls += 1
        self.totals.calls += 1
        violations = _violations(call, tools)
        if violations is None:
            self.totals.unchecked_calls += 1
        elif violations:
            counts.invalid += 1
            self.totals.invalid_calls += 1
            counts.kinds.update(dict.fromkeys([each.kind for each in violations], 1))
            for each in violations:
                if each.kind == "unknown_key":
                    counts.invented_keys[str(each.steps[-1])] += 1
                path = "$" + "".join(
                    "[*]" if isinstance(step, int) else show_path((step,))[1:]
                    for step in each.steps
                )
                self._note(each.kind, call.name, path, each.message, place)

    def _toolset(self, tools: Sequence[Tool], place: str) -> Toolset:
        """Records tend to offer the same tools, which are then compiled once."""
        key = msgspec.json.encode(list(tools))
        if key not in self._toolsets:
            if len(self._toolsets) >= _SETS_KEPT:
                self._toolsets.clear()
            self._toolsets[key] = toolset = as_toolset(list(tools))
            toolset.closed = self._closed
            for tool in tools:
                self._lint(tool, place)
                if tool != toolset[tool.name]:
                    self._note_repeated_name(tool.name, place)
        return self._toolsets[key]

    def _lint(self, tool: Tool, place: str) -> None:
        if (key := hash(msgspec.json.encode(tool))) not in self._linted:
            self._linted.add(key)
            self.totals.tools += 1
            for kind, path, message in lint(tool):
                self._note(kind, tool.name, path, f"{path}: {message}" if path else message, place)

    def _note_repeated_name(self, name: str, place: str) -> None:
        self._note("repeated_name", name, "", "two tools have this name", place)

    def _note(self, kind: str, tool: str | None, path: str, message: str, place: str) -> None:
        severity: Literal["error", "warning"] = "warning" if kind in _WARNINGS else "error"
        finding = Finding(severity, kind, tool, path, message, place)
        # A violation's path groups it with its like. Any other fault is told by its words.
        key = kind, tool, path if kind not in _WARNINGS and path else message
        self._findings.setdefault(key, finding).count += 1
        if severity == "error":
            self.totals.errors += 1
        else:
            self.totals.warnings += 1


def _violations(call: ToolCall, tools: Toolset | None) -> list[Violation] | None:
    """None if there is no usable schema to check against."""
    if tools is None:
        return [malformed(call.raw)] if call.form == "malformed" else None
    try:
        return tools.check(call)
    except ToolError:  # Reported with the definition.
        return None
