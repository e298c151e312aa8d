"""Which result answers which call, and the order and ids that a target needs to keep it so.

A result with an id answers the latest open call with that id. One without answers a call of the
turn before it: the first open one of its name or, if it has no name, the first open one.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from formats.conversation import Message, Part, ToolCall, ToolResult
from formats.losses import refusal
from formats.report import Report, tally

# A message's index, and a part's index in it.
Place = tuple[int, int]
_P = TypeVar("_P", bound=Part)


class Paired(Struct, frozen=True):
    """Messages, and for each of their results in turn the call that it answers, if any."""

    messages: Sequence[Message]
    calls: Sequence[ToolCall | None]


def pair(messages: Sequence[Message], report: Report | None = None) -> Paired:
    """Leaves every result where it is. Unanswered calls and orphan results are counted."""
    return _in_step(messages, report) or _paired(messages, _match(messages, report))


def after_their_calls(messages: Sequence[Message], report: Report | None = None) -> Paired:
    """For a target with ids: each result moves up to the turn that called for it."""
    if paired := _in_step(messages, report):
        return paired
    answers = _match(messages, report)
    return _paired(*_arrange(messages, answers, list(answers), report))


def in_call_order(
    messages: Sequence[Message], target: str, *, named: bool, report: Report | None = None
) -> Paired:
    """For a target without ids: results follow their turn in the order of its calls.

    `named` tells whether the target writes the tool's name with a result. Where a reader of the
    target would take a result for another call's, the messages are refused.
    """
    if paired := _in_step(messages, report):
        return paired
    answers = _match(messages, report)
    arranged, answers = _arrange(
        messages, answers, sorted(answers, key=answers.__getitem__), report
    )
    paired = _paired(arranged, answers)
    read_back = _match(_as_read_back(paired, named), None)
    for place, result in _results(arranged):
        if read_back.get(place) != answers.get(place):
            wrong = dict(_calls(arranged))[read_back.get(place) or answers[place]]
            raise refusal(
                next(index for (index, _), part in _results(messages) if part is result),
                f"{target} has no call ids, so a gap in the results would pair this one wrongly"
                f" (see the call of `{wrong.name}`)",
                "add the missing result, or convert to a target with ids",
            )
    return paired


def with_unique_ids(
    messages: Sequence[Message],
    is_legal: Callable[[str], object],
    report: Report | None = None,
    spell: Callable[[int], str] = "call_{}".format,
) -> Sequence[Message]:
    """Gives each call an id of its own, and each result its call's. Good ids stay as they are.

    New ids are `spell(1)`, `spell(2)` and so on, so the same input gives the same output.
    """
    if _has_good_ids(messages, is_legal):
        return messages
    answers = _match(messages, None)
    orphans = [(place, part.call_id) for place, part in _results(messages) if place not in answers]
    calls = [(place, call.id) for place, call in _calls(messages)]
    taken = {old for _, old in calls + orphans}
    fresh = (new for new in map(spell, count(1)) if new not in taken)
    ids: dict[Place, str] = {}
    used: set[str] = set()
    for position, (place, old) in enumerate(calls + orphans):
        if old and (old not in used or position >= len(calls)) and is_legal(old):
            ids[place] = old
            used.add(old)
        else:
            ids[place] = next(fresh)
            tally(report, "call ids replaced" if old else "call ids generated")

    changed: dict[int, list[Part]] = {}
    for i, j in (*ids, *answers):
        parts = changed.get(i) or changed.setdefault(i, list(messages[i].parts))
        field = "id" if isinstance(parts[j], ToolCall) else "call_id"
        parts[j] = replace(parts[j], **{field: ids[answers.get((i, j), (i, j))]})
    renamed = list(messages)
    for i, parts in changed.items():
        renamed[i] = replace(messages[i], parts=tuple(parts))
    return renamed


def _in_step(messages: Sequence[Message], report: Report | None) -> Paired | None:
    """The usual case, told in one cheap pass: each turn's results follow it in call order."""
    calls: list[ToolCall] = []
    answered = 0
    for message in messages:
        role = message.role
        if role == "tool":
            for part in message.parts:
                if type(part) is not ToolResult or answered == len(calls):
                    return None
                call = calls[answered]
                if part.call_id != call.id or not (call.id or part.name in (None, call.name)):
                    return None
                answered += 1
        elif answered != len(calls):
            return None
        elif role == "assistant":
            for part in message.parts:
                if type(part) is ToolCall:
                    calls.append(part)
    if answered != len(calls):
        tally(report, "unanswered calls kept", len(calls) - answered)
        del calls[answered:]
    return Paired(messages, calls)


def _has_good_ids(messages: Sequence[Message], is_legal: Callable[[str], object]) -> bool:
    unanswered: dict[str | None, bool] = {}
    for message in messages:
        for part in message.parts:
            if type(part) is ToolCall:
                if not part.id or part.id in unanswered or not is_legal(part.id):
                    return False
                unanswered[part.id] = True
            elif type(part) is ToolResult:
                if not unanswered.get(part.call_id):
                    return False
                unanswered[part.call_id] = False
    return True


def _match(messages: Sequence[Message], report: Report | None) -> dict[Place, Place]:
    """The place of each paired result, in order, with the place of its call."""
    answers: dict[Place, Place] = {}
    answered: set[Place] = set()
    by_id: defaultdict[str, list[Place]] = defaultdict(list)
    call_count = result_count = 0
    for turns, results in _exchanges(messages):
        if not turns and not results:
            continue
        for turn in turns:
            call_count += len(turn)
            for place, call in reversed(turn):
                if call.id:
                    by_id[call.id].append(place)
        result_count += len(results)
        for place, result in results:
            candidates = by_id.get(result.call_id or "", [])
            while candidates and place not in answers:
                if (candidate := candidates.pop()) not in answered:
                    answers[place] = candidate
                    answered.add(candidate)
        has_ids = any(call.id for turn in turns for _, call in turn)
        by_name = _queues(turns, len(results))
        for place, result in results:
            if place in answers or (result.call_id and has_ids):
                continue
            queue = by_name[result.name or None]
            while queue and place not in answers:
                if (candidate := queue.popleft()) not in answered:
                    answers[place] = candidate
                    answered.add(candidate)
    tally(report, "unanswered calls kept", call_count - len(answers))
    tally(report, "orphan results kept", result_count - len(answers))
    return dict(sorted(answers.items()))


_Turn = list[tuple[Place, ToolCall]]


def _exchanges(
    messages: Sequence[Message],
) -> Iterator[tuple[list[_Turn], list[tuple[Place, ToolResult]]]]:
    """Each run of assistant turns, as their calls, with the run of results that follows it."""
    turns: list[_Turn] = []
    results: list[tuple[Place, ToolResult]] = []
    for i, message in enumerate(messages):
        if message.role == "user" or (message.role == "assistant" and results):
            yield turns, results
            turns, results = [], []
        calls: _Turn = []
        for j, part in enumerate(message.parts):
            if isinstance(part, ToolCall):
                calls.append(((i, j), part))
            elif isinstance(part, ToolResult):
                results.append(((i, j), part))
        if calls:
            turns.append(calls)
    yield turns, results


def _queues(turns: list[_Turn], result_count: int) -> defaultdict[str | None, deque[Place]]:
    """Calls by name, and all under None. The last turns, enough for the results, come first."""
    start = len(turns)
    while start and result_count > 0:
        start -= 1
        result_count -= len(turns[start])
    queues: defaultdict[str | None, deque[Place]] = defaultdict(deque)
    for turn in turns[start:] + turns[:start]:
        for place, call in turn:
            queues[None].append(place)
            queues[call.name].append(place)
    return queues


def _arrange(
    messages: Sequence[Message],
    answers: dict[Place, Place],
    order: list[Place],
    report: Report | None,
) -> tuple[list[Message], dict[Place, Place]]:
    """Puts the paired results, in `order`, after their turns. All else keeps its order."""
    following = defaultdict(list)
    for place in order:
        following[answers[place][0]].append(place)
    # An old message's index, and which of its parts stand at this point.
    layout: list[tuple[int, list[int]]] = []
    for i, message in enumerate(messages):
        staying = [j for j in range(len(message.parts)) if (i, j) not in answers]
        if staying or not message.parts:
            layout.append((i, staying))
        for source, j in following[i]:
            if layout[-1][0] != source:
                layout.append((source, []))
            layout[-1][1].append(j)
    moved = {(i, j): (n, k) for n, (i, js) in enumerate(layout) for k, j in enumerate(js)}
    if list(moved) != sorted(moved):
        tally(report, "conversations with results moved to follow their calls")
    arranged = [
        replace(messages[i], parts=tuple(messages[i].parts[j] for j in js)) for i, js in layout
    ]
    return arranged, {moved[result]: moved[call] for result, call in answers.items()}


def _as_read_back(paired: Paired, named: bool) -> list[Message]:
    calls = iter(paired.calls)

    def bare(part: Part) -> Part:
        if isinstance(part, ToolResult):
            name = (next(calls) or part).name
            return ToolResult((), name=name if named else None)
        return ToolCall(part.name, {}) if isinstance(part, ToolCall) else part

    return [Message(turn.role, tuple(map(bare, turn.parts))) for turn in paired.messages]


def _paired(messages: Sequence[Message], answers: dict[Place, Place]) -> Paired:
    calls = dict(_calls(messages))
    places = [place for place, _ in _results(messages)]
    return Paired(messages, [calls[answers[at]] if at in answers else None for at in places])


def _calls(messages: Sequence[Message]) -> Iterator[tuple[Place, ToolCall]]:
    return _parts_of_kind(messages, ToolCall)


def _results(messages: Sequence[Message]) -> Iterator[tuple[Place, ToolResult]]:
    return _parts_of_kind(messages, ToolResult)


def _parts_of_kind(messages: Sequence[Message], kind: type[_P]) -> Iterator[tuple[Place, _P]]:
    for i, message in enumerate(messages):
        for j, part in enumerate(message.parts):
            if isinstance(part, kind):
                yield (i, j), part
