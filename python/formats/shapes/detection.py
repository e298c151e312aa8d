"""Tells a record's shape by the keys and block types that only one shape has."""

from collections.abc import Sequence
from typing import Any

from formats.shapes import anthropic, bfcl, langchain, openai_chat, openai_responses, sharegpt
from formats.shapes.catalog import SHAPES
from formats.shapes.fields import Json, plain

_SHARED_ROLES = ("user", "assistant", "system")
_CHAT_ROLES = ("tool", "function", "developer", "ipython", "model")
_CHAT_KEYS = ("tool_calls", "function_call", "reasoning_content", "reasoning")
_RESPONSES_ENDINGS = ("_call", "_call_output", "_search_output", "reasoning", "item_reference")
_ANTHROPIC_BLOCK_KEYS = ("source", "signature", "tool_use_id")
_ANTHROPIC_KEYS = ("anthropic_version", "stop_sequences", "mcp_servers", "output_config", "betas")
_BLOCK_SHAPES = {
    **dict.fromkeys(("image_url", "file", "refusal"), openai_chat.NAME),
    **dict.fromkeys(
        ("input_text", "output_text", "input_image", "input_file"), openai_responses.NAME
    ),
    **dict.fromkeys(
        ("tool_use", "tool_result", "server_tool_use", "mcp_tool_use", "redacted_thinking"),
        anthropic.NAME,
    ),
}


def is_message(record: Any) -> bool:
    """Whether this is one message or item of a conversation, and not a record that holds some."""
    item = plain(record)
    if not isinstance(item, dict) or "messages" in item or "conversations" in item:
        return False
    match item:
        case {"role": str()}:
            return not item.keys().isdisjoint(("content", "value", "parts", *_CHAT_KEYS))
        case {"from": str(), "value": _} | {"lc": _, "kwargs": dict()}:
            return True
        case {"type": str(kind)} if kind.endswith(_RESPONSES_ENDINGS):
            return not item.keys().isdisjoint(("call_id", "summary", "status")) or len(item) == 2
    return langchain.type_of(item) is not None and ("content" in item or "data" in item)


def is_log_line(record: Any) -> bool:
    """Whether this is a line of an agent's log, so that its whole file is one record."""
    return log_shape(record) is not None


def log_shape(line: Any) -> str | None:
    if isinstance(line, dict) and "messages" not in line and "conversations" not in line:
        for name, shape in SHAPES.items():
            if shape.log and shape.log.is_line(line):
                return name
    return None


def shape_of(items: Sequence[Any], rest: Json, key: str) -> str:
    """The shape of the messages found under `key`. Plain text turns alone are `openai-chat`."""
    if key == "question":
        return bfcl.NAME
    if isinstance(items, str):
        return openai_responses.NAME
    weak = None
    for item in items:
        is_pair = type(item) is dict and len(item) == 2
        if is_pair and type(item.get("content")) is str and item.get("role") in _SHARED_ROLES:
            continue
        shape = _shape_of_message(plain(item))
        if shape == openai_chat.NAME:
            weak = shape
            # Responses has no such keys or role, but it does have developers.
            if key != "input" and plain(item).get("role") != "developer":
                break
        elif shape is not None:
            return shape
    if key == "input" and not _has_chat_tools(rest) and not any(map(_is_chat_turn, items)):
        return openai_responses.NAME
    return weak or _shape_of_request(items, rest)


def _shape_of_message(item: Any) -> str | None:
    if isinstance(item, (list, tuple)):
        return langchain.NAME
    if not isinstance(item, dict):
        return None
    role, kind = item.get("role"), item.get("type")
    if role is None and item.get("from") is not None:
        return sharegpt.NAME
    if role in ("human", "ai") and "value" not in item:
        return langchain.NAME if role == "ai" else None
    if kind is not None and (role is None or kind == "chat"):
        return langchain.NAME if langchain.type_of(item) else openai_responses.NAME
    if role not in _SHARED_ROLES and role not in _CHAT_ROLES:
        return sharegpt.NAME if isinstance(role, str) and role in sharegpt.ROLES else None
    if "value" in item and "content" not in item:
        return sharegpt.NAME
    if _is_chat_turn(item) and item.get("role") != "tool":
        return openai_chat.NAME
    content = item.get("content")
    for block in content if isinstance(content, list) else ():
        if shape := _shape_of_block(plain(block)):
            return shape
    return openai_chat.NAME if role in _CHAT_ROLES else None


def _is_chat_turn(item: Any) -> bool:
    return isinstance(item, dict) and (item.get("role") == "tool" or any(map(item.get, _CHAT_KEYS)))


def _shape_of_block(block: Any) -> str | None:
    if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
        return None
    if "value" in block:
        return sharegpt.NAME
    if any(key in block for key in _ANTHROPIC_BLOCK_KEYS) or isinstance(block.get("thinking"), str):
        return anthropic.NAME
    return _BLOCK_SHAPES.get(kind)


def _has_chat_tools(rest: Json) -> bool:
    match rest:
        case {"functions": [_, *_]} | {"tools": [{"function": _}, *_]}:
            return True
    return False


def _shape_of_request(items: Sequence[Any], rest: Json) -> str:
    """Where the messages suit several shapes, what stands around them decides."""
    if any(isinstance(item, dict) and item.get("role") == "human" for item in items):
        return sharegpt.NAME
    if not _has_chat_tools(rest) and _is_anthropic_request(items, rest):
        return anthropic.NAME
    return openai_chat.NAME


def _is_anthropic_request(items: Sequence[Any], rest: Json) -> bool:
    tools = rest.get("tools")
    for tool in tools if isinstance(tools, list) else ():
        # Its own tools have a dated type, such as `web_search_20250305`.
        if isinstance(tool, dict) and (
            "input_schema" in tool or str(tool.get("type"))[-8:].isdigit()
        ):
            return True
    match items:
        case [{"role": "system"}, *_]:
            return False
    match rest:
        case {"thinking": {"type": _}} | {"tool_choice": {"type": "auto" | "any" | "tool"}}:
            return True
        case {"model": str(model)} if "claude" in model:
            return True
    if rest.get("system") or any(key in rest for key in _ANTHROPIC_KEYS):
        return True
    return any(map(_has_anthropic_text, items))


def _has_anthropic_text(item: Any) -> bool:
    content = plain(item).get("content") if isinstance(plain(item), dict) else None
    return isinstance(content, list) and any(
        isinstance(block, dict) and ("cache_control" in block or "citations" in block)
        for block in content
    )
