"""SGLang runs a reasoning detector first, and gives the text that it returns to a tool detector.

Both of ours read the whole reply: the first takes the reasoning, and hands the reply on unchanged.
"""

# mypy: allow-subclassing-any

from typing import Any, ClassVar

from sglang.srt.function_call import core_types
from sglang.srt.function_call.base_format_detector import BaseFormatDetector
from sglang.srt.parser import reasoning_parser

from formats.completion import Problem
from formats.registry import get
from formats.servers.relay import ProseRelay, Relay, Step
from formats.servers.requests import definitions, reasoning_markers, structural_tag
from formats.wire.delivery import arguments_json

# Noncharacters. One starts a reply that is handed on, and says whether it begins in reasoning.
_OPEN, _CLOSED = "\ufdd0", "\ufdd1"


class Prompt(str):
    """The tail of a request's prompt. Detectors share it, and learn from it why a reply ended."""

    finish_reason = "stop"


class _Parsed(str):
    """The text of a whole reply without calls, which needs no second reading."""


class Detector:
    format: ClassVar[str]
    # Our hooks set it. A detector that is driven without them has to guess.
    prompt: Prompt | None = None

    @property
    def _finish_reason(self) -> str:
        return "stop" if self.prompt is None else self.prompt.finish_reason


class FormatsReasoningDetector(Detector, reasoning_parser.BaseReasoningFormatDetector):
    def __init__(
        self,
        stream_reasoning: bool = True,
        force_reasoning: bool | None = None,
        tool_call_parser_active: bool = False,
        continue_final_message: bool = False,
        previous_content: str = "",
        **ignored: Any,
    ) -> None:
        self._codec = codec = get(self.format)
        opener, closer = reasoning_markers(codec)
        opens_by_default = bool(opener) and codec.format.generation_prompt.rstrip().endswith(opener)
        super().__init__(
            opener,
            closer or codec.stop[0],
            force_reasoning=opens_by_default if force_reasoning is None else force_reasoning,
            stream_reasoning=stream_reasoning,
            continue_final_message=continue_final_message,
            previous_content=previous_content,
            reasoning_default="enable_thinking" if opens_by_default else "explicit_enable_thinking",
        )
        self._hands_on = tool_call_parser_active
        self._relay: Relay | None = None
        # Channels say for themselves where reasoning is.
        self._lead = _OPEN if self.in_reasoning and not codec.format.reply.channels else _CLOSED
        # The tool detector meets the same problems, and logs them.
        self._problems: list[Problem] = []
        self._unsent: list[str] = []

    def detect_and_parse(self, text: str) -> Any:
        step = self._start().finish(text, self._finish_reason)
        text = self._lead + text if step.calls or self._problems else _Parsed(step.text)
        return reasoning_parser.StreamingParseResult(text, step.reasoning)

    def parse_streaming_increment(self, new_text: str) -> Any:
        step = (self._relay or self._start()).feed(new_text)
        if step and not self.stream_reasoning:
            self._unsent.append(step.reasoning)
            step.reasoning = self._take_unsent() if step.text or step.calls else ""
        return self._result(step, new_text)

    def finish(self) -> Any:
        step = (self._relay or self._start()).finish("", self._finish_reason)
        step.reasoning = self._take_unsent() + step.reasoning
        return self._result(step, "")

    def _start(self) -> Relay:
        guess = self.think_start_token if self._lead == _OPEN else ""
        prompt = guess if self.prompt is None else self.prompt
        if self._hands_on:
            self._relay = Relay(self._codec, None, prompt, self._problems.append)
        else:
            self._relay = ProseRelay(self._codec, prompt)
        return self._relay

    def _take_unsent(self) -> str:
        reasoning, self._unsent = "".join(self._unsent), []
        return reasoning

    def _result(self, step: Step | None, raw: str) -> Any:
        if self._hands_on:
            text, self._lead = self._lead + raw, ""
        else:
            text = step.text if step else ""
        return reasoning_parser.StreamingParseResult(text, step and step.reasoning)


class FormatsDetector(Detector, BaseFormatDetector):
    def __init__(self) -> None:
        super().__init__()
        self._codec = get(self.format)
        self._relay: Relay | None = None
        self._calls = 0
        # Reasoning that no reasoning detector took stays in the text, between its markers.
        self._keeps_reasoning = True
        self._is_reasoning = False

    @classmethod
    def parses_without_tools(cls) -> bool:
        return get(cls.format).format.reply.channels is not None

    def has_tool_call(self, text: str) -> bool:
        """Whether the text needs reading. If not, SGLang sends it as it is."""
        if isinstance(text, _Parsed):
            return False
        return text.startswith((_OPEN, _CLOSED)) or (
            self._codec.parse(text, prompt=self.prompt or "").content.strip() != text.strip()
        )

    def detect_and_parse(self, text: str, tools: list[Any]) -> Any:
        relay, text = self._start(text, tools)
        return self._result(relay.finish(text, self._finish_reason), is_last=True)

    def parse_streaming_segments(self, new_text: str, tools: list[Any]) -> list[Any]:
        if self._relay is None:
            if not new_text:
                return []
            self._relay, new_text = self._start(new_text, tools)
        step = self._relay.feed(new_text)
        if step and (step.text or step.calls or self._keeps_reasoning):
            return [self._result(step)]
        return []

    def parse_streaming_increment(self, new_text: str, tools: list[Any]) -> Any:
        results = self.parse_streaming_segments(new_text, tools)
        return results[0] if results else core_types.StreamingParseResult()

    def finish(self, tools: list[Any]) -> Any:
        step = self._relay.finish("", self._finish_reason) if self._relay else Step()
        return self._result(step, is_last=True)

    def supports_structural_tag(self) -> bool:
        """This is about the older kind of tag, which is built from `structure_info`."""
        return False

    def structure_info(self) -> Any:
        raise NotImplementedError("the grammar comes from get_structural_tag")

    def parses_required_natively(self) -> bool:
        return True

    def get_structural_tag(
        self,
        tools: list[Any] | None = None,
        tool_choice: Any = "auto",
        thinking_mode: bool = False,
        parallel_tool_calls: bool = True,
    ) -> Any:
        from xgrammar import StructuralTag  # type: ignore[import-not-found, unused-ignore]

        guess = None if thinking_mode else ""
        prompt = guess if self.prompt is None else self.prompt
        offered = definitions(tools or ())
        tag = structural_tag(self._codec, offered, tool_choice, parallel_tool_calls, prompt)
        return StructuralTag.model_validate_json(tag)

    def _start(self, text: str, tools: list[Any]) -> tuple[Relay, str]:
        guess = reasoning_markers(self._codec)[0] if text.startswith(_OPEN) else ""
        prompt, self._calls = guess if self.prompt is None else self.prompt, 0
        if text.startswith((_OPEN, _CLOSED)):
            text, self._keeps_reasoning = text[1:], False
        if not tools:
            return ProseRelay(self._codec, prompt), text
        return Relay(self._codec, definitions(tools), prompt), text

    def _result(self, step: Step, is_last: bool = False) -> Any:
        calls = [
            core_types.ToolCallItem(
                tool_index=index, name=call.name, parameters=arguments_json(call)
            )
            for index, call in enumerate(step.calls, self._calls)
        ]
        self._calls += len(calls)
        text = self._marked_reasoning(step, is_last) if self._keeps_reasoning else ""
        return core_types.StreamingParseResult(normal_text=text + step.text, calls=calls)

    def _marked_reasoning(self, step: Step, is_last: bool) -> str:
        text = step.reasoning
        if text and not self._is_reasoning:
            text, self._is_reasoning = reasoning_markers(self._codec)[0] + text, True
        if self._is_reasoning and (step.text or step.calls or is_last):
            text, self._is_reasoning = text + reasoning_markers(self._codec)[1], False
        return text
