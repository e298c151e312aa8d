"""Runs a reply through a real server's parser managers, as its chat endpoint does."""

import json
from dataclasses import dataclass, field
from functools import cache

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass
class Reply:
    reasoning: str = ""
    content: str = ""
    calls: list = field(default_factory=list)

    def add(self, reasoning=None, content=None, calls=()):
        self.reasoning += reasoning or ""
        self.content += content or ""
        for index, name, arguments in calls:
            assert index == len(self.calls)
            self.calls.append((name, json.loads(arguments)))
        return self


@cache
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(MODEL)


def encode(text):
    return tokenizer().encode(text, add_special_tokens=False)


def deltas(text, size):
    """The text and the ids of each run of `size` tokens."""
    tokens = tokenizer()(text, add_special_tokens=False, return_offsets_mapping=True)
    starts = [0, *(start for start, _ in tokens["offset_mapping"][size::size]), len(text)]
    ids = tokens["input_ids"]
    return [
        (text[start:end], ids[step * size : (step + 1) * size])
        for step, (start, end) in enumerate(zip(starts, starts[1:], strict=False))  # noqa: RUF007
    ]


class Vllm:
    def __init__(self, tool, reasoning, tools, prompt="", **fields):
        from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
        from vllm.parser import ParserManager
        from vllm.plugins import load_general_plugins

        load_general_plugins()
        messages = [{"role": "user", "content": "Go."}]
        fields |= {"tools": tools} if tools else {}
        self.request = ChatCompletionRequest(model="m", messages=messages, **fields)
        self.kind = ParserManager.get_parser(tool, reasoning, True, tokenizer=tokenizer())
        self.parser = self.kind(tokenizer(), self.request.tools)
        self.prompt = encode(prompt or " ")
        self.last_ids = [tokenizer().eos_token_id]

    def whole(self, text):
        self.parser.set_prompt_token_ids(self.prompt)
        reasoning, content, calls = self.parser.parse(
            text, self.request, True, encode(text) + self.last_ids
        )
        calls = [(index, call.name, call.arguments) for index, call in enumerate(calls or ())]
        return Reply().add(reasoning, content, calls)

    def streamed(self, text, size):
        from vllm.entrypoints.openai.chat_completion.stream_processor import ChatStreamProcessor

        processor = ChatStreamProcessor(
            self.request, self.parser, enable_auto_tools=True, parser_cls=self.kind
        )
        steps = [processor.step(*delta, None, self.prompt) for delta in deltas(text, size)]
        steps.append(processor.step("", self.last_ids, "stop", self.prompt))
        reply = Reply()
        for delta in filter(None, (step.delta for step in steps)):
            calls = [(c.index, c.function.name, c.function.arguments) for c in delta.tool_calls]
            reply.add(delta.reasoning, delta.content, calls)
        assert steps[-1].finish_reason == ("tool_calls" if reply.calls else "stop")
        return reply

    def grammar(self):
        self.parser.set_prompt_token_ids(self.prompt)
        constraint = self.parser.adjust_request(self.request).structured_outputs
        return constraint and constraint.structural_tag


class Sglang:
    def __init__(self, tool, reasoning, tools, prompt="", **fields):
        from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
        from sglang.srt.function_call.function_call_parser import FunctionCallParser
        from sglang.srt.parser.reasoning_parser import ReasoningParser
        from sglang.srt.plugins import load_plugins

        load_plugins()
        messages = [{"role": "user", "content": "Go."}]
        self.request = ChatCompletionRequest(model="m", messages=messages, tools=tools, **fields)
        is_active = bool(tool and tools) and self.request.tool_choice != "none"
        self.calls = FunctionCallParser(self.request.tools or [], tool) if is_active else None
        self.reasoning = reasoning and ReasoningParser(
            reasoning,
            force_reasoning=prompt.rstrip().endswith("<think>"),
            request=self.request,
            tool_call_parser_active=is_active,
        )

    def whole(self, text):
        reasoning, calls = None, []
        if self.reasoning:
            reasoning, text = self.reasoning.parse_non_stream(text)
        if self.calls and self.calls.has_tool_call(text):
            text, calls = self.calls.parse_non_stream(text)
        return Reply().add(reasoning, text, self._items(calls))

    def streamed(self, text, size):
        reply, chunks = Reply(), [chunk for chunk, _ in deltas(text, size)]
        for position, chunk in enumerate(chunks, 1):
            is_last = position == len(chunks)
            if self.reasoning:
                reasoning, chunk = self.reasoning.parse_stream_chunk(chunk)
                reply.add(reasoning)
                if is_last:
                    reasoning, rest = self.reasoning.parse_stream_end()
                    reply.add(reasoning)
                    chunk += rest
            if not self.calls:
                reply.add(content=chunk)
                continue
            for content, calls in self.calls.parse_stream_segments(chunk, finished=is_last):
                reply.add(content=content, calls=self._items(calls))
        return reply

    def grammar(self):
        request = self.request
        constraint = self.calls.get_structure_constraint(
            request.tool_choice, request.parallel_tool_calls
        )
        sampling = request.to_sampling_params([], {}, tool_call_constraint=constraint)
        return sampling.get("structural_tag")

    @staticmethod
    def _items(calls):
        return [(call.tool_index, call.name, call.parameters) for call in calls]
