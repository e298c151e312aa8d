"""The tool on offer in the properties. Its parameters reach their types in every way there is."""

import formats

# The schema of each parameter, and the JSON types that it admits. None admits all.
PARAMETERS = {
    "text": ({"type": "string"}, {"string"}),
    "count": ({"type": "integer"}, {"integer"}),
    "ratio": ({"type": "number"}, {"number"}),
    "flag": ({"type": "boolean"}, {"boolean"}),
    "items": ({"type": "array", "items": {}}, {"array"}),
    "options": ({"$ref": "#/$defs/options"}, {"object"}),
    "code": ({"$ref": "#/$defs/code"}, {"string"}),
    "note": ({"type": ["string", "null"]}, {"string", "null"}),
    "id": ({"anyOf": [{"type": "string"}, {"type": "integer"}]}, {"string", "integer"}),
    "paths": ({"oneOf": [{"$ref": "#/$defs/code"}, {"type": "array"}]}, {"string", "array"}),
    "level": ({"enum": ["1", "true", "null"]}, {"string"}),
    "version": ({"const": 2}, {"integer"}),
    "label": ({"type": "str"}, {"string"}),
    "anything": ({}, None),
}

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "save",
            "description": "Saves it.",
            "parameters": {
                "type": "object",
                "properties": {key: schema for key, (schema, _) in PARAMETERS.items()},
                "$defs": {"options": {"type": "object"}, "code": {"type": "string"}},
            },
        },
    }
]

# How the properties parse: with the tool, and after a prompt that leaves nothing open.
OPTIONS = {"tools": formats.Toolset(TOOLS), "prompt": ""}


def types_of(name, key):
    return PARAMETERS[key][1] if name == "save" and key in PARAMETERS else None
