"""Other parsers, each behind the two functions that the benchmarks time and check.

A side takes a reply's text, does its own preparation, and returns a function that parses it.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import agent_tool_parser
import deepseek_recipe as recipe
import openai_harmony
from transformers.utils.chat_parsing import ResponseParser, parse_response
from transformers.utils.chat_parsing.response_templates import load_response_template
from trl import chat_template_utils as trl

import formats
from bench.workloads import TOOLS, pieces
from tests.oracles.harmony import encoding as harmony_encoding

Calls = list[tuple[str, dict[str, Any]]]


@dataclass(frozen=True)
class Side:
    run: Callable[[], object]
    # What it found, from a run that is not timed.
    calls: Calls | None
    tokens: int = 1


def our_stream(codec: formats.Codec, text: str, prompt: str | None = None) -> Side:
    tools, tokens = formats.Toolset(TOOLS), pieces(text)

    def run() -> Any:
        parser = codec.parser(tools, prompt)
        for token in tokens:
            parser.feed(token)
        parser.finish()
        return parser

    return Side(run, _ours(run().completion), len(tokens))


def our_kept_stream(codec: formats.Codec, text: str) -> Side:
    """A caller that keeps every event, so that none can be used again."""
    tools, tokens = formats.Toolset(TOOLS), pieces(text)

    def run() -> Any:
        parser, events = codec.parser(tools), []
        for token in tokens:
            events += parser.feed(token)
        events += parser.finish()
        return parser

    return Side(run, _ours(run().completion), len(tokens))


def our_whole(codec: formats.Codec, text: str) -> Side:
    tools = formats.Toolset(TOOLS)
    return Side(lambda: codec.parse(text, tools), _ours(codec.parse(text, tools)))


def _ours(completion: formats.Completion) -> Calls:
    assert not completion.problems
    return [(call.name, call.arguments) for call in completion.tool_calls]


def recipe_stream(text: str) -> Side:
    """Its chunk objects are built beforehand, which favours it."""
    tokens = [recipe.InferenceChunk.text(token, 1) for token in pieces(text)]
    start = _recipe_start(text)

    def run() -> None:
        processor = start()
        for token in tokens:
            processor.push(token)
        processor.finish()

    processor = start()
    chunks = [chunk for token in tokens for chunk in processor.push(token)]
    return Side(run, _recipe_calls(chunks + processor.finish()), len(tokens))


def recipe_whole(text: str) -> Side:
    start = _recipe_start(text)

    def run() -> Calls:
        processor = start()
        return _recipe_calls(processor.push(recipe.InferenceChunk.text(text)) + processor.finish())

    return Side(run, run())


def _recipe_start(text: str) -> Callable[[], Any]:
    body = {"model": "DeepSeek-V4-Pro", "messages": [{"role": "user", "content": "Go."}]}
    request = recipe.ChatCompletionRequest(json.dumps({**body, "tools": TOOLS}))
    converted = request.convert(recipe.ConversionOptions(default_thinking_mode="</think>" in text))
    options = converted.parsing_options
    generator = recipe.ChatCompletionRequest.chunk_generator
    return lambda: recipe.StreamProcessor(generator(converted, "id", "model"), options)


def _recipe_calls(chunks: Iterable[Any]) -> Calls:
    response = recipe.ChatCompletionResponse("id", "model", 0, 0, 0)
    for chunk in chunks:
        response.accumulate(chunk)
    calls = json.loads(response.to_json())["choices"][0]["message"].get("tool_calls") or []
    return [(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in calls]


def _adapted(template: dict[str, Any], **changes: dict[str, Any]) -> Any:
    fields = {
        name: {**field, **changes.get(name, {})} for name, field in template["fields"].items()
    }
    return load_response_template({**template, "fields": fields})


# trl's response templates. It has none for `antml`, so that is its Qwen XML one with other tags.
_TEMPLATES = {
    "json": _adapted(trl.qwen3_template),
    "harmony": _adapted(
        trl.gptoss_template,
        tool_calls={"open_pattern": r"to=functions\.(?P<name>[^\s<]+)[^{]{0,60}<\|message\|>"},
    ),
    "antml": _adapted(
        trl.qwen3_5_template,
        reasoning_content={"open": "<thinking>", "close_pattern": "</thinking>"},
        tool_calls={
            "open_pattern": r'<invoke name="(?P<name>[^"]+)">',
            "close_pattern": "</invoke>",
            "content_args": {
                "tag_pattern": r'<parameter name="(?P<key>[^"]+)">(?P<value>.*?)</parameter>',
                "value_parser": {"name": "text", "args": {"strip": False}},
            },
        },
    ),
}
_STOPS = {"json": "<|im_end|>", "antml": "<|im_end|>", "harmony": "<|call|>"}


def transformers_stream(name: str, text: str) -> Side:
    tokens = pieces(text + _STOPS[name])

    def run() -> Any:
        parser = ResponseParser(_TEMPLATES[name], prefix="", tools=TOOLS)
        for token in tokens:
            parser.feed(token)
        return parser.finalize()[0]

    return Side(run, _transformers_calls(run), len(tokens))


def transformers_whole(name: str, text: str) -> Side:
    text += _STOPS[name]

    def run() -> Any:
        return parse_response(text, _TEMPLATES[name], prefix="", tools=TOOLS)

    return Side(run, _transformers_calls(run))


def _transformers_calls(run: Callable[[], Any]) -> Calls | None:
    try:
        calls = run().get("tool_calls", [])
    except ValueError:
        return None
    return [(call["function"]["name"], call["function"]["arguments"]) for call in calls]


def harmony_stream(text: str) -> Side:
    """It reads token ids, so its figure is per real token."""
    encoding = harmony_encoding()
    ids = encoding.encode(text + "<|call|>", allowed_special="all")

    def run() -> Any:
        parser = openai_harmony.StreamableParser(encoding, openai_harmony.Role.ASSISTANT)
        for id in ids:
            parser.process(id)
        return parser

    messages = [message for message in run().messages if message.recipient]
    calls = [
        (m.recipient.removeprefix("functions."), json.loads(m.content[0].text)) for m in messages
    ]
    return Side(run, calls, len(ids))


def agent_tool_parser_whole(text: str) -> Side:
    def run() -> Any:
        return agent_tool_parser.try_parse_tool_calls(text)

    return Side(run, [(call.name, call.args) for call in run()])
