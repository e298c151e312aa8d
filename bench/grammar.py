"""Building a grammar, beside the time that llguidance takes to compile it."""

import json
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

import formats
from bench.harness import Table, Target, race, versioned
from formats import ToolCall
from formats.tokens import load_tokenizer

MILLISECONDS = 1e3
CORE = ("json", "antml", "harmony")
WORDS = ("owner", "repo", "path", "branch", "title", "body", "state", "label", "page", "query")
Json = dict[str, Any]


class _Vocabulary:
    """The built-in `o200k_harmony`, as llguidance takes a tokenizer."""

    def __init__(self) -> None:
        self.tokenizer = tokenizer = load_tokenizer("o200k_harmony")
        self.tokens = [token or b"" for token in tokenizer.token_bytes]
        self.special_token_ids = [token.id for token in tokenizer.added.values()]
        self.eos_token_id, self.bos_token_id = tokenizer.added["<|endoftext|>"].id, None

    def __call__(self, text: bytes) -> list[int]:
        return self.tokenizer.encode_plain(text.decode())


def _properties(rng: random.Random, depth: int) -> Json:
    names = {"_".join(rng.sample(WORDS, rng.randint(1, 2))): 0 for _ in range(rng.randint(2, 9))}
    return {name: {**_value(rng, depth), "description": f"The {name}."} for name in names}


def _value(rng: random.Random, depth: int) -> Json:
    if depth and rng.random() < 0.06:
        return {"type": "array", "items": {"type": "object", "properties": _properties(rng, 0)}}
    others = [
        {"type": "string", "enum": rng.sample(WORDS, 4)},
        {"type": "number", "minimum": 1, "maximum": rng.choice([10, 100, 500])},
        {"type": "boolean"},
        {"type": "array", "items": {"type": "string"}},
    ]
    return rng.choice([*others, *[{"type": "string"}] * 4])


def _tools(count: int) -> list[Json]:
    rng = random.Random(count)
    schemas = [{"id": {"type": "integer"}, **_properties(rng, 1)} for _ in range(count)]
    return [
        {"name": f"tool_{n}", "input_schema": {"properties": each, "required": ["id"]}}
        for n, each in enumerate(schemas)
    ]


def _plain_grammar(tools: formats.Toolset) -> str:
    """The least that llguidance has to compile: the schemas alone, in its own `%json`."""
    calls = [f'"{name}" %json {json.dumps(tools.enforced_schema(name))}' for name in tools.names]
    return "start: " + "\n  | ".join(calls)


def _check(codec: formats.Codec, matcher: LLMatcher, vocabulary: _Vocabulary) -> None:
    opener = codec.format.generation_prompt
    for arguments, is_valid in (({"id": 1}, True), ({"id": 1, "invented": 1}, False)):
        turn = formats.Message("assistant", (ToolCall("tool_99", arguments),))
        text = codec.render(formats.Conversation((turn,))).rpartition(opener)[2].rstrip()
        ids = vocabulary.tokenizer.encode(text)
        assert (matcher.validate_tokens(ids) == len(ids)) == is_valid, matcher.get_error()


def run() -> Iterator[Table]:
    vocabulary = _Vocabulary()
    compile_ = partial(LLMatcher, LLTokenizer(TokenizerWrapper(vocabulary)))
    rows: dict[str, list[float | None]] = {}
    for count in (100, 1000):
        tools = _tools(count)
        plain = _plain_grammar(formats.Toolset(tools))
        assert not compile_(plain).is_error()
        for codec in map(formats.get, CORE):
            build = partial(codec.grammar, tools, tokenizer=vocabulary.tokenizer)
            _check(codec, compile_(grammar := build()), vocabulary)
            times = race(
                {
                    "lark": build,
                    "tag": partial(build, dialect="xgrammar"),
                    "compile": partial(compile_, grammar),
                    "plain": partial(compile_, plain),
                }
            )
            rows[f"{codec.name}, {count:,} tools"] = [t * MILLISECONDS for t in times.values()]

    def worst(count: str) -> float:
        return max(
            row[0] / row[2] for name, row in rows.items() if name.endswith(f" {count} tools")
        )

    growth = max(rows[f"{name}, 1,000 tools"][0] / rows[f"{name}, 100 tools"][0] for name in CORE)
    yield Table(
        "Building a grammar, ms",
        "From plain dictionaries, with nothing kept between runs. A tool has about six parameters."
        f" The last two columns are {versioned('llguidance')} making a matcher for o200k_harmony:"
        " of our grammar, and of the bare schemas, with keys in a fixed order and no format.",
        ["build for llguidance", "build for xgrammar", "compile", "compile bare schemas"],
        rows,
        [
            Target("100 tools: time to build over time to compile", worst("100"), at_most=2),
            Target("1,000 tools: the same", worst("1,000"), at_most=2),
            Target("Time to build for ten times the tools", growth, at_most=12),
        ],
    )
