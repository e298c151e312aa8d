"""Schemas that several of these tests use."""

from formats import ToolCall, Toolset

STRING, INTEGER, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
BOOLEAN, NULL = {"type": "boolean"}, {"type": "null"}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def array(items):
    return {"type": "array", "items": items}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def define(parameters, name="f"):
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def toolset(parameters, **options):
    return Toolset([define(parameters)], **options)


def violations(parameters, arguments, **options):
    found = toolset(parameters, **options).check(ToolCall("f", arguments))
    return [(each.kind, each.path) for each in found]


def exploding(keyword, levels=25):
    """A schema that doubles at each level if its references are expanded."""
    defs = {f"d{n}": {keyword: [ref(f"d{n + 1}"), ref(f"d{n + 1}")]} for n in range(levels)}
    return {**record(x=ref("d0")), "$defs": {**defs, f"d{levels}": INTEGER}}


def nested(depth, wrap, core):
    for _ in range(depth):
        core = wrap(core)
    return core


REPLACEMENT = record(["oldText", "newText"], oldText=STRING, newText=STRING)
EDIT = record(["path", "edits"], path=STRING, edits=array(REPLACEMENT))
INVENTED_KEYS = [
    *("type", "id", "kind", "unique", "requireUnique", "matchCase", "in_file", "forceMatchCount"),
    *("children", "notes", "cost", "oldText2", "newText_2", "event.0.additionalProperties"),
]
# Each branch but the last leads back to the union.
EXPRESSION = {
    **record(["x"], x=ref("term")),
    "$defs": {
        "term": {
            "anyOf": [
                *(record(["op", "of"], of=ref("term"), op={"const": op}) for op in "abc"),
                INTEGER,
            ]
        }
    },
}
