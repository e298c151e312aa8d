"""Reads a transcript by its reference grammar, and a conversation into the same plain form."""

from dataclasses import dataclass

from tests.reference.grammar import find, joined, kind
from tests.reference.reading import Call, Reader, calls_of
from tests.reference.tools import types_of
from tests.reference.values import value_of


@dataclass(frozen=True)
class Turn:
    role: str
    text: str
    reasoning: str = ""
    calls: tuple[Call, ...] = ()


def read_transcript(grammar, text):
    """The tools, each with its schema if that stands as JSON, and the turns."""
    tree = grammar.tree(text, "transcript")
    tools = dict(_tool(node) for node in find(tree, "declaration", "declared"))
    reader = Reader(grammar, types_of if tools else lambda name, key: None)
    turns = [
        Turn(
            str(kind(node)),
            "".join(_texts(node)),
            "".join(joined(thought, "PIECE") for thought in find(node, "reasoning")),
            tuple(reader.call(call) for call in find(node, "call")),
        )
        for node in find(tree, "system", "user", "assistant", "result")
    ]
    return tools, visible(turns)


def turns_of(conversation):
    turns = []
    for message in conversation.messages:
        turns += [Turn("result", result.text) for result in message.results]
        if message.role != "tool":
            turns.append(Turn(message.role, message.text, message.reasoning, calls_of(message)))
    return visible(turns)


def visible(turns):
    """Several formats cannot tell an empty turn from none. An empty result keeps its place."""
    return [turn for turn in turns if turn.role == "result" or turn != Turn(turn.role, "")]


def _texts(turn):
    for node in find(turn, "PIECE", "string", "reasoning", "call", "tools"):
        if kind(node) in ("PIECE", "string"):
            yield value_of(node)


def _tool(node):
    if kind(node) == "declared":
        return joined(node, "NAME"), None
    definition = value_of(node)
    function = definition.get("function", definition)
    return function["name"], function["parameters"]
