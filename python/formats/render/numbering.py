"""Ids and numbers for the formats that write them with their calls."""

from collections.abc import Sequence
from itertools import count

from formats.conversation import Message, ToolCall
from formats.pairing import with_unique_ids
from formats.render.calls import is_plain
from formats.report import Report, tally


def with_legal_ids(
    messages: Sequence[Message], length: int | None, report: Report | None
) -> Sequence[Message]:
    if length is None:
        return with_unique_ids(messages, is_plain, report)

    def is_legal(id: str) -> bool:
        return len(id) == length and id.isascii() and id.isalnum()

    return with_unique_ids(messages, is_legal, report, f"{{:0{length}}}".format)


def numbers_in_turns(messages: Sequence[Message]) -> dict[int, int]:
    """Each call's place in its turn, from 1."""
    return {id(c): n for message in messages for n, c in enumerate(message.tool_calls, 1)}


def numbers_in_ids(
    messages: Sequence[Message], template: str, report: Report | None
) -> dict[int, int]:
    """The numbers in the calls' own ids if all fit `template`, or else a count from 0."""
    turns = [message.tool_calls for message in messages]
    own = {id(call): _number(call, template) for turn in turns for call in turn}
    if min(own.values(), default=0) >= 0 and all(len({c.id for c in t}) == len(t) for t in turns):
        return own
    tally(report, "call ids replaced", sum(bool(call.id) for turn in turns for call in turn))
    return dict(zip(own, count(), strict=False))


def _number(call: ToolCall, template: str) -> int:
    before, _, after = (t.replace("{name}", call.name) for t in template.partition("{index}"))
    digits = (call.id or "").removeprefix(before).removesuffix(after)
    fits = len(digits) < 10 and digits.isdecimal() and call.id == f"{before}{int(digits)}{after}"
    return int(digits) if fits else -1
