"""Codex's rollout files: Responses items, between events that its interface showed."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from formats.conversation import Conversation, Hosted, Message, Part, Reasoning, Role, Text
from formats.report import Report
from formats.shapes import blocks, openai_responses
from formats.shapes.fields import Json, each, label_at, object_at, text_at
from formats.shapes.logs.tree import Node, Tree, ancestry

NAME = "codex"

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
# Events that repeat an item: the item's role and kind of part, and the key of the event's text.
_ECHOES: dict[str, tuple[Role, type[Text | Reasoning], str]] = {
    "user_message": ("user", Text, "message"),
    "agent_message": ("assistant", Text, "message"),
    "agent_reasoning": ("assistant", Reasoning, "text"),
    "agent_reasoning_raw_content": ("assistant", Reasoning, "text"),
}


def is_line(line: Json) -> bool:
    return (line.get("type") in _LINE_TYPES and "payload" in line) or _is_early_frame(line)


def read(lines: Sequence[Any], report: Report | None) -> list[Conversation]:
    tree = Tree(NAME, report)
    items = each(lines, "lines", _read_item)
    recorded = {
        (item.role, type(part))
        for item in items
        for part in (item.parts if item else ())
        if item and isinstance(part, (Text, Reasoning)) and part.text
    }
    pending = iter(items)
    latest: Node | None = None

    def read_line(line: Json) -> None:
        nonlocal latest
        message = next(pending)
        match _framed(line):
            case "session_meta", payload if tree.session_id is None:
                tree.session_id = label_at(payload, "id") or ""
                message = _read_instructions(payload)
            case "compacted", {"message": str(summary)} if summary:
                message = Message("user", (Text(summary),))
            case "event_msg", {"type": "thread_rolled_back", "num_turns": int(turns)}:
                latest = _rolled_back(latest, turns)
            case "event_msg", {"type": str(kind)} as event if kind in _ECHOES:
                role, part, key = _ECHOES[kind]
                if (role, part) not in recorded:
                    message = Message(role, (part(text_at(event, key)),))
        if message is None:
            tree.skip(_framed(line)[0])
        else:
            latest = tree.add(latest, [message])

    each(lines, "lines", read_line)
    return [
        replace(conversation, messages=tuple(openai_responses.into_turns(conversation.messages)))
        for conversation in tree.conversations()
    ]


def _is_early_frame(line: Json) -> bool:
    """Early versions wrote bare items, between a header and notes of state."""
    return "record_type" in line or line.keys() - {"git"} == {"id", "timestamp", "instructions"}


def _framed(line: Json) -> tuple[Any, Json]:
    if "payload" in line:
        return line.get("type"), object_at(line, "payload")
    if _is_early_frame(line):
        return line.get("record_type", "session_meta"), line
    return "response_item", line


def _read_instructions(meta: Json) -> Message | None:
    match meta:
        case {"base_instructions": {"text": str(text)}} | {"instructions": str(text)} if text:
            return Message("system", (Text(text),))
    return None


def _read_item(line: Json) -> Message | None:
    kind, item = _framed(line)
    if kind != "response_item":
        return None
    match item:
        case {"type": "ghost_snapshot"}:
            return None
        case {"type": "local_shell_call", "action": action}:
            call_id = item.get("call_id") or item.get("id")
            item = {"type": "function_call", "call_id": call_id, "name": "local_shell"}
            item["arguments"] = action
        case {"type": "function_call_output", "output": {"content": output}}:
            item = {**item, "output": output}
    message = openai_responses.read_item(item)
    return replace(message, parts=tuple(map(_as_logged, message.parts)))


def _as_logged(part: Part) -> Part:
    """Codex strips the ids of provider-run items, and without one the API's types reject them."""
    if isinstance(part, Hosted) and not part.envelope.source.get("id"):
        return blocks.read_hosted(NAME, part.envelope.source)
    return part


def _rolled_back(latest: Node | None, turns: int) -> Node | None:
    """The node before the last `turns` messages of the user."""
    for node in ancestry(latest):
        if turns > 0 and node.messages[0].role == "user":
            turns -= 1
            latest = node.parent
        if turns <= 0:
            break
    return latest
