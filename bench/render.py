"""Rendering prompts from chat dictionaries, and reading transcripts back."""

import json
import random
from collections.abc import Iterator
from importlib.metadata import distribution
from typing import Any

import minijinja

import formats
from bench.harness import Table, Target, race, versioned

Json = dict[str, Any]

ENGLISH = "the order was placed before the store could check which items are still in stock"
CHINESE = "订单 已经 提交 但是 商店 还没有 确认 哪些 商品 仍然 有货 请 稍等"
CODE = "if (a < b) { <div> </div> Vec<T> x << 2; <span>ok</span> } <=> <li> return"
CORE = ("json", "antml", "harmony")


def prose(rng: random.Random, words: str, size: int) -> str:
    """About `size` bytes, in lines."""
    count = size * len(words.split()) // len(words.encode())
    return "".join(
        rng.choice(words.split()) + rng.choice("       \n") for _ in range(count)
    ).strip()


def tools(count: int) -> list[Json]:
    rng = random.Random(count)

    def tool(number: int) -> Json:
        properties = {
            "path": {"type": "string", "description": " ".join(rng.sample(ENGLISH.split(), 6))},
            "content": {"type": "string", "description": " ".join(rng.sample(ENGLISH.split(), 6))},
            "limit": {"type": "integer"},
            "tags": {"type": "array", "items": {"type": "string"}},
        }
        schema = {"type": "object", "properties": properties, "required": ["path"]}
        function = {
            "name": f"tool_{number}",
            "description": ENGLISH,
            "parameters": schema,
        }
        return {"type": "function", "function": function}

    return [tool(number) for number in range(count)]


def messages(count: int, words: str) -> list[Json]:
    """A system text, then rounds of a question, a call, its result and an answer."""
    rng = random.Random(count)
    out: list[Json] = [{"role": "system", "content": prose(rng, words, 600)}]
    while len(out) < count:
        id, name = f"call_{len(out)}", f"tool_{len(out) % 10}"
        arguments = {
            "path": "src/a.py",
            "content": prose(rng, words, 300),
            "limit": 5,
            "tags": ["a"],
        }
        call = {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        thought = prose(rng, words, 500)
        out += [
            {"role": "user", "content": prose(rng, words, 300)},
            {
                "role": "assistant",
                "content": "",
                "reasoning_content": thought,
                "tool_calls": [call],
            },
            {"role": "tool", "tool_call_id": id, "content": prose(rng, words, 1600)},
            {"role": "assistant", "content": prose(rng, words, 600)},
        ]
    return out[:count]


# Each is messages, tools, and whether our side gets them as a prepared `Toolset`.
WORKLOADS = {
    "20 messages": (messages(20, ENGLISH), tools(10), True),
    "200 messages": (messages(200, ENGLISH), tools(10), True),
    "2,000 messages": (messages(2000, ENGLISH), tools(10), True),
    "200, Chinese": (messages(200, CHINESE), tools(10), True),
    "200, code full of `<`": (messages(200, CODE), tools(10), True),
    "20, tools as dictionaries": (messages(20, ENGLISH), tools(10), False),
    "20, 1,000 tools as dictionaries": (messages(20, ENGLISH), tools(1000), False),
}
GOALS = {"20 messages": None, "200 messages": "Rendering prompts: minijinja"}


def qwen3_template() -> minijinja.Environment:
    path = distribution("trl").locate_file("trl/chat_templates/qwen3.jinja")
    environment = minijinja.Environment(
        templates={"chat": path.read_text(encoding="utf-8")}, trim_blocks=True, lstrip_blocks=True
    )
    environment.add_filter("tojson", lambda value: json.dumps(value, ensure_ascii=False))
    return environment


def prompts() -> Table:
    environment = qwen3_template()
    rows: dict[str, list[float | None]] = {}
    for title, (chat, definitions, is_prepared) in WORKLOADS.items():
        offered = formats.Toolset(definitions) if is_prepared else definitions

        def ours(name: str, chat: list[Json] = chat, offered: Any = offered) -> Any:
            codec = formats.get(name)
            return lambda: codec.render_prompt(formats.load(chat), tools=offered)

        def peer(chat: list[Json] = chat, definitions: list[Json] = definitions) -> str:
            return environment.render_template(
                "chat", messages=chat, tools=definitions, add_generation_prompt=True
            )

        assert ours("json")() == peer(), title
        times = race({**{name: ours(name) for name in CORE}, "peer": peer})
        rows[title] = [
            *(seconds * 1e6 for seconds in times.values()),
            times["peer"] / times["json"],
        ]
    return Table(
        "Rendering a prompt, µs",
        "From chat dictionaries to text: `formats.load` and `render_prompt`, beside Qwen3's"
        " template, which gives the same bytes as `json`. There are 10 tools, in a prepared"
        " `Toolset` unless the row says otherwise.",
        [*CORE, versioned("minijinja"), "times as fast (`json`)"],
        rows,
        [
            Target(f"minijinja ÷ ours, {title}", rows[title][-1] or 0, 2, headline=headline)
            for title, headline in GOALS.items()
        ],
    )


def families() -> Table:
    conversation = formats.load({"messages": messages(200, ENGLISH), "tools": tools(10)})
    rows: dict[str, list[float | None]] = {}
    for name in (
        *CORE,
        "qwen3.5",
        "deepseek-v4",
        "glm-5",
        "kimi-k2.6",
        "kimi-k3",
        "llama-3",
        "mistral-v11",
        "gemma-4",
    ):
        codec = formats.get(name)
        drop = () if codec.format.holds_reasoning else "reasoning"
        text = codec.render(conversation, drop=drop)
        held = codec.parse_transcript(text)
        assert codec.render(held) == codec.render(formats.load(text)) == text, name
        times = race(
            {
                "render_prompt": lambda codec=codec: codec.render_prompt(conversation),
                "render": lambda codec=codec, held=held: codec.render(held),
                "parse_transcript": lambda codec=codec, text=text: codec.parse_transcript(text),
                "load": lambda text=text: formats.load(text),
            }
        )
        rows[name] = [seconds * 1e6 for seconds in times.values()]
    return Table(
        "Whole conversations by format, µs",
        "200 messages and 10 tools, already loaded. `load` detects the transcript's format first.",
        ["`render_prompt`", "`render`", "`parse_transcript`", "`load`"],
        rows,
    )


def run() -> Iterator[Table]:
    yield prompts()
    yield families()
