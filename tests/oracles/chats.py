"""Conversations as an oracle takes them: developer as system, text joined, arguments as objects."""

import json
from functools import cache

from tests.shared import shared_path, shared_records

CHAT_FILES = (
    "openai_chat_pydanticai.jsonl",
    "openai_legacy_stock.jsonl",
    "openai_tools_retail.jsonl",
    "openai_tools_stock.jsonl",
)


@cache
def shared_chats(name):
    """The messages and tools of each record without media."""
    chats = []
    for record in shared_records(f"transcripts/{name}"):
        parts = [
            p for m in record["messages"] if type(m.get("content")) is list for p in m["content"]
        ]
        if all(part["type"] == "text" for part in parts):
            legacy = [{"type": "function", "function": f} for f in record.get("functions", ())]
            chats.append(
                (list(map(_normalised, record["messages"])), record.get("tools") or legacy)
            )
    return chats


@cache
def github_tools():
    listed = json.loads(shared_path("transcripts/mcp_github_tools.json").read_text("utf-8"))
    listed = listed["tools"] if isinstance(listed, dict) else listed
    return [tool(each["name"], each["description"], each["inputSchema"]) for each in listed]


def histories(messages):
    """The messages before each assistant turn, and all of them."""
    ends = [at for at, message in enumerate(messages) if at and message["role"] == "assistant"]
    return [messages[:end] for end in (*ends, len(messages))]


def with_ids(messages, spell):
    """The messages with each call's id made by `spell(number, name)`."""
    ids, out = {}, []
    for message in messages:
        message = dict(message)
        if "tool_calls" in message:
            for each in message["tool_calls"]:
                ids[each["id"]] = spell(len(ids), each["function"]["name"])
            message["tool_calls"] = [{**c, "id": ids[c["id"]]} for c in message["tool_calls"]]
        if "tool_call_id" in message:
            message["tool_call_id"] = ids[message["tool_call_id"]]
        out.append(message)
    return out


def _normalised(message):
    content = message.get("content") or ""
    out = {
        "role": "system" if message["role"] == "developer" else message["role"],
        "content": content if isinstance(content, str) else "".join(p["text"] for p in content),
    }
    out |= {key: message[key] for key in ("reasoning_content", "tool_call_id") if message.get(key)}
    calls = message.get("tool_calls") or []
    if "function_call" in message:
        calls = [{"id": "legacy", "function": message["function_call"]}]
    functions = [(c["id"], c["function"]["name"], c["function"]["arguments"]) for c in calls]
    if functions:
        out["tool_calls"] = [call(id, name, **json.loads(raw)) for id, name, raw in functions]
    return out


def tool(name, description, parameters):
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def call(id, name, /, **arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def system(text):
    return {"role": "system", "content": text}


def user(text):
    return {"role": "user", "content": text}


def assistant(text, *calls, reasoning=None):
    fields = {"reasoning_content": reasoning, "tool_calls": list(calls)}
    return {"role": "assistant", "content": text} | {k: v for k, v in fields.items() if v}


def result(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


_EDIT = {
    "type": "object",
    "properties": {"oldText": {"type": "string"}, "newText": {"type": "string"}},
    "required": ["oldText", "newText"],
}
TOOLS = [
    tool(
        "edit",
        "Edits a file.\nThe edits apply in order.",
        {
            "type": "object",
            "properties": {
                "path": {"type": "string", "description": "Where it is, as in “src/a.py”"},
                "edits": {"type": "array", "items": _EDIT, "minItems": 1},
                "Mode": {"type": "string", "enum": ["safe", "fast"], "default": "safe"},
                "dry_run": {"type": "boolean", "default": False},
                "limit": {"type": ["integer", "null"], "description": "At most this many"},
                "ratio": {"type": "number", "minimum": 0, "maximum": 1},
            },
            "required": ["path", "edits"],
            "additionalProperties": False,
        },
    ),
    tool("now", "The time", {"type": "object", "properties": {}}),
]
_CALL = call(
    "a",
    "edit",
    path="src/é.py",
    edits=[{"oldText": 'x < "y"\n', "newText": "天气"}],
    dry_run=True,
    limit=None,
    ratio=0.5,
    Mode="safe",
)

# Each kind of turn, after each kind that a template treats apart.
OWN_CHATS = {
    "plain": ([user("Hi"), assistant("Hello."), user("Bye")], []),
    "padded": (
        [system(" Be brief.\n"), user("\nHi "), assistant("\n Hello. \n"), user("Bye\n")],
        [],
    ),
    "reasoning": ([user("Hi"), assistant("Hello.", reasoning="\nGreet. \n"), user("Bye")], []),
    "reasoning left in the text": (
        [
            user("Time?"),
            assistant("<think>\nAsk.\n</think>\n\n", call("b", "now")),
            result("b", "1"),
        ],
        TOOLS,
    ),
    "one call": (
        [system("Be brief."), user("Fix it."), assistant("", _CALL), result("a", '{"ok":true}\n')],
        TOOLS,
    ),
    "a loop with reasoning": (
        [
            *(user("Fix it."), assistant("", _CALL, reasoning="Edit first."), result("a", "done")),
            *(assistant("", call("b", "now"), reasoning="Then the time."), result("b", "noon")),
            *(assistant("Fixed at noon.", reasoning="Report."), user("Thanks")),
        ],
        TOOLS,
    ),
    "text and parallel calls": (
        [
            *(user("Fix it."), assistant("On it.", _CALL, call("b", "now"))),
            *(result("a", "done"), result("b", "noon"), assistant("Fixed."), user("Thanks")),
        ],
        TOOLS,
    ),
    "a user after results": (
        [user("Time?"), assistant("", call("b", "now")), result("b", "noon"), user("Sure?")],
        TOOLS,
    ),
    "two users' turns": ([user("Hi"), user("Are you there?")], TOOLS),
    "two system turns": ([system("Be brief."), system("Be kind."), user("Hi")], TOOLS),
    "a later system turn": ([user("Hi"), assistant("Yes?"), system("Be kind."), user("Bye")], []),
}
