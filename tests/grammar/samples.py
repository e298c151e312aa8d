"""Tools and replies for the grammars' tests."""

import formats
from formats import Conversation, Message, Text
from tests.tools import samples
from tests.tools.samples import INTEGER, STRING, array, record

CORE = ("harmony", "json", "antml")


def tool(name, parameters):
    return {"name": name, "input_schema": parameters}


def _one_of_each_syntax():
    found = {}
    for name in formats.names():
        format = formats.get(name).format
        syntax = format.reply, format.generation_prompt, format.turn_markers, format.markers
        found.setdefault(repr(syntax), name)
    return list(found.values())


# Formats that differ only in their prompts have the same grammar.
SYNTAXES = _one_of_each_syntax()

EDIT = tool("edit", samples.EDIT)
PING = tool("ping", record())
MIXED = tool(
    "edit_all",
    record(
        ["level"],
        level={"type": "integer", "minimum": -3, "maximum": 120},
        ratio={"type": "number", "exclusiveMinimum": 0, "maximum": 1},
        unit={"enum": ["c", "cm", 'a"b', 5, None]},
        code={"type": "string", "pattern": "^[A-Z]{2}-\\d+$"},
        note={"type": ["string", "null"], "minLength": 1, "maxLength": 6},
        either={"anyOf": [STRING, array(record(["a"], a={"type": "boolean"}))]},
        pair={"type": "array", "prefixItems": [INTEGER, STRING], "minItems": 2, "items": False},
    ),
)
TOOLS = [EDIT, PING, MIXED]


def reply(codec, *parts, tools=None):
    """What a model writes for `parts`, from the opener of its turn to the last of them."""
    question = Message("user", (Text("Go."),))
    text = codec.render(Conversation((question, Message("assistant", parts))), tools=tools)
    user_end = codec.format.user.partition("{user}")[2]
    opener, _, closer = codec.format.assistant.partition("{assistant}")
    turn = text.rpartition("Go.")[2].removeprefix(user_end + opener)
    return turn.removeprefix(codec.format.layout.blank).removesuffix(closer)
