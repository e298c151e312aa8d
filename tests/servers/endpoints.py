"""The servers' real endpoints, chat templates and detokenizers, over an engine that replays."""

import asyncio
import json
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import MagicMock

from tests.servers.drivers import MODEL

# Special tokens, which a detokenizer drops unless it is told not to.
MARKERS = [
    *("<think>", "</think>", "<tool_call>", "</tool_call>"),
    *(f"<|{name}|>" for name in "start end channel message constrain call return".split()),  # noqa: SIM905
]


class Refusal(Exception):
    pass


def save_model(folder, template):
    """A checkpoint without weights, with one of the official chat templates."""
    from transformers import AutoConfig, AutoTokenizer

    templates = Path(find_spec("trl").origin).parent / "chat_templates"
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.add_tokens(MARKERS, special_tokens=True)
    tokenizer.chat_template = (templates / f"{template}.jinja").read_text(encoding="utf-8")
    tokenizer.save_pretrained(folder)
    AutoConfig.from_pretrained(MODEL, vocab_size=len(tokenizer)).save_pretrained(folder)
    return str(folder)


class Endpoints:
    """Afterwards `grammar` is the structural tag that the engine got, and `waits_for_reasoning`
    tells whether the engine would hold a constraint back until reasoning has ended."""

    def ask(self, protocol, body, output, stop="<|im_end|>"):
        """The response's events, or its body. With no `stop`, the output runs out of tokens."""
        self.ids = self.tokenizer.encode(output + (stop or ""), add_special_tokens=False)
        self.has_stopped = bool(stop)
        return asyncio.run(self.respond(protocol, {"model": "m", **body}))

    def allows(self, output, stop="<|im_end|>"):
        """Whether the server's own back end, given `grammar`, lets the model write this."""
        matcher = self.compile()
        ids = self.tokenizer.encode(output + stop, add_special_tokens=False)
        return all(map(matcher.accept_token, ids)) and matcher.is_terminated()

    @property
    def stop_ids(self):
        return self.tokenizer.convert_tokens_to_ids(["<|im_end|>", "<|call|>", "<|return|>"])


class VllmEndpoints(Endpoints):
    def __init__(self, model, *flags):
        from vllm.config import DeviceConfig, ModelConfig, VllmConfig
        from vllm.entrypoints.anthropic.serving import AnthropicServingMessages
        from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat
        from vllm.entrypoints.openai.models.protocol import BaseModelPath
        from vllm.entrypoints.openai.models.serving import OpenAIServingModels
        from vllm.entrypoints.openai.responses.serving import OpenAIServingResponses
        from vllm.plugins import load_general_plugins
        from vllm.renderers.online_renderer import OnlineRenderer
        from vllm.renderers.registry import renderer_from_config

        load_general_plugins()
        config = VllmConfig(model_config=ModelConfig(model), device_config=DeviceConfig("cpu"))
        renderer = renderer_from_config(config)
        self.config, self.tokenizer = config, renderer.tokenizer
        engine = MagicMock(model_config=config.model_config, vllm_config=config, errored=False)
        engine.renderer, engine.generate = renderer, self.generate
        given = dict(zip(flags[::2], flags[1::2], strict=True))
        options = {
            "request_logger": None,
            "enable_auto_tools": True,
            "tool_parser": given.get("--tool-call-parser"),
            "reasoning_parser": given.get("--reasoning-parser", ""),
        }
        online = OnlineRenderer(config.model_config, renderer, **options)
        models = OpenAIServingModels(engine, [BaseModelPath("m", model)])
        options["online_renderer"] = online
        self.chat = OpenAIServingChat(engine, models, "assistant", **options)
        self.messages = AnthropicServingMessages(engine, models, "assistant", **options)
        self.responses = OpenAIServingResponses(engine, models, **options)

    def compile(self):
        from vllm.v1.structured_output import backend_xgrammar
        from vllm.v1.structured_output.backend_types import StructuredOutputOptions

        backend_xgrammar.validate_xgrammar_grammar(self.params)
        backend = backend_xgrammar.XgrammarBackend(self.config, self.tokenizer, len(self.tokenizer))
        kind = StructuredOutputOptions.STRUCTURAL_TAG
        return backend.compile_grammar(kind, self.grammar, set(self.stop_ids)).matcher

    async def generate(self, prompt, params, request_id, *, reasoning_ended=None, **ignored):
        from vllm.outputs import CompletionOutput, RequestOutput
        from vllm.sampling_params import RequestOutputKind
        from vllm.v1.engine.detokenizer import IncrementalDetokenizer

        self.params = params
        self.grammar = params.structured_outputs and params.structured_outputs.structural_tag
        self.waits_for_reasoning = reasoning_ended is False
        ids = prompt["prompt_token_ids"]
        job = MagicMock(sampling_params=params, prompt_token_ids=ids, prompt_embeds=None)
        detokenizer = IncrementalDetokenizer.from_new_request(self.tokenizer, job)
        is_delta = params.output_kind == RequestOutputKind.DELTA
        for count, id in enumerate(self.ids, 1):
            is_last = count == len(self.ids)
            detokenizer.update([id], is_last and self.has_stopped)
            if is_last or is_delta:
                output = CompletionOutput(
                    index=0,
                    text=detokenizer.get_next_output_text(is_last, is_delta),
                    token_ids=[id] if is_delta else self.ids,
                    cumulative_logprob=None,
                    logprobs=None,
                    finish_reason=("stop" if self.has_stopped else "length") if is_last else None,
                )
                yield RequestOutput(request_id, None, ids, None, [output], is_last)

    async def respond(self, protocol, body):
        from vllm.entrypoints.anthropic.protocol import AnthropicMessagesRequest
        from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
        from vllm.entrypoints.openai.responses.protocol import ResponsesRequest

        handler, kind = {
            "openai-chat": (self.chat.create_chat_completion, ChatCompletionRequest),
            "openai-responses": (self.responses.create_responses, ResponsesRequest),
            "anthropic": (self.messages.create_messages, AnthropicMessagesRequest),
        }[protocol]
        try:
            response = await handler(kind(**body))
        except ValueError as error:
            raise Refusal(str(error)) from error
        if getattr(response, "error", None):
            raise Refusal(response.error.message)
        if body.get("stream"):
            return [event async for event in response]
        return response.model_dump(exclude_none=True)


class SglangEndpoints(Endpoints):
    def __init__(self, model, *flags):
        from sglang.srt.entrypoints.anthropic.serving import AnthropicServing
        from sglang.srt.entrypoints.openai.serving_chat import OpenAIServingChat
        from sglang.srt.entrypoints.openai.serving_responses import OpenAIServingResponses
        from sglang.srt.parser.template_detection import detect_reasoning_pattern
        from sglang.srt.plugins import load_plugins
        from sglang.srt.runtime_context import get_context
        from sglang.srt.server_args import prepare_server_args
        from transformers import AutoConfig, AutoTokenizer

        load_plugins()
        args = prepare_server_args(["--model-path", "dummy", *flags])
        get_context().override_server_args(grammar_backend="xgrammar").install()
        self.tokenizer = AutoTokenizer.from_pretrained(model)
        config = MagicMock(hf_config=AutoConfig.from_pretrained(model), is_multimodal=False)
        config.context_len, config.get_default_sampling_params = 8192, dict
        manager = MagicMock(tokenizer=self.tokenizer, model_config=config, processor=None)
        manager.configure_mock(served_model_name="m", model_path=model, max_req_len=8191)
        manager.configure_mock(num_reserved_tokens=0, generate_request=self.generate)
        manager.request_logger.log_requests = False
        manager.config_value = lambda name: getattr(args, name)
        # The real template manager imports the GPU layers.
        is_forced, toggle = detect_reasoning_pattern(self.tokenizer.chat_template)
        templates = MagicMock(force_reasoning=is_forced, reasoning_config=toggle)
        templates.chat_template_name = templates.python_chat_template = None
        templates.jinja_template_content_format = "string"
        self.chat = OpenAIServingChat(manager, templates)
        self.messages = AnthropicServing(self.chat)
        self.responses = OpenAIServingResponses(manager, templates)

    def compile(self):
        from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend

        backend = XGrammarGrammarBackend(self.tokenizer, len(self.tokenizer), self.stop_ids)
        return backend.dispatch_structural_tag(self.grammar).matcher

    async def generate(self, job, raw_request=None):
        from sglang.srt.sampling.sampling_params import get_request_reasoning_in_grammar

        params = job.sampling_params
        self.grammar = params.get("structural_tag")
        self.waits_for_reasoning = job.require_reasoning and not get_request_reasoning_in_grammar(
            params.get("custom_params")
        )
        last = {"type": "stop", "matched": self.ids[-1]} if self.has_stopped else {"type": "length"}
        for count in range(1 if job.stream else len(self.ids), len(self.ids) + 1):
            is_last = count == len(self.ids)
            ids = self.ids[: count - (is_last and self.has_stopped)]
            skips = params.get("skip_special_tokens", True)
            text = self.tokenizer.decode(ids, skip_special_tokens=skips)
            info = {"id": "1", "prompt_tokens": 9, "completion_tokens": count, "cached_tokens": 0}
            info |= {"finish_reason": last if is_last else None, "weight_version": "1"}
            yield {"text": text.rstrip("\ufffd"), "output_ids": ids, "meta_info": info}

    async def respond(self, protocol, body):
        from sglang.srt.entrypoints.anthropic.protocol import AnthropicMessagesRequest
        from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest, ResponsesRequest
        from starlette.requests import Request

        handler, kind = {
            "openai-chat": (self.chat.handle_request, ChatCompletionRequest),
            "openai-responses": (self.responses.create_responses, ResponsesRequest),
            "anthropic": (self.messages.handle_messages, AnthropicMessagesRequest),
        }[protocol]
        response = await handler(kind(**body), Request({"type": "http", "headers": []}))
        if getattr(response, "status_code", 200) != 200:
            raise Refusal(response.body.decode())
        if body.get("stream"):
            return [event async for event in getattr(response, "body_iterator", response)]
        return json.loads(response.body) if hasattr(response, "body") else response.model_dump()
