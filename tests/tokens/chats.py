"""Seeded conversations, with every order of turns that a history rule treats apart."""

from itertools import count

from msgspec.structs import replace

import formats
from formats import Conversation, Message, Reasoning, Text, ToolCall, ToolResult

_SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}, "n": {"type": "integer"}}}
TOOLS = formats.Toolset([{"name": "find", "description": "Finds.", "parameters": _SCHEMA}])
TEXTS = ("Hi", "Hi there.", "It is 4 °C 🌧", "a\n\nb", "天气", "x < y")


def say(role, text, **fields):
    return Message(role, (Text(text),), **fields)


def calling(id, q="Hi", reasoning=None):
    thought = (Reasoning(reasoning),) if reasoning else ()
    return Message("assistant", (*thought, ToolCall("find", {"q": q}, id)))


def answering(id, text="done"):
    return Message("tool", (ToolResult((Text(text),), id),))


def chat(*messages):
    return Conversation(messages, TOOLS)


def random_chat(rng, texts=TEXTS, reasons=True):
    ids = (f"call{number:05}" for number in count())
    odds_of_reasoning = rng.choice((0, 0.5, 1)) if reasons else 0
    messages = [say("system", rng.choice(texts))] * rng.randrange(2)
    messages.append(say("user", rng.choice(texts)))
    for _ in range(rng.randint(1, 6)):
        arguments = {"q": rng.choice(texts), "n": 5}
        calls = [ToolCall("find", arguments, next(ids)) for _ in range(rng.choice((0, 1, 1, 2)))]
        parts = [Reasoning(rng.choice(texts))] * (rng.random() < odds_of_reasoning)
        parts += [Text(rng.choice(texts))] * (not calls or rng.random() < 0.3)
        weight = 0 if rng.random() < 0.15 else None
        messages.append(Message("assistant", (*parts, *calls), weight=weight))
        messages += [answering(call.id, rng.choice(texts)) for call in calls]
        if rng.random() < 0.05:
            messages.append(say("system", rng.choice(texts)))
        if rng.random() < (0.15 if calls else 0.85):
            messages.append(say("user", rng.choice(texts)))
    return Conversation(tuple(messages), TOOLS if rng.random() < 0.8 else ())


def history(conversation, end):
    return replace(conversation, messages=conversation.messages[:end])
