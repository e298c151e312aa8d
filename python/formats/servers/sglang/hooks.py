"""Gives our detectors what SGLang keeps for its own: the prompt, special tokens and the finish.

SGLang has a path that does most of this for "response templates", and these hooks send our
requests down it. They change nothing unless a flag names one of our formats.
"""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from sglang.srt.environ import ToolStrictLevel, envs
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.response_template import (
    GRAMMAR_FROM_START,
    configure_response_template_request,
)
from sglang.srt.plugins.hook_registry import HookType
from sglang.srt.sampling.sampling_params import set_request_reasoning_in_grammar

from formats.codec import Codec
from formats.registry import get
from formats.servers.requests import (
    PREFIX,
    check_flags,
    definitions,
    fitted_id,
    is_ours,
    limits_calls,
    prompt_tail,
    reasoning_markers,
)
from formats.servers.sglang.detectors import Detector, Prompt


def imply_reasoning_parser(cls: type, flags: Namespace) -> None:
    name, reasoning = vars(flags).get("tool_call_parser"), vars(flags).get("reasoning_parser")
    check_flags(name, reasoning)
    if not reasoning and (codec := _codec(name)) and codec.format.holds_reasoning:
        flags.reasoning_parser = name


def adjust_request(job: Any, serving: Any, request: Any, *args: Any, **options: Any) -> None:
    """`job` is the rendered prompt, with the settings that go to the engine."""
    codec = _codec(serving.tool_call_parser) or _codec(serving.reasoning_parser)
    if codec is None:
        return
    configure_response_template_request(request)
    job.skip_special_tokens, job.uses_response_template = False, True
    prompt = _prompt(codec, serving, job.prompt_ids or job.prompt)

    # The engine holds a `response_format` back until the end of the reasoning that it expects.
    opener, closer = reasoning_markers(codec)
    if opener and is_ours(serving.reasoning_parser):
        if codec.format.reply.channels or prompt.rstrip().endswith(opener):
            job.require_reasoning = True
        elif prompt.rstrip().endswith(closer):
            job.require_reasoning = False

    # SGLang has asked for a grammar already, but with no prompt, and passing over any error.
    if is_ours(serving.tool_call_parser):
        tools, job.tool_call_constraint = serving._effective_tools(request), None
        if _needs_grammar(request, tools, options.get("output_constrained", False)):
            parser = FunctionCallParser(tools, serving.tool_call_parser, prefix=prompt)
            tag = parser.detector.get_structural_tag(
                tools, request.tool_choice, parallel_tool_calls=request.parallel_tool_calls
            )
            job.tool_call_constraint = "structural_tag", tag


def note_prompt(
    original: Callable[..., None], serving: Any, request: Any, job: Any, **context: Any
) -> None:
    codec = _codec(serving.tool_call_parser) or _codec(serving.reasoning_parser)
    if codec is None:
        return original(serving, request, job, **context)
    is_reasoning_taken = (
        serving.reasoning_parser
        and not is_ours(serving.reasoning_parser)
        and getattr(request, "separate_reasoning", True)
    )
    request._response_parser_prefix = (
        Prompt() if is_reasoning_taken else _prompt(codec, serving, job.text or job.input_ids)
    )
    # Unless this is set, a chat stream's end does not reach `note_finish`.
    request._response_parser_grammar_start = GRAMMAR_FROM_START
    # An answer in the caller's own format holds no calls, whatever it looks like.
    request._response_parser_json_response_format = any(
        job.sampling_params.get(key) for key in ("json_schema", "regex", "ebnf")
    )
    if context["tool_call_constraint"]:
        set_request_reasoning_in_grammar(job.sampling_params, job.require_reasoning)
    return None


def note_finish(
    original: Callable[..., str], serving: Any, text: str, reason: Any, request: Any, output: str
) -> str:
    if not isinstance(prompt := request._response_parser_prefix, Prompt):
        return original(serving, text, reason, request, output)
    prompt.finish_reason = reason["type"] if reason else "stop"
    return text


def prompt_tool_detector(_: None, parser: Any, *args: Any, prefix: str = "", **kwargs: Any) -> None:
    if isinstance(parser.detector, Detector) and isinstance(prefix, Prompt):
        parser.detector.prompt = prefix


def prompt_reasoning_detector(_: None, parser: Any, *args: Any, **kwargs: Any) -> None:
    request = args[3] if len(args) > 3 else kwargs.get("request")
    prompt_tool_detector(None, parser, prefix=getattr(request, "_response_parser_prefix", ""))


def fit_call_id(id: str, serving: Any, call: Any, earlier_calls: int) -> str:
    if (codec := _codec(serving.tool_call_parser)) is None:
        return id
    if template := codec.format.reply.calls.id:
        return template.format(name=call.name, index=earlier_calls + call.tool_index)
    return fitted_id(codec, id)


def _codec(parser_name: str | None) -> Codec | None:
    return get(str(parser_name).removeprefix(PREFIX)) if is_ours(parser_name) else None


def _prompt(codec: Codec, serving: Any, prompt: str | list[int]) -> Prompt:
    if isinstance(prompt, str):
        return Prompt(prompt)
    return Prompt(prompt_tail(codec, serving.tokenizer_manager.tokenizer, prompt))


def _needs_grammar(request: Any, tools: list[Any], is_output_constrained: bool) -> bool:
    if not tools or request.tool_choice == "none":
        return False
    if request.tool_choice != "auto":
        return True
    has_format = request.response_format and request.response_format.type != "text"
    if is_output_constrained or has_format or request.regex or request.ebnf:
        return False
    is_server_strict: bool = envs.SGLANG_TOOL_STRICT_LEVEL.get() >= ToolStrictLevel.FUNCTION
    return is_server_strict or limits_calls(definitions(tools), request.parallel_tool_calls)


_SERVING = "sglang.srt.entrypoints.openai.serving_chat.OpenAIServingChat"
_TOOL_PARSER = "sglang.srt.function_call.function_call_parser.FunctionCallParser"
_REASONING_PARSER = "sglang.srt.parser.reasoning_parser.ReasoningParser"

HOOKS: list[tuple[str, Callable[..., object], HookType]] = [
    ("sglang.srt.server_args.ServerArgs.from_cli_args", imply_reasoning_parser, HookType.BEFORE),
    (f"{_SERVING}._process_messages", adjust_request, HookType.AFTER),
    (f"{_SERVING}._set_response_parser_context", note_prompt, HookType.AROUND),
    (f"{_SERVING}._settle_response_template_stop", note_finish, HookType.AROUND),
    (f"{_SERVING}._process_tool_call_id", fit_call_id, HookType.AFTER),
    (f"{_TOOL_PARSER}.__init__", prompt_tool_detector, HookType.AFTER),
    (f"{_REASONING_PARSER}.__init__", prompt_reasoning_detector, HookType.AFTER),
]
