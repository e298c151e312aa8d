"""Claude Code's session files, and its `stream-json` output."""

from collections.abc import Sequence
from typing import Any

from formats.conversation import Conversation, Message, ToolCall
from formats.report import Report
from formats.shapes import anthropic
from formats.shapes.fields import Json, each, label_at, object_at
from formats.shapes.logs.tree import Node, Tree

NAME = "claude-code"

_OWN_KEYS = ("sessionId", "parentUuid", "leafUuid", "snapshot", "parent_tool_use_id")


def is_line(line: Json) -> bool:
    match line:
        case {"type": "user" | "assistant", "message": dict()}:
            return True
        case {"type": "system" | "result", "subtype": _} | {"type": "summary", "summary": _}:
            return True
    return isinstance(line.get("type"), str) and any(key in line for key in _OWN_KEYS)


def read(lines: Sequence[Any], report: Report | None) -> list[Conversation]:
    # Some exports blank every link, and then only the order of the lines is left.
    is_linked = any(isinstance(line, dict) and line.get("parentUuid") for line in lines)
    session = _Session(Tree(NAME, report), is_linked)
    each(lines, "lines", session.read_line)
    return session.tree.conversations()


class _Session:
    def __init__(self, tree: Tree, is_linked: bool) -> None:
        self.tree = tree
        self._is_linked = is_linked
        self._latest: dict[tuple[bool, str | None], Node | None] = {}
        self._reply_ids: dict[Node, str] = {}
        self._seen: dict[str | None, list[Message]] = {}

    def read_line(self, line: Json) -> None:
        self.tree.session_id = (
            label_at(line, "sessionId") or label_at(line, "session_id") or self.tree.session_id
        )
        messages = _read_messages(line)
        uuid = label_at(line, "uuid")
        if messages and uuid and self._seen.get(uuid) == messages:
            self.tree.skip("repeated")
            return
        self._seen[uuid] = messages
        spawner = label_at(line, "parent_tool_use_id")
        is_subagent = bool(line.get("isSidechain") or spawner)
        thread = (is_subagent, spawner or (label_at(line, "agentId") if is_subagent else None))
        node = self._parent(line, self._latest.get(thread))
        if node is not None and node.is_subagent != is_subagent:
            node = None if is_subagent else self._latest.get(thread)
        if messages:
            node = self._place(line, messages, node, is_subagent)
        else:
            self.tree.skip(line.get("type"))
        self.tree.name(uuid, node)
        if messages or uuid:
            self._latest[thread] = node

    def _parent(self, line: Json, latest: Node | None) -> Node | None:
        link = line.get("parentUuid") or line.get("logicalParentUuid")
        is_root = link is None and "parentUuid" in line and line.get("type") == "user"
        if is_root and self._is_linked and not line.get("isCompactSummary"):
            return None
        return self.tree.find(link, latest)

    def _place(
        self, line: Json, messages: list[Message], parent: Node | None, is_subagent: bool
    ) -> Node:
        """Each block of a reply has a line, and each result hangs from its call's line.

        They all go into one node, so that parallel calls do not look like branches.
        """
        is_reply = messages[0].role == "assistant"
        reply_id = label_at(object_at(line, "message"), "id") if is_reply else None
        if parent is not None and reply_id and self._reply_ids.get(parent) == reply_id:
            parts = parent.messages[0].parts
            new = [p for p in messages[0].parts if not (isinstance(p, ToolCall) and p in parts)]
            parent.messages[0] = Message("assistant", (*parts, *new))
            parent.messages += messages[1:]
            return parent
        is_aside = line.get("isMeta") or line.get("type") == "attachment"
        if parent is not None and (
            messages[0].role == "tool" or (is_aside and len(parent.messages) > 1)
        ):
            parent.messages += messages
            return parent
        node = self.tree.add(parent, messages, is_subagent)
        if reply_id:
            self._reply_ids[node] = reply_id
        return node


def _read_messages(line: Json) -> list[Message]:
    match line:
        case {"type": "user" | "assistant" as role}:
            content = object_at(line, "message").get("content")
        case {"attachment": {"type": "queued_command", "prompt": content}}:
            role = "user"  # Typed while the model was at work.
        case _:
            return []
    return anthropic.read_message({"role": role, "content": content})
