import pytest

import formats
from formats import shapes
from tests.shapes.content import validate
from tests.shapes.records import outline


def claude(uuid, parent, role, content, reply_id=None, **keys):
    message = {"role": role, "content": content, "id": reply_id}
    return {"type": role, "uuid": uuid, "parentUuid": parent, "message": message, **keys}


def use(id):
    return [{"type": "tool_use", "id": id, "name": id, "input": {}}]


def used(id):
    return [{"type": "tool_result", "tool_use_id": id, "content": id}]


def pi(id, parent, role, **fields):
    return {"type": "message", "id": id, "parentId": parent, "message": {"role": role, **fields}}


def item(type, **fields):
    return {"type": "response_item", "payload": {"type": type, **fields}}


def said(role, text):
    kind = "output_text" if role == "assistant" else "input_text"
    return item("message", role=role, content=[{"type": kind, "text": text}])


def event(type, **fields):
    return {"type": "event_msg", "payload": {"type": type, **fields}}


Q = claude("q", None, "user", "q")
SESSION = {"type": "session", "id": "s"}
CASES = {
    "parallel calls hang from their own lines, and are no branches": (
        "claude-code",
        [
            {"type": "file-history-snapshot", "snapshot": {}},
            Q,
            claude("1", "q", "assistant", use("f"), "m"),
            claude("2", "1", "assistant", use("g"), "m"),
            {"type": "progress", "uuid": "p", "parentUuid": "1"},
            claude("3", "1", "user", used("f")),
            claude("3b", "3", "user", "note", isMeta=True),
            claude("4", "2", "user", used("g")),
            claude("5", "4", "assistant", use("h"), "m"),
        ],
        [
            [
                ("user", "q"),
                ("assistant", {"f": {}}, {"g": {}}, {"h": {}}),
                ("tool", ["f"]),
                ("user", "note"),
                ("tool", ["g"]),
            ]
        ],
    ),
    "the latest branch comes first, and subagents last": (
        "claude-code",
        [
            Q,
            claude("s", None, "user", "task", isSidechain=True),
            claude("1", "q", "assistant", "old"),
            claude("2", "q", "assistant", "new"),
        ],
        [
            [("user", "q"), ("assistant", "new")],
            [("user", "q"), ("assistant", "old")],
            [("user", "task")],
        ],
    ),
    "a session goes on over compaction, lost lines and repeated ones": (
        "claude-code",
        [
            Q,
            Q,
            {"type": "system", "uuid": "c", "parentUuid": None, "logicalParentUuid": "q"},
            claude("1", "c", "user", "summary"),
            claude("2", "lost", "assistant", "a"),
            {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "more"}},
        ],
        [[("user", "q"), ("user", "summary"), ("assistant", "a"), ("user", "more")]],
    ),
    "branches with their summaries": (
        "pi",
        [
            SESSION,
            pi("1", None, "user", content="q"),
            pi("2", "1", "bashExecution", command="ls", output="a"),
            {"type": "label", "id": "3", "parentId": "1"},
            {"type": "branch_summary", "id": "4", "parentId": "3", "summary": "s"},
        ],
        [[("user", "q"), ("user", "s")], [("user", "q"), ("user", "!ls\na")]],
    ),
    "events that repeat an item count once": (
        "codex",
        [
            {"type": "session_meta", "payload": {"id": "s", "base_instructions": {"text": "s"}}},
            said("user", "q"),
            event("user_message", message="q"),
            event("agent_reasoning", text="r"),
            item("reasoning", summary=[{"type": "summary_text", "text": "r"}], content=None),
            item("local_shell_call", call_id="c", action={"command": ["ls"]}),
            item("function_call_output", call_id="c", output={"content": "ok", "success": True}),
            item("ghost_snapshot"),
        ],
        [
            [
                ("system", "s"),
                ("user", "q"),
                ("assistant", "reasoning: r", {"local_shell": {"command": ["ls"]}}),
                ("tool", ["ok"]),
            ]
        ],
    ),
    "a rollback leaves a branch": (
        "codex",
        [
            said("user", "q"),
            said("assistant", "a"),
            said("user", "old"),
            event("thread_rolled_back", num_turns=1),
            said("user", "new"),
        ],
        [[("user", "q"), ("assistant", "a"), ("user", last)] for last in ("new", "old")],
    ),
    "early versions wrote bare items": (
        "codex",
        [
            {"id": "s", "timestamp": "t", "instructions": None},
            {"record_type": "state"},
            said("user", "q")["payload"],
        ],
        [[("user", "q")]],
    ),
}


@pytest.mark.parametrize(("shape", "lines", "expected"), CASES.values(), ids=CASES)
def test_a_log_is_read_as_its_conversations(shape, lines, expected):
    assert shapes.is_log_line(lines[0])
    assert shapes.detect(lines) == shape
    conversations = shapes.load_all(lines)
    assert list(map(outline, conversations)) == expected
    for target in ("openai-responses", "anthropic"):
        validate(formats.dump(conversations[0], target), target)


@pytest.mark.parametrize(("api", "signature"), [("anthropic-messages", "sig"), ("google", "")])
def test_a_signature_in_a_pi_log_goes_only_to_its_provider(api, signature):
    thinking = {"type": "thinking", "thinking": "r", "thinkingSignature": "sig"}
    conversation = formats.load([SESSION, pi("1", None, "assistant", api=api, content=[thinking])])
    [message] = formats.dump(conversation, "anthropic")["messages"]
    assert message["content"][0]["signature"] == signature
