"""Conversations in which no passage comes twice, so that no tokenizer's cache has met it."""

import json
import random
import sysconfig
from collections.abc import Callable
from functools import cache
from itertools import accumulate, count
from pathlib import Path
from typing import Any

from formats.tokens import load_tokenizer

Json = dict[str, Any]
# Gives a new passage of about that many bytes.
Passages = Callable[[int], str]

_FIELDS = {"path": "string", "content": "string", "limit": "integer", "recursive": "boolean"}


def code_and_comments() -> Passages:
    """The source of the standard library, read once through."""
    files = Path(sysconfig.get_path("stdlib")).rglob("*.py")
    texts = (
        path.read_bytes().decode("ascii", "ignore")
        for path in sorted(files)
        if not {"site-packages", "encodings", "test"}.intersection(path.parts)
    )
    rest = ""

    def passage(size: int) -> str:
        nonlocal rest
        while len(rest) < size:
            rest += next(texts)
        taken, rest = rest[:size], rest[size:]
        return taken.strip() or "pass"

    return passage


def chinese_and_emoji() -> Passages:
    """Words drawn by Zipf's law, in clauses."""
    rng, words = random.Random(0), _chinese_words()
    odds = list(accumulate(1 / rank for rank in range(10, len(words) + 10)))
    endings = [*"，，，、。。？", "。\n", *"🌊🙂🚀🎉"]

    def passage(size: int) -> str:
        clauses = (rng.choices(words, cum_weights=odds, k=6) for _ in range(size // 36 + 1))
        return "".join("".join(clause) + rng.choice(endings) for clause in clauses).strip()

    return passage


@cache
def _chinese_words() -> list[str]:
    tokens = filter(None, load_tokenizer("o200k_harmony").token_bytes)
    words = (token.decode(errors="replace") for token in tokens)
    return [word for word in words if min(word) >= "一" and max(word) <= "鿿"]


def tools(passage: Passages) -> list[Json]:
    def tool(number: int) -> Json:
        properties = {
            name: {"type": kind, "description": " ".join(passage(50).split())}
            for name, kind in _FIELDS.items()
        }
        function = {
            "name": f"tool_{number}",
            "description": " ".join(passage(100).split()),
            "parameters": {"type": "object", "properties": properties, "required": ["path"]},
        }
        return {"type": "function", "function": function}

    return [tool(number) for number in range(10)]


def messages(passage: Passages, questions: int, steps: int) -> list[Json]:
    """Each question is followed by `steps` calls with their results, and then by an answer."""
    out: list[Json] = []
    numbers = count()
    for _ in range(questions):
        out.append({"role": "user", "content": passage(400)})
        for number in (next(numbers) for _ in range(steps)):
            arguments = {"path": "src/a.py", "content": passage(300), "limit": 5}
            function = {"name": f"tool_{number % 10}", "arguments": arguments}
            call = {"id": f"call_{number}", "type": "function", "function": function}
            out.append(_reply(passage(400), "") | {"tool_calls": [call]})
            out.append({"role": "tool", "tool_call_id": call["id"], "content": passage(1300)})
        out.append(_reply(passage(200), passage(600)))
    # As read from a file: no string is shared, or has its hash or its UTF-8 at hand.
    read: list[Json] = json.loads(json.dumps(out))
    return read


def _reply(reasoning: str, text: str) -> Json:
    return {"role": "assistant", "content": text, "reasoning_content": reasoning}
