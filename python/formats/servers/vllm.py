"""The vLLM plugin: `--tool-call-parser formats-NAME` and `--reasoning-parser formats-NAME`.

vLLM pairs a reasoning parser with a tool parser, and shows each only its stretch of the reply.
Our parser needs the whole reply and the prompt, as vLLM's own unified parsers do. It picks those
by name and has no registry for them, so `register` wraps the function that picks.
"""

# mypy: allow-subclassing-any

from collections.abc import Sequence
from functools import wraps
from typing import Any, ClassVar

from vllm import envs
from vllm.entrypoints.generate.base.protocol import (
    DeltaFunctionCall,
    DeltaMessage,
    DeltaToolCall,
    FunctionCall,
)
from vllm.parser import ParserManager
from vllm.parser.abstract_parser import Parser
from vllm.parser.harmony import HarmonyParser
from vllm.reasoning import ReasoningParser, ReasoningParserManager
from vllm.reasoning.gptoss_reasoning_parser import GptOssReasoningParser
from vllm.sampling_params import StructuredOutputsParams
from vllm.tool_parsers import ToolParser, ToolParserManager
from vllm.tool_parsers.gptoss_tool_parser import GptOssToolParser
from vllm.tool_parsers.utils import get_function_tools

from formats.codec import Codec
from formats.conversation import ToolCall
from formats.errors import UsageError
from formats.registry import get, names
from formats.servers.relay import ProseRelay, Relay, Step
from formats.servers.requests import (
    PREFIX,
    TAIL,
    Definitions,
    check_flags,
    decode,
    definitions,
    fitted_id,
    is_ours,
    limits_calls,
    prompt_tail,
    reasoning_markers,
    structural_tag,
)
from formats.wire.delivery import arguments_json


class FormatsToolParser(ToolParser):
    """Makes the flag known. `FormatsParser` does the parsing."""

    engine_based_streaming = True
    supports_required_and_named = False


class FormatsReasoningParser(ReasoningParser):
    """Tells vLLM's engine where reasoning ends, which is where a `response_format` begins."""

    format: ClassVar[str]
    engine_based_streaming = True

    def __init__(self, tokenizer: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(tokenizer, *args, **kwargs)
        codec = get(self.format)
        self._stop = codec.stop
        self._opener, self._closer = reasoning_markers(codec)

    @property
    def reasoning_start_str(self) -> str | None:
        return self._opener or None

    @property
    def reasoning_end_str(self) -> str | None:
        return self._closer or None

    def is_reasoning_end(self, input_ids: Sequence[int]) -> bool:
        if not self._closer:
            return True
        _, closer, rest = decode(self.model_tokenizer, input_ids[-TAIL:]).rpartition(self._closer)
        return bool(closer) and not any(marker in rest for marker in (self._opener, *self._stop))


class FormatsParser(Parser):
    """Reads one reply: its reasoning, its text and its calls."""

    format: ClassVar[str]
    always_adjust_request = True

    def __init__(self, tokenizer: Any, tools: Any = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(tokenizer, tools, *args, **kwargs)
        self._codec: Codec = get(self.format)
        self._prompt_ids: Sequence[int] | None = None
        self._relay: Relay | _Verbatim | None = None
        self._calls = 0
        self._reasoning_tokens = 0
        # The tokens since the last delta, which count for whatever comes next.
        self._held_tokens = 0
        self._uncounted_reasoning = ""

    def set_prompt_token_ids(self, prompt_token_ids: Sequence[int]) -> None:
        self._prompt_ids = prompt_token_ids

    def is_reasoning_end(self, input_ids: list[int]) -> bool:
        return bool(self.reasoning_parser and self.reasoning_parser.is_reasoning_end(input_ids))

    def adjust_request(self, request: Any) -> Any:
        # Markers are special tokens, which vLLM would drop from the text or pad with spaces.
        request.skip_special_tokens = request.spaces_between_special_tokens = False
        if self._needs_grammar(request):
            grammar = structural_tag(
                self._codec,
                _tools(request),
                request.tool_choice or "auto",
                request.parallel_tool_calls,
                self._prompt(),
            )
            request.structured_outputs = StructuredOutputsParams(structural_tag=grammar)
            setattr(request, "response_format" if hasattr(request, "messages") else "text", None)
            # The grammar covers reasoning too, so it holds from the first token.
            request._grammar_from_parser = True
        return request

    def parse(
        self,
        model_output: str,
        request: Any,
        enable_auto_tools: bool = False,
        model_output_token_ids: Sequence[int] = (),
    ) -> tuple[str | None, str | None, list[FunctionCall] | None]:
        step = self._start(request).finish(
            model_output, self._finish_reason(model_output_token_ids)
        )
        self._uncounted_reasoning = step.reasoning
        calls = [
            FunctionCall(id=self._id(call), name=call.name, arguments=arguments_json(call))
            for call in step.calls
        ]
        return step.reasoning or None, step.text or None, calls

    def parse_delta(
        self,
        delta_text: str,
        delta_token_ids: list[int],
        request: Any,
        prompt_token_ids: list[int] | None = None,
        *,
        finished: bool,
    ) -> DeltaMessage | None:
        if self._relay is None:
            self._prompt_ids = prompt_token_ids or self._prompt_ids
            self._relay = self._start(request)
        self._held_tokens += len(delta_token_ids)
        if finished:
            last = self._relay.finish(delta_text, self._finish_reason(delta_token_ids))
            return self._message(last, request)
        step = self._relay.feed(delta_text)
        return None if step is None else self._message(step, request)

    def count_reasoning_tokens(self, token_ids: Sequence[int]) -> int:
        if text := self._uncounted_reasoning:
            return len(self.model_tokenizer.encode(text, add_special_tokens=False))
        return self._reasoning_tokens

    def _message(self, step: Step, request: Any) -> DeltaMessage | None:
        # vLLM sends every field that is set, so the empty ones are left out.
        fields: dict[str, Any] = {}
        if step.reasoning:
            self._reasoning_tokens += self._held_tokens
            if request.include_reasoning:
                fields["reasoning"] = step.reasoning
        self._held_tokens = 0
        if step.text:
            fields["content"] = step.text
        for call in step.calls:
            function = DeltaFunctionCall(name=call.name, arguments=arguments_json(call))
            id = self._id(call)
            delta = DeltaToolCall(index=self._calls, id=id, type="function", function=function)
            fields.setdefault("tool_calls", []).append(delta)
            self._calls += 1
        return DeltaMessage(**fields) if fields else None

    def _id(self, call: ToolCall) -> str:
        return fitted_id(self._codec, str(call.id))

    def _start(self, request: Any) -> "Relay | _Verbatim":
        if _has_own_format(request):
            # With no reasoning parser, the engine holds the whole reply to that format.
            return ProseRelay(self._codec, self._prompt()) if self.reasoning_parser else _Verbatim()
        if self._takes_calls(request):
            return Relay(self._codec, _tools(request), self._prompt())
        return ProseRelay(self._codec, self._prompt())

    def _prompt(self) -> str | None:
        if self._prompt_ids is None:
            return None
        return prompt_tail(self._codec, self.model_tokenizer, self._prompt_ids)

    def _finish_reason(self, last_ids: Sequence[int]) -> str:
        """vLLM does not pass it on, but a reply that ended by itself ends in a stop token."""
        if not last_ids or last_ids[-1] == self.model_tokenizer.eos_token_id:
            return "stop"
        is_stop = decode(self.model_tokenizer, last_ids[-1:]) in self._codec.stop
        return "stop" if is_stop else "length"

    def _takes_calls(self, request: Any) -> bool:
        return bool(self.tool_parser and request.tools and request.tool_choice != "none")

    def _needs_grammar(self, request: Any) -> bool:
        if not (envs.VLLM_ENFORCE_STRICT_TOOL_CALLING and self._takes_calls(request)):
            return False
        if request.tool_choice not in (None, "auto"):
            return True
        if request.extract_structured_outputs() is not None:
            return False
        tools = _tools(request)
        return bool(
            tools and (self.tool_strict_level or limits_calls(tools, request.parallel_tool_calls))
        )


class GptOssParser(FormatsParser, HarmonyParser):
    """For gpt-oss checkpoints, whose Responses endpoint works on vLLM's own Harmony messages."""

    def adjust_request(self, request: Any) -> Any:
        is_chat = hasattr(request, "messages")
        if not is_chat or (_has_own_format(request) and not self._needs_grammar(request)):
            request = HarmonyParser.adjust_request(self, request)
        return super().adjust_request(request) if is_chat else request


class _Verbatim:
    """Stands in for a `Relay` where the reply is all text."""

    def feed(self, text: str) -> Step:
        return Step(text=text)

    def finish(self, text: str, finish_reason: str) -> Step:
        return Step(text=text)


def _has_own_format(request: Any) -> bool:
    constraint = request.extract_structured_outputs()
    return constraint is not None and constraint.structural_tag is None


def _tools(request: Any) -> Definitions:
    return definitions(get_function_tools(request.tools or ()))


def _unify(paired: Any, name: str) -> type[FormatsParser]:
    """Our parser in place of the pair that vLLM made."""
    base, tool, reasoning = FormatsParser, paired.tool_parser_cls, paired.reasoning_parser_cls
    if paired is HarmonyParser:
        if name != "harmony":
            raise UsageError(f"a gpt-oss checkpoint needs {PREFIX}harmony, not {PREFIX}{name}")
        base, tool, reasoning = GptOssParser, GptOssToolParser, GptOssReasoningParser
    settings = {
        "format": name,
        "tool_parser_cls": tool,
        "reasoning_parser_cls": reasoning,
        "tool_strict_level": paired.tool_strict_level,
    }
    return type(base.__name__, (base,), settings)


def register() -> None:
    """The entry point. vLLM may call it more than once."""
    if PREFIX + names()[0] in ToolParserManager.tool_parsers:
        return
    for name in names():
        for manager, base in (
            (ToolParserManager, FormatsToolParser),
            (ReasoningParserManager, FormatsReasoningParser),
        ):
            parser = type(base.__name__, (base,), {"format": name})
            manager.register_module(PREFIX + name, module=parser)

    pair = ParserManager.get_parser

    @wraps(pair)
    def get_parser(
        tool_parser_name: str | None = None,
        reasoning_parser_name: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        flags = tool_parser_name, reasoning_parser_name
        ours = next(filter(is_ours, flags), None)
        if ours is None:
            return pair(*flags, *args, **kwargs)
        check_flags(*flags)
        # With a tokenizer, vLLM would try out the pair that we are about to replace.
        paired = pair(*flags, *args, **kwargs | {"tokenizer": None})
        return paired and _unify(paired, ours.removeprefix(PREFIX))

    ParserManager.get_parser = staticmethod(get_parser)
