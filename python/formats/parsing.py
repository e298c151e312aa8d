"""The engine, set up for one format's replies."""

from collections.abc import Mapping
from functools import cache

from formats._core import Engine, Signature
from formats.families.reply import Reply, Spellings, spellings, split
from formats.tables import compile_tables

MAX_DEPTH = 200
MAX_CALL_BYTES = 64 * 2**20

Signatures = Mapping[str, Signature | None]


def build_engine(
    reply: Reply, max_depth: int = MAX_DEPTH, max_call_bytes: int = MAX_CALL_BYTES
) -> Engine:
    return Engine(compile_tables(reply), max_depth, max_call_bytes)


def opening(reply: Reply, prompt: str, turn_markers: tuple[str, ...]) -> tuple[bool, str]:
    """What a prompt leaves open: whether reasoning is, and the header of a channel message.

    Only the text after the last turn marker counts, so that a user's `<think>` opens nothing.
    """
    if reply.channels:
        _, _, message = prompt.rpartition(reply.channels.start)
        header, body, text = message.partition(reply.channels.body)
        is_closed = any(end in text or end in header for end in reply.channels.end)
        return False, "" if is_closed else header + body
    if not reply.thinking:
        return False, ""
    turn = 0
    for marker in turn_markers:
        if (start := prompt.rfind(marker, turn)) > turn:
            turn = start
    for opener, closer in _tags(reply.thinking.region):
        if prompt.rfind(opener, turn) > prompt.rfind(closer, turn):
            return True, ""
    return False, ""


@cache
def _tags(region: Spellings) -> list[tuple[str, str]]:
    return [(opener.strip(), closer.strip()) for opener, _, closer in map(split, spellings(region))]
