"""Tells a record's shape by the keys and block types that only one shape has."""

from collections.abc import Sequence
from typing import Any

from formats.shapes import anthropic, bfcl, langchain, openai_chat, openai_responses, sharegpt
from formats.shapes.catalog import SHAPES
from formats.shapes.fields import Json, plain

_PLAIN_ROLES = ("user", "assistant", "system", "developer")
_CHAT_ROLES = ("tool", "function", "ipython", "model")
_CHAT_KEYS = frozenset({"tool_calls", "function_call", "reasoning_content", "reasoning"})
_MESSAGE_KEYS = _CHAT_KEYS | {"content", "value", "parts"}
_RESPONSES_ENDINGS = ("_call", "_call_output", "_search_output", "reasoning", "item_reference")
_ANTHROPIC_KEYS = ("system", "anthropic_version", "stop_sequences", "mcp_servers", "output_config")
_BLOCK_SHAPES = {
    **dict.fromkeys(("image_url", "file"), openai_chat.NAME),
    **dict.fromkeys(
        ("input_text", "output_text", "input_image", "input_file"), openai_responses.NAME
    ),
    **dict.fromkeys(
        ("tool_use", "tool_result", "server_tool_use", "mcp_tool_use", "redacted_thinking"),
        anthropic.NAME,
    ),
}
_LOGS = {name: shape.log for name, shape in SHAPES.items() if shape.log}


def is_message(record: Any) -> bool:
    """Whether this is one message or item of a conversation, and not a record that holds some."""
    item = plain(record)
    if not isinstance(item, dict) or "messages" in item or "conversations" in item:
        return False
    if isinstance(item.get("role"), str):
        is_response = item.get("type") == "message" and "model" in item
        return not is_response and not _MESSAGE_KEYS.isdisjoint(item)
    match item:
        case {"from": str(), "value": _} | {"lc": _, "kwargs": dict()}:
            return True
        case {"type": str(kind)} if kind.endswith(_RESPONSES_ENDINGS):
            return not item.keys().isdisjoint(("call_id", "summary", "status")) or len(item) == 2
    return langchain.type_of(item) is not None and ("content" in item or "data" in item)


def is_log_line(record: Any) -> bool:
    """Whether this is a line of an agent's log, so that its whole file is one record."""
    return log_shape(record) is not None


def log_shape(line: Any) -> str | None:
    if not isinstance(line, dict) or "messages" in line or "conversations" in line:
        return None
    return next((name for name, log in _LOGS.items() if log.is_line(line)), None)


def shape_of(items: Sequence[Any], rest: Json, key: str) -> str:
    """The shape of the messages found under `key`. Plain text turns alone are `openai-chat`."""
    if key == "question":
        return bfcl.NAME
    for item in () if isinstance(items, str) else items:
        is_pair = type(item) is dict and len(item) == 2
        if is_pair and type(item.get("content")) is str and item.get("role") in _PLAIN_ROLES:
            continue
        if shape := _shape_of_message(plain(item)):
            return shape
    # The messages suit several shapes, so what stands around them decides.
    match rest:
        case {"functions": [_, *_]} | {"tools": [{"function": _}, *_]} if type(items) is not str:
            return openai_chat.NAME
    if key == "input":
        return openai_responses.NAME
    return anthropic.NAME if _is_anthropic_request(items, rest) else openai_chat.NAME


def _shape_of_message(item: Any) -> str | None:
    if not isinstance(item, dict):
        return langchain.NAME if isinstance(item, (list, tuple)) else None
    role = item.get("role")
    if role is None and item.get("from") is not None:
        return sharegpt.NAME
    if (kind := item.get("type")) is not None and (role is None or kind == "chat"):
        is_item = isinstance(kind, str) and kind.endswith(_RESPONSES_ENDINGS)
        return langchain.NAME if not is_item and langchain.type_of(item) else openai_responses.NAME
    if role not in _PLAIN_ROLES and role not in _CHAT_ROLES:
        return sharegpt.NAME if isinstance(role, str) and role in sharegpt.ROLES else None
    if not _CHAT_KEYS.isdisjoint(item):
        return openai_chat.NAME
    content = item.get("content")
    if content is None and "value" in item:
        return sharegpt.NAME
    for block in content if isinstance(content, list) else ():
        if shape := _shape_of_block(block if type(block) is dict else plain(block)):
            return shape
    return openai_chat.NAME if role in _CHAT_ROLES else None


def _shape_of_block(block: Any) -> str | None:
    if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
        return None
    if "value" in block:
        return sharegpt.NAME
    if "source" in block or "tool_use_id" in block or type(block.get("thinking")) is str:
        return anthropic.NAME
    return _BLOCK_SHAPES.get(kind)


def _is_anthropic_request(items: Sequence[Any], rest: Json) -> bool:
    messages = [item for item in map(plain, items) if isinstance(item, dict)]
    if not messages or messages[0].get("role") not in ("user", "assistant"):
        return False
    if any(message.get("role") == "developer" or message.get("name") for message in messages):
        return False
    match rest:
        case {"thinking": {"type": _}} | {"tool_choice": {"type": "auto" | "any" | "tool"}}:
            return True
        case {"model": str(model)} if "claude" in model:
            return True
        case {"tools": list(tools)} if any(map(_is_anthropic_tool, tools)):
            return True
    return any(map(rest.get, _ANTHROPIC_KEYS)) or any(
        isinstance(block, dict) and ("cache_control" in block or "citations" in block)
        for message in messages
        if isinstance(content := message.get("content"), list)
        for block in content
    )


def _is_anthropic_tool(tool: Any) -> bool:
    """The provider's own tools have a dated type, such as `web_search_20250305`."""
    return isinstance(tool, dict) and (
        "input_schema" in tool or str(tool.get("type"))[-8:].isdigit()
    )
