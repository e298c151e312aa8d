"""The engine, set up for one format's replies."""

from collections.abc import Mapping
from functools import cache

from msgspec import Struct

from formats._core import Engine, Signature
from formats.families.format import Format
from formats.families.reply import Reply, Spellings, spellings, split
from formats.tables import compile_tables

MAX_DEPTH = 200
MAX_CALL_BYTES = 64 * 2**20

Signatures = Mapping[str, Signature | None]


def build_engine(
    reply: Reply, max_depth: int = MAX_DEPTH, max_call_bytes: int = MAX_CALL_BYTES
) -> Engine:
    return Engine(compile_tables(reply), max_depth, max_call_bytes)


class Opening(Struct, frozen=True):
    """What a prompt leaves open."""

    in_reasoning: bool = False
    # The start of a channel message's header.
    header: str = ""
    # The prompt holds the reply's first words, so the whitespace after them is no padding.
    has_begun: bool = False


def opening(format: Format, prompt: str) -> Opening:
    """Only the text after the last turn marker counts, so that a user's `<think>` opens nothing."""
    reply = format.reply
    if reply.channels:
        _, _, message = prompt.rpartition(reply.channels.start)
        header, body, text = message.partition(reply.channels.body)
        is_closed = any(end in text or end in header for end in reply.channels.end)
        return Opening(header="" if is_closed else header + body)
    turn = 0
    for marker in format.turn_markers:
        if (start := prompt.rfind(marker, turn)) > turn:
            turn = start
    in_reasoning, said = False, ""
    cue = format.assistant.partition("{assistant}")[0]
    if cue and (start := prompt.rfind(cue, max(turn - len(cue) + 1, 0))) >= 0:
        said = prompt[start + len(cue) :]
    for opener, closer in _tags(reply.thinking.region) if reply.thinking else ():
        if (start := prompt.rfind(opener, turn)) > prompt.rfind(closer, turn):
            in_reasoning, said = True, prompt[start + len(opener) :]
            break
        said = said.rpartition(closer)[2]
    return Opening(in_reasoning, "", bool(said.strip()))


@cache
def _tags(region: Spellings) -> list[tuple[str, str]]:
    return [(opener.strip(), closer.strip()) for opener, _, closer in map(split, spellings(region))]
