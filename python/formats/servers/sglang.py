"""The SGLang plugin: `--tool-call-parser formats-NAME` and `--reasoning-parser formats-NAME`.

SGLang runs a reasoning detector first, and gives the text that it returns to a tool detector.
Both of ours read the whole reply: the first takes the reasoning, and hands the reply on unchanged.
"""

from typing import Any, ClassVar

from sglang.srt.function_call import core_types
from sglang.srt.function_call.base_format_detector import BaseFormatDetector
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser import reasoning_parser

from formats.completion import Problem
from formats.registry import get, names
from formats.servers.relay import PREFIX, Relay, Step, calls_as_text, log_problem, reasoning_markers
from formats.wire.delivery import arguments_json

# A noncharacter. At the start of a reply that is handed on, it says that the reasoning is taken.
_HANDED_ON = "\ufdd0"


class _Parsed(str):
    """The text of a whole reply without calls, which needs no second reading."""


class FormatsReasoningDetector(reasoning_parser.BaseReasoningFormatDetector):
    format: ClassVar[str]

    def __init__(
        self,
        stream_reasoning: bool = True,
        force_reasoning: bool | None = None,
        tool_call_parser_active: bool = False,
        continue_final_message: bool = False,
        previous_content: str = "",
        **ignored: Any,
    ) -> None:
        codec = get(self.format)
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
        # SGLang gives no prompt, only whether to expect reasoning. Channels say so themselves.
        opening = opener if self.in_reasoning and not codec.format.reply.channels else ""
        self._hands_on = tool_call_parser_active
        # The tool detector meets the same problems, and logs them.
        self._problems: list[Problem] = []
        report = self._problems.append if self._hands_on else log_problem
        self._relay = Relay(codec, None, opening, report)
        self._lead = _HANDED_ON + ("1" if opening else "0")

    def detect_and_parse(self, text: str) -> Any:
        step = self._relay.finish(text, "stop")
        if self._hands_on and (step.calls or self._problems):
            return reasoning_parser.StreamingParseResult(self._lead + text, step.reasoning)
        calls_as_text(step)
        return reasoning_parser.StreamingParseResult(_Parsed(step.text), step.reasoning)

    def parse_streaming_increment(self, new_text: str) -> Any:
        return self._result(self._relay.feed(new_text), new_text)

    def finish(self) -> Any:
        return self._result(self._relay.finish("", "stop"), "")

    def _result(self, step: Step | None, raw: str) -> Any:
        if self._hands_on:
            text, self._lead = self._lead + raw, ""
            return reasoning_parser.StreamingParseResult(text, step and step.reasoning)
        if step is None:
            return reasoning_parser.StreamingParseResult()
        calls_as_text(step)
        return reasoning_parser.StreamingParseResult(step.text, step.reasoning)


class FormatsDetector(BaseFormatDetector):
    format: ClassVar[str]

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
        return True

    def has_tool_call(self, text: str) -> bool:
        """Whether the text needs reading. If not, SGLang sends it as it is."""
        if isinstance(text, _Parsed):
            return False
        completion = self._codec.parse(text, prompt="")
        return text.startswith(_HANDED_ON) or completion.content.strip() != text.strip()

    def detect_and_parse(self, text: str, tools: list[Any]) -> Any:
        relay, text = self._start(text, tools)
        return self._result(relay.finish(text, "stop"), tools, is_last=True)

    def parse_streaming_segments(self, new_text: str, tools: list[Any]) -> list[Any]:
        if self._relay is None:
            if not new_text:
                return []
            self._relay, new_text = self._start(new_text, tools)
        step = self._relay.feed(new_text)
        if step and (step.text or step.calls or self._keeps_reasoning):
            return [self._result(step, tools)]
        return []

    def parse_streaming_increment(self, new_text: str, tools: list[Any]) -> Any:
        results = self.parse_streaming_segments(new_text, tools)
        return results[0] if results else core_types.StreamingParseResult()

    def finish(self, tools: list[Any]) -> Any:
        # SGLang does not say why the reply ended.
        step = self._relay.finish("", "stop") if self._relay else Step()
        return self._result(step, tools, is_last=True)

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
        from xgrammar import StructuralTag

        grammar = self._codec.grammar(
            _definitions(tools or []),
            tool_choice if isinstance(tool_choice, str) else tool_choice.model_dump(),
            dialect="xgrammar",
            parallel_calls=parallel_tool_calls is not False,
            prompt=None if thinking_mode else "",
        )
        return StructuralTag.model_validate_json(grammar)

    def _start(self, text: str, tools: list[Any]) -> tuple[Relay, str]:
        opening, self._calls = "", 0
        if text.startswith(_HANDED_ON):
            self._keeps_reasoning = False
            opening = reasoning_markers(self._codec)[0] if text[1:2] == "1" else ""
            text = text[2:]
        return Relay(self._codec, _definitions(tools), opening), text

    def _result(self, step: Step, tools: list[Any], is_last: bool = False) -> Any:
        if not tools:
            calls_as_text(step)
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


def _definitions(tools: list[Any]) -> list[dict[str, Any]]:
    return [tool.model_dump(exclude_none=True) for tool in tools]


def register() -> None:
    """The entry point."""
    for name in names():
        for registry, base in (
            (FunctionCallParser.ToolCallParserEnum, FormatsDetector),
            (reasoning_parser.ReasoningParser.DetectorMap, FormatsReasoningDetector),
        ):
            registry[PREFIX + name] = type(base.__name__, (base,), {"format": name})
