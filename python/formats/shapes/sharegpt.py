"""ShareGPT as LLaMA-Factory reads it: `from` and `value` turns, or its newer typed blocks."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from formats.conversation import (
    Conversation,
    Envelope,
    Message,
    Part,
    Reasoning,
    Role,
    Text,
    Tool,
    ToolCall,
    ToolResult,
)
from formats.errors import LoadError
from formats.pairing import in_call_order, pair
from formats.report import Report, tally
from formats.shapes import openai_chat, records, sharegpt_media
from formats.shapes import sharegpt_values as values
from formats.shapes.calls import arguments_object, json_text, results_of
from formats.shapes.fields import (
    Json,
    choice_at,
    each,
    label_at,
    refuse_content_in,
    restored,
    style_of,
    text_at,
    to_json,
    weight_at,
)
from formats.shapes.tool_lists import Spelling, write_tools
from formats.tools import Toolset
from formats.tools.definitions import chat_definition

NAME = "sharegpt"

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "developer",
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "assistant", "ai", "chatgpt", "model", "bard", "bing"), "assistant"),
    **dict.fromkeys(("function_call", "function-call", "tool_call"), "assistant"),
    **dict.fromkeys(("observation", "tool", "function", "ipython"), "tool"),
    **dict.fromkeys(("tool_response", "function_response", "function-response"), "tool"),
}
_SPEAKERS = {"system": "system", "developer": "system", "user": "human", "assistant": "gpt"}
# Our own key, which other readers ignore: this turn's value is plain text, whatever tags it holds.
_LITERAL = "literal"
_TURN_KEYS = frozenset(
    {"from", "role", "value", "content", "name", "weight", "loss_weight", _LITERAL}
    | {"tool_calls", "tool_call_id", "reasoning", "reasoning_content", "thinking"}
)


def read(items: Sequence[Any], rest: Json, key: str) -> Conversation:
    tools, _ = records.read_tools(rest.get("tools"), NAME)
    whole = {key: list(items), **rest}
    if isinstance(whole.get("tools"), Toolset):
        whole["tools"] = to_json(list(map(_write_tool, tools)), "tools")
    messages = each(items, key, lambda item: _read_turn(item, tools))
    messages = sharegpt_media.with_media(records.system_messages(rest, messages) + messages, rest)
    prompt = messages[0].text if messages and messages[0].role == "system" else ""
    if not tools and (declared := values.declared_tools(prompt)):
        rest["tools"] = declared
    content = {name: value for name, value in whole.items() if name not in rest or name == "tools"}
    return records.assemble(NAME, _with_calls_joined(messages), rest, content=content)


def _read_turn(item: Json, tools: Sequence[Tool]) -> Message:
    role_key = "from" if item.get("from") is not None else "role"
    role = choice_at(item, role_key, ROLES)
    key = "value" if item.get("value") is not None or "content" not in item else "content"
    value = item.get(key)
    is_call = item[role_key].endswith("call")
    parts: list[Part] = list(openai_chat.read_reasoning(item)) if role == "assistant" else []
    calls = each(item.get("tool_calls"), "tool_calls", openai_chat.read_tool_call)
    if isinstance(value, list) and value and all(map(_is_block, value)):
        parts += [part for group in each(value, key, _read_block) for part in group]
        outputs = [tuple(parts)]
    elif is_call and isinstance(value, (dict, list)):
        parts += values.read_calls(value)
    elif role == "tool" or (role == "user" and _holds_results(item, value)):
        text = value if isinstance(value, str) else to_json(value, key)
        texts = [text] if item.get(_LITERAL) else values.split_results(text)
        role, outputs = "tool", [(Text(text),) for text in texts]
    elif value is None and (calls or parts):
        pass
    elif is_call:
        parts += values.read_function_call(text_at(item, key), tools)
    elif role == "assistant" and not item.get(_LITERAL) and not calls:
        parts += values.read_reply(text_at(item, key), tools)
    else:
        parts.append(Text(text_at(item, key)))
    fields = {name: field for name, field in item.items() if name not in _TURN_KEYS}
    refuse_content_in(fields, NAME)
    envelope = Envelope(NAME, fields, "calls" if is_call else None)
    name = label_at(item, "name")
    if role != "assistant" and (calls or any(isinstance(p, (ToolCall, Reasoning)) for p in parts)):
        raise LoadError(f"only an assistant reasons and calls tools, not a {role}")
    if role == "tool":
        call_id = label_at(item, "tool_call_id")
        results: list[Any] = outputs
        parts = [ToolResult(output, call_id, name, False, envelope) for output in results]
        return Message(role, tuple(parts))
    weight = weight_at(item, "weight" if "weight" in item else "loss_weight")
    return Message(role, (*parts, *calls), name, weight, envelope)


def _holds_results(item: Json, value: Any) -> bool:
    """Qwen's template gives results to the user, and so do datasets made with it."""
    return not item.get(_LITERAL) and isinstance(value, str) and values.is_wrapped(value)


def _is_block(value: Any) -> bool:
    return isinstance(value, dict) and "type" in value and "value" in value


def _read_block(block: Json) -> list[Part]:
    match block["type"], block["value"]:
        case "text", _:
            return [Text(text_at(block, "value"))]
        case "reasoning", _:
            return [Reasoning(text_at(block, "value"))]
        case "tool_call" | "tool_calls", str(text):
            return values.read_function_call(text, ())
        case "tool_call" | "tool_calls", calls:
            return values.read_calls(calls)
        case "image_url" | "audio_url" | "video_url" as kind, url:
            return [sharegpt_media.read_media(kind.removesuffix("_url"), url)]
    raise LoadError(f"type: {block['type']!r} is no block type of LLaMA-Factory's")


def _with_calls_joined(messages: list[Message]) -> list[Message]:
    """A `function_call` turn belongs to the assistant's turn right before it."""
    runs: list[list[Message]] = []
    for message in messages:
        if runs and runs[-1][0].role == "assistant" and _is_bare_calls(message):
            runs[-1].append(message)
        else:
            runs.append([message])
    return [
        replace(run[0], parts=tuple(part for turn in run for part in turn.parts)) for run in runs
    ]


def _is_bare_calls(message: Message) -> bool:
    is_call_turn = style_of(message.envelope, NAME) == "calls"
    return is_call_turn and all(isinstance(part, ToolCall) for part in message.parts)


def write(conversation: Conversation, report: Report | None) -> Json:
    origin = records.origin_of(conversation, NAME)
    original = records.original_content(conversation, NAME)
    if original and origin and origin.has_tools_of(conversation):
        pair(conversation.messages, report)  # To count unanswered calls and orphans.
        return original
    paired = in_call_order(conversation.messages, NAME, named=False, report=report)
    turns: list[Json] = []
    media: Json = {}
    numbered = enumerate(paired.messages)
    for are_results, run in groupby(numbered, lambda entry: entry[1].role == "tool"):
        if are_results:
            turns += _write_results(
                [(i, r) for i, turn in run for r in results_of(turn, i, NAME)], media
            )
        else:
            for index, message in run:
                turns += _write_turn(message, index, media, report)
    sharegpt_media.refuse_forged_tags(paired.messages, media)
    record: Json = {"conversations": turns, **media}
    if tools := write_tools(conversation, _TOOLS, report):
        record["tools"] = to_json(tools, "tools")
    return record


def _write_tool(tool: Tool) -> Json:
    definition = chat_definition(tool)
    return definition.get("function") or definition


_TOOLS = Spelling(NAME, lambda tool, _: _write_tool(tool), lambda _: True)


def _write_turn(message: Message, index: int, media: Json, report: Report | None) -> list[Json]:
    is_reply = message.role == "assistant"
    content = [p for p in message.parts if not (is_reply and isinstance(p, (Reasoning, ToolCall)))]
    text = sharegpt_media.tagged_text(content, index, media)
    turn: Json = {"from": _SPEAKERS[message.role], "value": text}
    turns = [turn]
    if is_reply:
        turns = _write_reply(message, text, index, report)
    elif message.role == "user" and values.is_wrapped(text):
        turn[_LITERAL] = True
    for turn in turns:
        if message.name is not None:
            turn["name"] = message.name
        if message.weight is not None:
            turn["weight"] = message.weight
    restored(turns[0], message.envelope, NAME)
    return turns


def _write_reply(message: Message, text: str, index: int, report: Report | None) -> list[Json]:
    """One turn, since LLaMA-Factory wants speakers to alternate, unless it would be misread."""
    reasoning = message.reasoning
    thought = values.THOUGHT.format(reasoning) if reasoning else ""
    calls = _write_calls(message.tool_calls, index, report)
    if values.is_plain(reasoning, text, has_calls=bool(calls)):
        if not calls:
            return [{"from": "gpt", "value": thought + text}]
        tagged = f"{text}{values.CALL_OPENER}{calls}{values.CALL_CLOSER}" if text else calls
        return [{"from": "function_call", "value": thought + tagged}]
    tally(report, "turns marked literal, as their text holds tags")
    turn: Json = {"from": "gpt", "value": text, _LITERAL: True}
    if reasoning:
        turn["reasoning_content"] = reasoning
    return [turn, {"from": "function_call", "value": calls}] if calls else [turn]


def _write_calls(calls: list[ToolCall], index: int, report: Report | None) -> str:
    texts = []
    for call in calls:
        is_malformed = call.form == "malformed"
        arguments = call.raw if is_malformed else arguments_object(call, index, NAME, report)
        texts.append(json_text({"name": call.name, "arguments": arguments}, call, index))
    text = f"[{', '.join(texts)}]" if len(texts) > 1 else "".join(texts)
    # LLaMA-Factory looks for its tags before it reads the JSON.
    return text.replace("<", "\\u003c") if "think>" in text or "tool_call>" in text else text


def _write_results(results: list[tuple[int, ToolResult]], media: Json) -> list[Json]:
    texts = [sharegpt_media.tagged_text(result.parts, index, media) for index, result in results]
    value = values.RESULT_SEPARATOR.join(texts)
    if values.split_results(value) == texts:
        return [{"from": "observation", "value": value}]
    return [{"from": "observation", "value": text, _LITERAL: True} for text in texts]
