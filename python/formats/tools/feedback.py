"""Error results that tell a model what to change."""

from formats.completion import Problem
from formats.conversation import Text, ToolCall, ToolResult
from formats.tools.outcomes import Violation
from formats.tools.values import show

_LISTED = 20
_ADVICE = {
    "cut_off": "The reply ended before the call was complete, so nothing was run. "
    "Send the whole call again, in smaller pieces if it is long.",
    "unreadable": "The call could not be read, so nothing was run. Correct it and send it again.",
    "doubtful": "This looked like a tool call but was not made as one, so nothing was run. "
    "If you meant it, send it again in the call format, outside reasoning and code blocks.",
    "limit": "The call was too large, so nothing was run. Send a smaller one.",
    "stray_text": "Text stood where the format has no place for it. Send the reply again.",
}


def of_call(call: ToolCall, violations: list[Violation]) -> ToolResult:
    lines = [f"The call to {show(call.name)} was not run.", *_listed(violations)]
    lines.append("Correct this and call again.")
    return ToolResult((Text("\n".join(lines)),), call.id, call.name, failed=True)


def of_problem(problem: Problem, violations: list[Violation]) -> ToolResult:
    """`violations` are those of the problem's candidate, so that one retry can mend both."""
    lines = [_ADVICE[problem.kind], f"Cause: {problem.message}", f"You wrote: {show(problem.text)}"]
    candidate = problem.candidate or ToolCall("", {})
    return ToolResult(
        (Text("\n".join(lines + _listed(violations))),),
        problem.id or candidate.id,
        problem.name or candidate.name or None,
        failed=True,
    )


def _listed(violations: list[Violation]) -> list[str]:
    lines = [f"- {violation}" for violation in violations[:_LISTED]]
    return [*lines, "- and more"] if len(violations) > _LISTED else lines
