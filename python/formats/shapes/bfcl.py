"""Questions of the Berkeley Function Calling Leaderboard: turns to answer, and functions."""

from collections.abc import Sequence
from typing import Any

from formats.conversation import Conversation
from formats.shapes import openai_chat, records
from formats.shapes.fields import Json, each

NAME = "bfcl"


def read(items: Sequence[Any], rest: Json, key: str) -> Conversation:
    """A question is a list of rounds, each a list of messages. Older ones are flatter."""
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    flat = [item for turn in items for item in (turn if isinstance(turn, list) else [turn])]
    if "function" in rest:
        rest["tools"] = rest.pop("function")
    return records.assemble(NAME, each(flat, key, openai_chat.read_message), rest)
