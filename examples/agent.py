"""A whole agent loop on a local model. It needs `pip install 'toolcall-formats[transformers]'`.

    python examples/agent.py "How warm is it in Oslo and in Lima?"
    python examples/agent.py "What is 17 plus 25?" --model HuggingFaceTB/SmolLM2-135M-Instruct \\
        --tool-choice required --no-parallel

Each turn renders the conversation, samples under the grammar and parses the tokens as they come.
Valid calls run side by side. The model hears of each failure, and may retry twice in a row.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any, Literal, Protocol

import formats
from formats import Completion, Conversation, Message, Text, ToolCall, ToolResult

MAX_RETRIES = 2
MAX_TURNS = 10
MAX_NEW_TOKENS = 512


def temperature(city: str, unit: Literal["celsius", "fahrenheit"] = "celsius") -> float:
    """Tells how warm it is in a city. The figures are made up."""
    known = {"oslo": 4.0, "lima": 23.0, "paris": 11.0}
    if city.lower() not in known:
        raise LookupError(f"there are figures only for {', '.join(known)}")
    celsius = known[city.lower()]
    return celsius if unit == "celsius" else celsius * 1.8 + 32


def add(a: float, b: float) -> float:
    """Adds two numbers."""
    return a + b


class GaveUp(Exception):
    """The model came to no answer."""


class Model(Protocol):
    tokenizer: Any

    def generate(self, prompt: list[int], grammar: str, take: Callable[[list[int]], None]) -> str:
        """Hands ids to `take` as they are sampled. Returns "stop" or "length"."""


class Agent:
    def __init__(
        self,
        codec: formats.Codec,
        model: Model,
        functions: Sequence[Callable[..., Any]],
        parallel_calls: bool = True,
    ) -> None:
        self.codec, self.model, self.parallel_calls = codec, model, parallel_calls
        self.tools = formats.Toolset(functions)
        self.functions = dict(zip(self.tools.names, functions, strict=True))

    def answer(self, question: str, tool_choice: str = "auto") -> str:
        """`tool_choice` holds until a turn succeeds. After that the model is free to answer."""
        messages, failures = [Message("user", (Text(question),))], 0
        for _ in range(MAX_TURNS):
            completion = self.reply(Conversation(tuple(messages), self.tools), tool_choice)
            if not completion.tool_calls and not completion.problems:
                return completion.content
            with ThreadPoolExecutor() as pool:
                results = list(pool.map(self.run, completion.tool_calls))
            results += filter(None, map(self.tools.feedback, completion.problems))
            for result in results:
                print(f"[{'failed' if result.failed else 'result'}] {result.text!r}")
            if not any(result.failed for result in results):
                failures, tool_choice = 0, "auto"
            elif (failures := failures + 1) > MAX_RETRIES:
                raise GaveUp(f"the model's calls still fail after {MAX_RETRIES} retries")
            messages += [completion.message, Message("tool", tuple(results))]
        raise GaveUp(f"there is no answer after {MAX_TURNS} turns")

    def reply(self, conversation: Conversation, tool_choice: str) -> Completion:
        codec, tokenizer = self.codec, self.model.tokenizer
        grammar = codec.grammar(
            self.tools, tool_choice, tokenizer=tokenizer, parallel_calls=self.parallel_calls
        )
        parser = codec.parser(self.tools, tokenizer=tokenizer)
        prompt = codec.encode_prompt(conversation, tokenizer)
        reason = self.model.generate(prompt, grammar, lambda ids: show(parser.feed_tokens(ids)))
        show(parser.finish(reason))
        print()
        return parser.completion

    def run(self, call: ToolCall) -> ToolResult:
        """A grammar cannot enforce every keyword, so each call is checked too."""
        if refusal := self.tools.feedback(call):
            return refusal
        try:
            text, failed = json.dumps(self.functions[call.name](**call.arguments)), False
        except Exception as error:
            text, failed = f"{type(error).__name__}: {error}", True
        return ToolResult((Text(text),), call.id, call.name, failed)


def show(events: Iterable[formats.Event]) -> None:
    for event in events:
        match event:
            case formats.CallStart(name=name):
                text = f"\n[call] {name} "
            case formats.TextDelta() | formats.ReasoningDelta() | formats.ArgumentsDelta():
                text = event.text
            case _:
                continue
        print("".join(c for c in text if c.isprintable() or c in "\n\t"), end="", flush=True)


class LocalModel:
    def __init__(self, name: str) -> None:
        from transformers import AutoModelForCausalLM, AutoTokenizer

        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForCausalLM.from_pretrained(name)

    def generate(self, prompt: list[int], grammar: str, take: Callable[[list[int]], None]) -> str:
        import torch

        from formats.grammar.transformers import GrammarProcessor

        def put(ids: Any) -> None:
            if ids.dim() == 1:  # The prompt comes first, as a batch.
                take(ids.tolist())

        ids = torch.tensor([prompt])
        output = self.model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=MAX_NEW_TOKENS,
            logits_processor=[GrammarProcessor(grammar, self.tokenizer)],
            streamer=SimpleNamespace(put=put, end=lambda: None),
        )
        return "length" if output.shape[1] - len(prompt) == MAX_NEW_TOKENS else "stop"


def main() -> None:
    options = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("question")
    options.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B", help="an id or a folder")
    options.add_argument("--format", help="see `formats list`; by default json, without thinking")
    options.add_argument("--tool-choice", default="auto", help="for the first turn")
    options.add_argument("--parallel", action=argparse.BooleanOptionalAction, default=True)
    given = options.parse_args()
    try:
        codec = formats.get(given.format) if given.format else formats.get("json", thinking=False)
        agent = Agent(codec, LocalModel(given.model), [temperature, add], given.parallel)
        agent.answer(given.question, given.tool_choice)
    except (GaveUp, formats.FormatsError, OSError) as error:
        sys.exit(f"agent: {error}")


if __name__ == "__main__":
    main()
