"""Writes each fuzz target's tables, dictionary and seeds, from the formats' descriptions."""

import json
from pathlib import Path

from formats.families.reply import Json, JsonEnvelope, Tagged
from formats.tables import compile_tables
from tests.engine.spelling import HARMONY, SPELLINGS, Spelling

HERE = Path(__file__).parent
FRAGMENTS = [
    "```",
    "\n```\n",
    "`",
    "\\u",
    "\\ud83c\\udf0a",
    "True",
    "null",
    "1e999",
    "note",
    " to=",
]


def target_of(spelling: Spelling) -> str:
    match spelling.codec.format.reply.calls.arguments:
        case Json():
            return "header_json"
        case JsonEnvelope():
            return "envelope"
        case Tagged(inline=inline):
            return "tagged_by_schema" if inline else "tagged_by_attribute"
    return "literals"


def seeds(spelling: Spelling) -> list[str]:
    block = spelling.block(spelling.one("a\né", '[1, {"b": 2.5}]'), spelling.one(name="sh"))
    bare = block.replace("<|python_tag|>", "").replace("<|python_start|>", "")
    thought = f"Perhaps {block}".join(
        spelling.think or ("<|channel|>analysis<|message|>", "<|end|>")
    )
    quoted = f"```\n{block}\n```\n` {block}"
    nested = spelling.block(spelling.one(block))
    return [bare, thought + block + spelling.codec.stop[0], quoted, nested]


def words_in(tables: object) -> set[str]:
    if isinstance(tables, dict):
        tables = list(tables.values())
    if isinstance(tables, list):
        return set().union(*map(words_in, tables))
    return {tables} if isinstance(tables, str) and tables else set()


def prepare(target: str, spellings: list[Spelling]) -> None:
    corpus = HERE / "corpus" / target
    for folder in (corpus, HERE / "tables"):
        folder.mkdir(parents=True, exist_ok=True)
    tables = [compile_tables(spelling.codec.format.reply) for spelling in spellings]
    (HERE / "tables" / target).write_text("\n".join(tables), encoding="utf-8")

    words = words_in([*map(json.loads, tables), FRAGMENTS])
    entries = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in sorted(words))
    (HERE / "tables" / f"{target}.dict").write_text("".join(f'"{each}"\n' for each in entries))

    for index, spelling in enumerate(spellings):
        for number, seed in enumerate(seeds(spelling)):
            (corpus / f"{spelling.format}-{number}").write_bytes(
                bytes([index, 0, 0]) + seed.encode()
            )


if __name__ == "__main__":
    everything = [*SPELLINGS, HARMONY]
    for target in {target_of(spelling) for spelling in everything}:
        prepare(target, [spelling for spelling in everything if target_of(spelling) == target])
    prepare("transcripts", everything)
