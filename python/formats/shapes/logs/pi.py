"""Pi's session files: a list of entries in version 1, and a tree of them since."""

from collections.abc import Sequence
from typing import Any

from formats.conversation import (
    Conversation,
    Envelope,
    Message,
    Part,
    Reasoning,
    Role,
    Text,
    ToolResult,
)
from formats.report import Report
from formats.shapes import anthropic, blocks
from formats.shapes.calls import read_call
from formats.shapes.fields import Json, choice_at, each, label_at, leftover, object_at, text_at
from formats.shapes.logs.tree import Node, Tree

NAME = "pi"

_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "developer": "developer",
    # Pi sends what its extensions add as the user's.
    "custom": "user",
    "hookMessage": "user",
}


def is_line(line: Json) -> bool:
    match line:
        case {"type": "session", "id": _} | {"type": "message", "message": dict()}:
            return True
        case {"type": "model_change" | "thinking_level_change"}:
            return True
    return "parentId" in line and "type" in line and "role" not in line


def read(lines: Sequence[Any], report: Report | None) -> list[Conversation]:
    tree = Tree(NAME, report)
    latest: Node | None = None

    def read_line(line: Json) -> None:
        nonlocal latest
        if line.get("type") == "session":
            tree.session_id, latest = label_at(line, "id"), None
            return
        is_root = "parentId" in line and line["parentId"] is None
        latest = None if is_root else tree.find(line.get("parentId"), latest)
        if message := _read_entry(line):
            latest = tree.add(latest, [message])
        else:
            tree.skip(line.get("type"))
        tree.name(line.get("id"), latest)

    each(lines, "lines", read_line)
    return tree.conversations()


def _read_entry(line: Json) -> Message | None:
    match line.get("type"):
        case "message":
            return _read_message(object_at(line, "message"))
        case "custom_message":
            return _read_message({**line, "role": "custom"})
        case "compaction" | "branch_summary":
            return _read_message({**line, "role": "compactionSummary"})
    return None


def _read_message(message: Json) -> Message:
    content = message.get("content")
    match message.get("role"):
        case "toolResult":
            output = blocks.read_output(content, "content", _read_content)
            call_id, name = label_at(message, "toolCallId"), label_at(message, "toolName")
            failed = bool(message.get("isError"))
            return Message("tool", (ToolResult(output, call_id, name, failed),))
        case "compactionSummary" | "branchSummary":
            return Message("user", (Text(text_at(message, "summary")),))
        case "bashExecution":  # The user's own `!command`, and what it printed.
            text = f"!{text_at(message, 'command')}\n{message.get('output') or ''}"
            return Message("user", (Text(text),))
    role = choice_at(message, "role", _ROLES)
    if isinstance(content, str):
        return Message(role, (Text(content),))
    is_anthropic = message.get("api") == "anthropic-messages"
    read_block = _read_anthropic_block if is_anthropic else _read_block
    return Message(role, tuple(each(content, "content", read_block)))


def _read_anthropic_block(block: Json) -> Part:
    """Anthropic's signatures are kept where its own shape finds them."""
    match block:
        case {"type": "thinking", "thinkingSignature": str(data), "redacted": True}:
            return anthropic.read_block({"type": "redacted_thinking", "data": data})
        case {"type": "thinking", "thinkingSignature": str(signature), "thinking": text}:
            signed = {"type": "thinking", "thinking": text, "signature": signature}
            return anthropic.read_block(signed)
    return _read_block(block)


def _read_block(block: Json) -> Part:
    match block.get("type"):
        case "thinking":
            envelope = Envelope(NAME, leftover(block, ("type", "thinking")))
            return Reasoning(text_at(block, "thinking"), envelope)
        case "toolCall":
            envelope = Envelope(NAME, leftover(block, ("type", "id", "name", "arguments")))
            name, call_id = text_at(block, "name"), label_at(block, "id")
            return read_call(name, block.get("arguments"), call_id, envelope)
    return _read_content(block)


def _read_content(block: Json) -> blocks.Content:
    match block.get("type"):
        case "text":
            return blocks.read_text(NAME, block)
        case "image":
            url = blocks.data_url(block.get("mimeType"), block.get("data"))
            return blocks.read_media(NAME, block, "image", url)
    return blocks.read_hosted(NAME, block)
