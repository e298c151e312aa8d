"""The engine, set up for one format's replies."""

from collections.abc import Mapping

from formats._core import Engine, Signature
from formats.families.reply import Reply, spellings, split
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
    turn = prompt[max([0, *(prompt.rfind(marker) for marker in turn_markers)]) :]
    for region in spellings(reply.thinking.region):
        opener, _, closer = split(region)
        if turn.rfind(opener.strip()) > turn.rfind(closer.strip()):
            return True, ""
    return False, ""
