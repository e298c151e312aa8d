"""Token ids and loss masks, parsing ids, and the wait for the first ids."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import openai_harmony
import renderers
from tiktoken_ext import openai_public
from transformers import AutoTokenizer, PreTrainedTokenizerFast
from transformers.convert_slow_tokenizer import TikTokenConverter

import formats
from bench import unseen, workloads
from bench.harness import Table, Target, race, versioned, with_bytecode
from bench.unseen import Json
from formats.tokens import load_tokenizer, write_o200k_base
from tests.oracles import harmony

SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
HARMONY, TRANSFORMERS, RENDERERS, TOKENIZERS, FASTOKENS = map(
    versioned, ("openai-harmony", "transformers", "renderers", "tokenizers", "fastokens")
)

# Takes messages, does what is not timed, and gives a function that makes the last sample's ids.
Side = Callable[[list[Json]], Callable[[], Sequence[int]]]

# The kind of text, the questions, the calls after each, and how many conversations are timed.
CONVERSATIONS = {
    "20 messages": (unseen.code_and_comments, 1, 9, 40),
    "200 messages": (unseen.code_and_comments, 1, 99, 7),
    "2,000 messages": (unseen.code_and_comments, 1, 999, 3),
    "20, Chinese and emoji": (unseen.chinese_and_emoji, 1, 9, 40),
    "20, split in 5": (unseen.code_and_comments, 5, 1, 40),
}


def run() -> Iterator[Table]:
    with TemporaryDirectory() as folder, patch.dict(os.environ, TIKTOKEN_ENCODINGS_BASE=folder):
        write_o200k_base(folder)
        yield harmony_samples(Path(folder))
        yield hermes_samples()
        yield growth()
        yield reading_ids()
        yield first_ids()


def ours(name: str, tokenizer: Any, tools: list[Json]) -> Side:
    codec = formats.get(name)
    return lambda chat: (
        lambda: codec.samples(formats.load(chat), tokenizer, tools=tools)[-1].input_ids
    )


def with_harmony(tools: list[Json]) -> Side:
    def prepare(chat: list[Json]) -> Callable[[], Sequence[int]]:
        conversation = harmony.conversation(chat, tools)
        return lambda: harmony.encoding().render_conversation_for_training(conversation, keep)

    keep = openai_harmony.RenderConversationConfig(auto_drop_analysis=False)
    return prepare


def with_transformers(tokenizer: Any, template: str, tools: list[Json]) -> Side:
    path = distribution("trl").locate_file(f"trl/chat_templates/{template}_training.jinja")
    settings = {"chat_template": path.read_text(), "return_assistant_tokens_mask": True}

    def prepare(chat: list[Json]) -> Callable[[], Sequence[int]]:
        # The template of gpt-oss has another name for reasoning.
        named = [{"thinking": each.get("reasoning_content")} | each for each in chat]
        return lambda: tokenizer.apply_chat_template(named, tools, **settings)["input_ids"]

    return prepare


def with_renderers(tokenizer: Any, config: Any, tools: list[Json]) -> Side:
    renderer = renderers.create_renderer(tokenizer, config)
    return lambda chat: (
        lambda: renderers.build_training_sample(renderer, chat, tools=tools).token_ids
    )


def harmony_samples(folder: Path) -> Table:
    with patch.object(openai_public, "load_tiktoken_bpe"):
        pattern = openai_public.o200k_base()["pat_str"]
    added = {token.id: text for text, token in load_tokenizer("o200k_harmony").added.items()}
    converter = TikTokenConverter(str(folder / "o200k_base.tiktoken"), pattern)
    converter.extra_special_tokens = list(added.values())
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=converter.converted())
    return samples(
        "harmony",
        "All sides use `o200k_harmony`: ours is built in, openai-harmony has its own copy of"
        f" tiktoken, renderers calls openai-harmony, and transformers uses {TOKENIZERS}."
        " openai-harmony makes no mask, and its message objects are built beforehand.",
        lambda tools: {
            "ours": ours("harmony", None, tools),
            HARMONY: with_harmony(tools),
            TRANSFORMERS: with_transformers(tokenizer, "gptoss", tools),
            RENDERERS: with_renderers(tokenizer, renderers.GptOssRendererConfig(), tools),
        },
    )


def hermes_samples() -> Table:
    tokenizer = AutoTokenizer.from_pretrained(SMOLLM3, model_max_length=10**9)
    tokenizer.add_special_tokens({"extra_special_tokens": ["<|endoftext|>"]})  # For renderers.
    return samples(
        "json",
        f"All sides are given one tokenizer of transformers, SmolLM3's. We run it on {FASTOKENS}"
        f" and the peers on {TOKENIZERS}, the last series that transformers accepts.",
        lambda tools: {
            "ours": ours("json", tokenizer, tools),
            RENDERERS: with_renderers(tokenizer, renderers.Qwen3RendererConfig(), tools),
            TRANSFORMERS: with_transformers(tokenizer, "qwen3", tools),
        },
    )


def samples(name: str, method: str, sides_for: Callable[[list[Json]], Mapping[str, Side]]) -> Table:
    texts = {kind: kind() for kind, *_ in CONVERSATIONS.values()}
    rows, targets = {}, []
    for row, (kind, questions, steps, repeats) in CONVERSATIONS.items():
        sides = sides_for(unseen.tools(texts[kind]))
        check(sides, unseen.messages(texts[kind], 1, 2))
        chats = [unseen.messages(texts[kind], questions, steps) for _ in range(repeats)]
        runs = [[seconds(side(chat)) for side in sides.values()] for chat in chats]
        ratio = median(min(peers) / own for own, *peers in runs)
        rows[row] = [*(median(column) * 1e6 for column in zip(*runs, strict=True)), ratio]
        # Five samples hold three times the ids of a peer's one, so that row has the general goal.
        goal = 5 if questions == 1 else 2
        headline = f"Ids and masks in {name}: fastest peer" if row == "200 messages" else None
        targets.append(Target(f"Fastest peer ÷ ours, {row}", ratio, goal, headline=headline))
    method = (
        "From chat dictionaries with 10 tools, about 1 KB a message. The tools stay the same; the"
        " messages are new text and are timed once; the figures are medians. Where the history"
        f" rule splits a conversation, we make five samples and a peer just one. {method}"
    )
    title = f"Token ids and loss masks in `{name}`, µs"
    return Table(title, method, [*sides, "times as fast"], rows, targets)


def check(sides: Mapping[str, Side], chat: list[Json]) -> None:
    """The first peer gives our ids. The others word or pad a few things in their own way."""
    own, first, *others = (list(side(chat)()) for side in sides.values())
    assert first[: len(own)] == own
    assert all(abs(len(ids) / len(own) - 1) < 0.15 for ids in (first, *others))


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def growth() -> Table:
    codec, text = formats.get("harmony"), unseen.code_and_comments()

    def per_id(*conversations: formats.Conversation) -> list[float]:
        sides = {str(at): partial(codec.samples, each) for at, each in enumerate(conversations)}
        made = (sum(len(sample.input_ids) for sample in side()) for side in sides.values())
        return [each / ids * 1e9 for each, ids in zip(race(sides).values(), made, strict=True)]

    def answered(text: str) -> formats.Conversation:
        return formats.load([{"role": role, "content": text} for role in ("user", "assistant")])

    def unbroken(length: int) -> str:
        return "".join(filter(str.isalpha, unseen.chinese_and_emoji()(5 * length)))[:length]

    inputs: dict[str, Callable[[int], formats.Conversation]] = {
        "one sample, 200 messages": lambda n: formats.load(unseen.messages(text, 1, 100 * n)),
        "a sample each question, 40 messages": lambda n: formats.load(
            unseen.messages(text, 10 * n, 1)
        ),
        "one word, 200 KB": lambda n: answered("ab" * 100_000 * n),
        "spaces, 200 KB": lambda n: answered(" " * 200_000 * n + "."),
        "Chinese without a break, 300 KB": lambda n: answered(unbroken(100_000 * n)),
    }
    rows = {name: per_id(make(1), make(10)) for name, make in inputs.items()}
    worst = max(large / small for small, large in rows.values())
    return Table(
        "Growth of `samples`, ns per id made",
        "In `harmony`. Where each question starts a sample, the output itself grows as the square.",
        ["as named", "ten times that"],
        rows,
        [Target("Time per id at ten times the input, worst row", worst, at_most=1.2)],
    )


def reading_ids() -> Table:
    codec, tools = formats.get("harmony"), formats.Toolset(workloads.TOOLS)
    replies = workloads.standard() | {"Chinese, emoji": workloads.unusual()["Chinese, emoji"]}
    columns = []
    for reply in replies.values():
        ids = load_tokenizer("o200k_harmony").encode(reply.spelled(codec) + "<|call|>")

        def own(ids: list[int] = ids) -> Any:
            parser = codec.parser(tools)
            for id in ids:
                parser.feed_tokens([id])
            parser.finish()
            return parser

        def peer(ids: list[int] = ids) -> Any:
            parser = openai_harmony.StreamableParser(
                harmony.encoding(), openai_harmony.Role.ASSISTANT
            )
            for id in ids:
                parser.process(id).last_content_delta  # noqa: B018
            return parser

        (call,) = own().completion.tool_calls
        assert [(call.name, call.arguments)] == reply.expected
        assert peer().messages[-1].content[0].text == call.raw
        columns.append([each / len(ids) * 1e9 for each in race({"": own, HARMONY: peer}).values()])
    worst = min(peer / own for own, peer in columns)
    headline = "Parsing token ids: openai-harmony"
    return Table(
        "Parsing token ids, ns per token",
        "One parser is made and fed one id at a time, and gives the new text after each.",
        list(replies),
        dict(zip(("`feed_tokens`", HARMONY), zip(*columns, strict=True), strict=True)),
        [Target("`StreamableParser` ÷ ours, in the worst cell", worst, 8, headline=headline)],
    )


_FIRST_IDS = {
    "ours": """import formats
chat = formats.load([{"role": "user", "content": "Hi"}])
print(formats.get("harmony").encode_prompt(chat))""",
    HARMONY: """from openai_harmony import *
turns = (Role.SYSTEM, SystemContent.new()), (Role.USER, "Hi")
chat = Conversation.from_messages([Message.from_role_and_content(*turn) for turn in turns])
encoding = load_harmony_encoding(HarmonyEncodingName.HARMONY_GPT_OSS)
print(encoding.render_conversation_for_completion(chat, Role.ASSISTANT))""",
}


def first_ids() -> Table:
    def start(program: str) -> tuple[float, bytes]:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        output = subprocess.check_output([sys.executable, "-c", program], env=with_bytecode())
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output

    runs = [list(map(start, _FIRST_IDS.values())) for _ in range(7)]
    assert len({output for run in runs for _, output in run}) == 1
    own, peer = (min(side)[0] * 1e3 for side in zip(*runs, strict=True))
    return Table(
        "First Harmony ids in a new process, ms",
        "From the start of Python to its exit. openai-harmony reads its vocabulary from disk.",
        list(_FIRST_IDS),
        {"one short prompt": [own, peer]},
        [Target("Ours ÷ openai-harmony", own / peer, at_most=0.5)],
    )
