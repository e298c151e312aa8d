"""Seeded conversations whose every text mixes Unicode with scraps of a format's own syntax."""

import json
import random
import re
from functools import cache

import formats
from formats import Conversation, Message, Reasoning, Text, ToolCall, ToolResult
from formats.tools import as_toolset
from tests.oracles.chats import tool

_ODD = (
    *("\n", "\n\n", " ", "\t", "\r\n", "\r", "\x00", "\x1c", "\x85", "\xa0", "\u2028", "\ufeff"),
    *('"', "'", "\\", "\\n", "\\u003c", "&amp;", "&", "<", ">", "</", "`", "```", "~~~", "{", "}"),
    *("[", "]", "(", ")", ",", ":", "=", ";", "//", "{system}", "{name}", "{content}"),
    *(
        "5",
        "00420",
        "1.0",
        "-0",
        "1e999",
        '{"a":1,"a":2}',
        "null",
        "true",
        "None",
        "True",
        "[]",
        "{}",
        '{"a": 1}',
        '"x"',
    ),
    *("word", "two words", "é", "天气", "🙂", "e\u0301", "שלום"),
)
_SCALARS = (0, -1, 2**70, 0.5, 1.0, 1e-7, 1e22, True, False, None)
_PROPERTIES = {
    "text": {"type": "string"},
    "count": {"type": "number"},
    "items": {"type": "array"},
    "options": {"type": "object"},
    "anything": {},
}
TOOLS = [
    tool(name, "Runs.", {"type": "object", "properties": _PROPERTIES}) for name in ("run", "a.b-c")
]


def sample(holds_reasoning, text="x"):
    """One turn of each kind."""
    calls = (ToolCall("run", {"text": text, "count": 1}, "a"), ToolCall("a.b-c", {}, "b"))
    thought = (Reasoning(text),) * holds_reasoning
    messages = (
        *(Message(role, (Text(text),)) for role in ("system", "user")),
        Message("assistant", (*thought, Text(text), *calls)),
        *(Message("tool", (ToolResult((Text(text),), call.id),)) for call in calls),
        Message("assistant", (*thought, Text(text))),
    )
    return Conversation(messages, formats.Toolset(TOOLS))


@cache
def scraps(name):
    """A format's tags and markers, and longer stretches of what it writes."""
    codec = formats.get(name)
    format = codec.format
    text = codec.render(sample(format.holds_reasoning))
    words = [word for word in re.split(r"(<[^<>]*>|\[/?[A-Z_]+\]|\n)", text) if word]
    runs = ["".join(words[at : at + size]) for size in (1, 2, 3, 6) for at in range(len(words))]
    return sorted({*format.turn_markers, *format.markers, *(run for run in runs if len(run) < 200)})


class Generator:
    """`risk` is the share of texts that are not a plain word."""

    def __init__(self, seed, names, risk=0.15):
        self._random = random.Random(f"{seed} {names}")
        self._scraps = [scrap for name in names for scrap in scraps(name)] or _ODD
        self._thinks = all(formats.get(name).format.holds_reasoning for name in names)
        self._risk = risk
        self._calls = 0

    def text(self):
        if self._random.random() > self._risk:
            return "plain"
        return "".join(self._scrap() for _ in range(self._random.randint(1, 4)))

    def value(self, depth=0):
        pick, some = self._random.random(), range(self._random.randrange(3))
        if pick < 0.5 or depth > 2:
            return self.text()
        if pick < 0.7:
            return self._random.choice(_SCALARS)
        if pick < 0.85:
            return [self.value(depth + 1) for _ in some]
        return {self.text(): self.value(depth + 1) for _ in some}

    def call(self):
        """Mostly one that fits its schema."""
        arguments = {
            "text": self.text(),
            "count": self._random.choice(_SCALARS[:7]),
            "items": [self.value(1)],
            "options": {self.text(): self.value(1)},
            self._rarely("anything"): self.value(),
        }
        keys = self._random.sample(list(arguments), self._random.randrange(4))
        name = self._rarely(self._random.choice(("run", "a.b-c")))
        self._calls += 1
        return ToolCall(name, {key: arguments[key] for key in keys}, f"call_{self._calls}")

    def conversation(self):
        """Turns in the usual order, with every call answered."""
        messages = [self._turn("system")] * self._random.randrange(2)
        for _ in range(self._random.randint(1, 2)):
            messages.append(self._turn("user"))
            for _ in range(self._random.randrange(3)):
                messages += self._exchange(self._reply(self._random.randint(1, 2)))
            messages.append(Message("assistant", (*self._reply(0), Text(self.text()))))
        return Conversation(tuple(messages), formats.Toolset(TOOLS * self._random.randrange(2)))

    def disorderly(self):
        """Turns and parts in any order, with empty turns and unanswered calls."""
        messages = []
        for _ in range(self._random.randint(1, 5)):
            role = self._random.choice(("system", "user", "user", "assistant", "assistant", "tool"))
            if role == "assistant":
                parts = self._reply(self._random.randrange(3))
                self._random.shuffle(parts)
                messages += self._exchange(parts)[: self._random.choice((1, 9, 9))]
            elif role == "tool":
                messages.append(Message("tool", (ToolResult((Text(self.text()),)),)))
            else:
                messages.append(
                    self._turn(role) if self._random.randrange(6) else Message(role, ())
                )
        return Conversation(tuple(messages), formats.Toolset(TOOLS * self._random.randrange(2)))

    def tools(self):
        def schema(depth):
            kinds = ("string", "string", "integer", "boolean", "array", "object")
            node = {"type": (kind := self._random.choice(kinds[: 6 if depth < 3 else 4]))}
            if kind == "array":
                node["items"] = schema(depth + 1)
            elif kind == "object":
                node |= members(depth + 1)
            elif kind == "string" and self._random.randrange(2):
                keyword = self._random.choice(("enum", "default", "title", "examples"))
                is_list = keyword in ("enum", "examples")
                node[keyword] = [self.text(), "other"] if is_list else self.text()
            return node | {"description": self.text()} if self._random.randrange(2) else node

        def members(depth):
            keys = [self._rarely(key) for key in "abc"[: self._random.randint(1, 3)]]
            properties = {key: schema(depth) for key in keys}
            return {"type": "object", "properties": properties, "required": keys[:1]}

        names = dict.fromkeys(self._rarely(name) for name in ("first", "second"))
        return [tool(name, self.text(), members(1)) for name in names]

    def _scrap(self):
        pick = self._random.random()
        if pick < 0.4:
            return self._random.choice(_ODD)
        if pick < 0.5:
            return chr(self._random.choice((0, 0xE000)) + self._random.randrange(0xD800))
        scrap = self._random.choice(self._scraps)
        return scrap[: self._random.randint(1, len(scrap))] if pick < 0.6 else scrap

    def _rarely(self, usual):
        return text if self._random.random() < 0.3 and (text := self.text()) != "plain" else usual

    def _turn(self, role):
        return Message(role, (Text(self.text()),))

    def _reply(self, calls):
        parts = [Reasoning(self.text())] * (self._thinks and self._random.randrange(2))
        parts += [Text(self.text())] * self._random.randrange(2)
        return parts + [self.call() for _ in range(calls)]

    def _exchange(self, parts):
        turn = Message("assistant", tuple(parts))
        results = [
            ToolResult((Text(self.text()),), call.id, failed=self._random.random() < 0.2)
            for call in turn.tool_calls
        ]
        return [turn, *(Message("tool", (result,)) for result in results)]


def calls_and_results(conversation):
    """As JSON, which tells 1 from 1.0 and from True."""
    messages = conversation.messages
    calls = [(c.name, json.dumps(c.arguments)) for turn in messages for c in turn.tool_calls]
    return calls, [result.text for turn in messages for result in turn.results]


def content(conversation, format):
    """All that `format` is to keep of each turn. Without system turns, it joins the user's."""
    turns = [(turn.role, turn.reasoning, turn.text) for turn in conversation.messages]
    if not format.heads[0].system and turns[0][0] == "system":
        last = max(at for at, (role, _, _) in enumerate(turns) if role == "user")
        turns[last] = ("user", "", f"{turns[0][2]}\n\n{turns[last][2]}")
        del turns[0]
    return turns, calls_and_results(conversation), [tool.name for tool in conversation.tools]


def parameters(tools):
    """Each tool's parameters at every depth, by path, with whether each is required."""

    def walk(node, root, path, refs):
        if not isinstance(node, dict):
            return
        if (ref := node.get("$ref", "#")) != "#" and ref not in refs:
            _, group, name = ref.split("/")
            yield from walk(root[group][name], root, path, (*refs, ref))
        for key, member in node.get("properties", {}).items():
            yield (*path, key), key in node.get("required", ())
            yield from walk(member, root, (*path, key), refs)
        branches = [branch for key in ("anyOf", "oneOf", "allOf") for branch in node.get(key, ())]
        for inner in (node.get("items"), *branches):
            yield from walk(inner, root, path, refs)

    tools = as_toolset(tools)
    schemas = {tool.name: tools.schema(tool.name) for tool in tools}
    return {name: set(walk(schema, schema, (), ())) for name, schema in schemas.items()}
