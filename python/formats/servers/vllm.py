"""The vLLM plugin: `--tool-call-parser formats-NAME` and `--reasoning-parser formats-NAME`.

vLLM pairs a reasoning parser with a tool parser, and shows each only its stretch of the reply.
Our parser needs the whole reply and the prompt, as vLLM's own unified parsers do. It picks those
by name and has no registry for them, so `register` wraps the function that picks.
"""

from collections.abc import Iterable, Sequence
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
from vllm.reasoning import ReasoningParser, ReasoningParserManager
from vllm.sampling_params import StructuredOutputsParams
from vllm.tool_parsers import ToolParser, ToolParserManager

from formats.codec import Codec
from formats.errors import UsageError
from formats.registry import get, names
from formats.servers.relay import PREFIX, Relay, Step, calls_as_text, logger, reasoning_markers
from formats.wire.delivery import arguments_json

# Enough tokens to hold a generation prompt, or a marker that is spelled out.
_TAIL = 32


class FormatsToolParser(ToolParser):
    """Names the format. `FormatsParser` does the parsing."""

    format: ClassVar[str]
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
        _, closer, rest = _decode(self.model_tokenizer, input_ids[-_TAIL:]).rpartition(self._closer)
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
        self._uncounted_reasoning = ""

    def set_prompt_token_ids(self, prompt_token_ids: Sequence[int]) -> None:
        self._prompt_ids = prompt_token_ids

    def is_reasoning_end(self, input_ids: list[int]) -> bool:
        return bool(self.reasoning_parser and self.reasoning_parser.is_reasoning_end(input_ids))

    def adjust_request(self, request: Any) -> Any:
        # Markers are special tokens, which vLLM would drop from the text or pad with spaces.
        request.skip_special_tokens = request.spaces_between_special_tokens = False
        if self._needs_grammar(request):
            choice = request.tool_choice or "auto"
            grammar = self._codec.grammar(
                _tools(request),
                choice if isinstance(choice, str) else choice.model_dump(exclude_none=True),
                dialect="xgrammar",
                parallel_calls=request.parallel_tool_calls is not False,
                prompt=self._prompt(request),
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
        if not self._takes_calls(request):
            calls_as_text(step)
        self._uncounted_reasoning = step.reasoning
        calls = [
            FunctionCall(id=call.id, name=call.name, arguments=arguments_json(call))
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
        if finished:
            last = self._relay.finish(delta_text, self._finish_reason(delta_token_ids))
            return self._message(last, len(delta_token_ids), request)
        step = self._relay.feed(delta_text)
        return None if step is None else self._message(step, len(delta_token_ids), request)

    def count_reasoning_tokens(self, token_ids: Sequence[int]) -> int:
        if text := self._uncounted_reasoning:
            return len(self.model_tokenizer.encode(text, add_special_tokens=False))
        return self._reasoning_tokens

    def _message(self, step: Step, tokens: int, request: Any) -> DeltaMessage | None:
        # vLLM sends every field that is set, so the empty ones are left out.
        fields: dict[str, Any] = {}
        if step.reasoning:
            self._reasoning_tokens += tokens
            if request.include_reasoning:
                fields["reasoning"] = step.reasoning
        if step.calls and not self._takes_calls(request):
            calls_as_text(step)
        if step.text:
            fields["content"] = step.text
        for call in step.calls:
            function = DeltaFunctionCall(name=call.name, arguments=arguments_json(call))
            delta = DeltaToolCall(index=self._calls, id=call.id, type="function", function=function)
            fields.setdefault("tool_calls", []).append(delta)
            self._calls += 1
        return DeltaMessage(**fields) if fields else None

    def _start(self, request: Any) -> "Relay | _Verbatim":
        # With no reasoning parser, the engine holds the whole reply to the caller's own format.
        if self.reasoning_parser is None and _has_own_format(request):
            return _Verbatim()
        return Relay(self._codec, _tools(request), self._prompt(request))

    def _prompt(self, request: Any) -> str | None:
        if self._prompt_ids is None:
            return None
        # A reply that is continued may have opened its reasoning long before.
        is_continued = getattr(request, "continue_final_message", False)
        return _decode(self.model_tokenizer, self._prompt_ids[0 if is_continued else -_TAIL :])

    def _finish_reason(self, last_ids: Sequence[int]) -> str:
        """vLLM does not pass it on, but a reply that ended by itself ends in a stop token."""
        if not last_ids or last_ids[-1] == self.model_tokenizer.eos_token_id:
            return "stop"
        is_stop = _decode(self.model_tokenizer, last_ids[-1:]) in self._codec.stop
        return "stop" if is_stop else "length"

    def _takes_calls(self, request: Any) -> bool:
        return bool(self.tool_parser and request.tools and request.tool_choice != "none")

    def _needs_grammar(self, request: Any) -> bool:
        if not (envs.VLLM_ENFORCE_STRICT_TOOL_CALLING and self._takes_calls(request)):
            return False
        if request.tool_choice not in (None, "auto"):
            return True
        return not _has_own_format(request) and bool(
            self.tool_strict_level
            or request.parallel_tool_calls is False
            or any(tool.get("function", tool).get("strict") for tool in _tools(request))
        )


class _Verbatim:
    """Stands in for a `Relay` where the reply is all text."""

    def feed(self, text: str) -> Step:
        return Step(text=text)

    def finish(self, text: str, finish_reason: str) -> Step:
        return Step(text=text)


def _has_own_format(request: Any) -> bool:
    constraint = request.extract_structured_outputs()
    return constraint is not None and constraint.structural_tag is None


def _tools(request: Any) -> list[dict[str, Any]]:
    tools: Iterable[Any] = request.tools or ()
    return [
        tool.model_dump(exclude_none=True) for tool in tools if tool.type in ("function", "custom")
    ]


def _decode(tokenizer: Any, ids: Sequence[int]) -> str:
    return str(tokenizer.decode(list(ids), skip_special_tokens=False))


def _unify(paired: Any) -> Any:
    """Our parser in place of the pair that vLLM made, if the flags name one of our formats."""
    tool, reasoning = paired.tool_parser_cls, paired.reasoning_parser_cls
    lead = tool or reasoning
    if not issubclass(lead, (FormatsToolParser, FormatsReasoningParser)):
        if reasoning and issubclass(reasoning, FormatsReasoningParser):
            name = PREFIX + reasoning.format
            raise UsageError(f"--reasoning-parser {name} needs --tool-call-parser {name}, or none")
        return paired
    if paired.__name__ == "HarmonyParser":
        logger.warning("vLLM reads gpt-oss checkpoints with its own parser, whatever the flags say")
        return paired
    settings = {
        "format": lead.format,
        "tool_parser_cls": tool,
        "reasoning_parser_cls": reasoning,
        "tool_strict_level": paired.tool_strict_level,
    }
    return type(FormatsParser.__name__, (FormatsParser,), settings)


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
    def get_parser(*args: Any, **kwargs: Any) -> Any:
        paired = pair(*args, **kwargs)
        return paired and _unify(paired)

    ParserManager.get_parser = staticmethod(get_parser)
