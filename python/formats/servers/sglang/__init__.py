"""The SGLang plugin: `--tool-call-parser formats-NAME`."""

from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.plugins.hook_registry import HookRegistry

from formats.registry import names
from formats.servers.requests import PREFIX
from formats.servers.sglang.detectors import FormatsDetector, FormatsReasoningDetector
from formats.servers.sglang.hooks import HOOKS


def register() -> None:
    """The entry point."""
    for name in names():
        for registry, base in (
            (FunctionCallParser.ToolCallParserEnum, FormatsDetector),
            (ReasoningParser.DetectorMap, FormatsReasoningDetector),
        ):
            registry[PREFIX + name] = type(base.__name__, (base,), {"format": name})
    for target, hook, moment in HOOKS:
        HookRegistry.register(target, hook, moment)
