"""`json`: the Hermes format, as Qwen's official templates write it."""

from collections.abc import Sequence

from formats.conversation import Message
from formats.families.chatml import (
    QWEN_MARKERS,
    QWEN_NO_THOUGHT,
    QWEN_RESULTS,
    chatml,
    tools_after_system,
)
from formats.families.declarations import JsonLines
from formats.families.format import Format, Layout, Prompting
from formats.families.history import never, since_last_user
from formats.families.reply import Calls, JsonEnvelope, Reply, Thinking

REPLY = Reply(
    thinking=Thinking("<think>\n{reasoning}\n</think>\n\n"),
    calls=Calls("<tool_call>\n{arguments}\n</tool_call>", JsonEnvelope(), separator="\n"),
    stop=("<|im_end|>", "<|endoftext|>"),
)

HEAD = tools_after_system("""\
# Tools

You may call one or more functions to assist with the user query.

You are provided with function signatures within <tools></tools> XML tags:
<tools>
{tools}
</tools>

For each function call, return a json object with function name and arguments within \
<tool_call></tool_call> XML tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>""")


def qwen3(*, thinking: bool = True) -> Format:
    prompting = _reasoning(prefill="" if thinking else QWEN_NO_THOUGHT)
    return _format("json", "Hermes calls in ChatML turns, as Qwen3 writes them", prompting)


def qwen3_thinking() -> Format:
    summary = "Qwen3 Thinking: `json` with reasoning opened by the prompt"
    return _format("qwen3-thinking", summary, _reasoning(prefill="<think>\n"))


def qwen3_instruct() -> Format:
    summary = "Qwen3 Instruct: `json` with no reasoning in prompts"
    return _format("qwen3-instruct", summary, Prompting(keeps=never))


def qwen2_5() -> Format:
    identity = "You are Qwen, created by Alibaba Cloud. You are a helpful assistant."
    plain, with_tools = (head.replace("{system}", identity) for head in (HEAD.system, HEAD.both))
    prompting = Prompting(keeps=never, default_heads=(plain, with_tools))
    return _format("qwen2.5", "Qwen 2.5: `json` with a default system prompt", prompting)


def _format(name: str, summary: str, prompting: Prompting) -> Format:
    return chatml(
        name=name,
        summary=summary,
        reply=REPLY,
        markers=QWEN_MARKERS,
        heads=(HEAD,),
        tools=JsonLines(),
        layout=Layout(after_text="\n"),
        results=QWEN_RESULTS,
        prompting=prompting,
    )


def _reasoning(prefill: str) -> Prompting:
    return Prompting(
        keeps=_after_a_user, prefill=prefill, empty_last=QWEN_NO_THOUGHT, tidy=_tidy, unwraps="\n"
    )


def _after_a_user(messages: Sequence[Message], has_tools: bool) -> int:
    return since_last_user(messages, has_tools) or len(messages)


def _tidy(reasoning: str | None, text: str, has_calls: bool) -> tuple[str | None, str]:
    return (None, text) if reasoning is None else (reasoning.strip("\n"), text.lstrip("\n"))
