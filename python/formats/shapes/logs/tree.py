"""A session as a tree of turns. Each path from a root to a leaf is a conversation."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from msgspec import Struct, field

from formats.conversation import Conversation, Envelope, Message
from formats.report import Report, tally


class Node(Struct, eq=False):
    """Turns that no branch can part, such as a reply and its results."""

    parent: "Node | None"
    is_subagent: bool = False
    messages: list[Message] = field(default_factory=list)


class Tree:
    def __init__(self, shape: str, report: Report | None) -> None:
        self.session_id: str | None = None
        self._shape = shape
        self._report = report
        self._nodes: list[Node] = []
        self._by_line: dict[Hashable, Node | None] = {}

    def add(
        self, parent: Node | None, messages: Iterable[Message], is_subagent: bool = False
    ) -> Node:
        self._nodes.append(Node(parent, is_subagent, list(messages)))
        return self._nodes[-1]

    def name(self, line_id: object, node: Node | None) -> None:
        """Lets later lines give `line_id` for `node` as their parent."""
        if isinstance(line_id, str):
            self._by_line[line_id] = node

    def find(self, line_id: object, default: Node | None) -> Node | None:
        return self._by_line.get(line_id, default) if isinstance(line_id, str) else default

    def skip(self, kind: object) -> None:
        tally(self._report, f"`{kind}` log lines left out")

    def conversations(self) -> list[Conversation]:
        """The latest branch of the session, its other branches, and then its subagents."""
        tally(self._report, "logs read without their timestamps, usage and line ids")
        parents = {node.parent for node in self._nodes}
        leaves = [node for node in self._nodes if node not in parents]
        branches = [leaf for leaf in reversed(leaves) if not leaf.is_subagent]
        subagents = [leaf for leaf in leaves if leaf.is_subagent]
        counts: Counter[str] = Counter()
        conversations: list[Conversation] = []
        for leaf in branches + subagents:
            kind = "subagent" if leaf.is_subagent else "branch" if conversations else "main"
            counts[kind] += 1
            metadata = {"session_id": self.session_id} if self.session_id else {}
            metadata["thread"] = kind if kind == "main" else f"{kind} {counts[kind]}"
            path = reversed(list(ancestry(leaf)))
            messages = tuple(message for node in path for message in node.messages)
            conversations.append(
                Conversation(messages, (), (), metadata, Envelope(self._shape, {}))
            )
        return conversations


def ancestry(node: Node | None) -> Iterator[Node]:
    while node is not None:
        yield node
        node = node.parent
