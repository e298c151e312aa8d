"""Tool definitions go into each notation and come back with every parameter."""

from functools import cache

import pytest

import formats
from formats import Conversation, Message, Text
from tests.oracles import chats
from tests.render.generating import Generator, parameters
from tests.shared import shared_records

EXACT = ("json", "antml", "deepseek-v3", "deepseek-v4", "glm-5.1", "kimi-k2", "kimi-k3", "llama-3")
each_notation = pytest.mark.parametrize(
    "name", [*EXACT, "harmony", "qwen3-coder", "kimi-k2.6", "gemma-4", "mistral-v13", "minimax-m2"]
)

_POINT = {"type": "object", "properties": {"x": {"type": "number"}}, "required": ["x"]}
SCHEMAS = {
    "Python's types": {
        "type": "dict",
        "properties": {
            "name": {"type": "str"},
            "ratio": {"type": "float"},
            "rows": {
                "type": "list",
                "items": {"type": "dict", "properties": {"n": {"type": "int"}}},
            },
            "extra": {"type": "any"},
        },
        "required": ["name"],
    },
    "references": {
        "type": "object",
        "properties": {
            "start": {"$ref": "#/$defs/Point"},
            "path": {"type": "array", "items": {"$ref": "#/$defs/Point"}},
            "end": {"anyOf": [{"$ref": "#/$defs/Point"}, {"type": "null"}]},
        },
        "$defs": {"Point": _POINT},
    },
    "a reference at the top": {"$ref": "#/definitions/Point", "definitions": {"Point": _POINT}},
    "a recursive reference": {
        "type": "object",
        "properties": {"tree": {"$ref": "#/$defs/Node"}},
        "$defs": {"Node": {"type": "object", "properties": {"child": {"$ref": "#/$defs/Node"}}}},
    },
    "allOf": {"allOf": [_POINT, {"properties": {"y": {"type": "number"}}}]},
    "oneOf": {"type": "object", "properties": {"at": {"oneOf": [_POINT, {"type": "string"}]}}},
    "a nullable object": {"properties": {"at": {**_POINT, "type": ["object", "null"]}}},
    "keywords as names": {
        "type": "object",
        "properties": {
            key: {"type": "string"} for key in ("title", "type", "description", "name", "default")
        },
    },
    "one keyword as the only name": {"type": "object", "properties": {"title": {}}},
    "odd names": {
        "type": "object",
        "properties": {k: {} for k in ("a b", "a?", "a: b", "名", "1")},
    },
    "no parameters": {"type": "object", "properties": {}},
}


def read_back(name, tools):
    codec = formats.get(name)
    read = codec.parse_transcript(
        codec.render(Conversation((Message("user", (Text("Hi"),)),), tools))
    )
    assert [(turn.role, turn.text) for turn in read.messages] == [("user", "Hi")]
    return read.tools


@cache
def bfcl():
    files = ("bfcl_simple_java", "bfcl_parallel_multiple")
    records = [record for file in files for record in shared_records(f"transcripts/{file}.jsonl")]
    return [(tools := formats.load(record).tools, parameters(tools)) for record in records]


@each_notation
@pytest.mark.parametrize("schema", SCHEMAS)
def test_a_schema_with_no_description_keeps_every_parameter(name, schema):
    tools = [{"name": "run", "parameters": SCHEMAS[schema]}]
    assert parameters(read_back(name, tools)) == parameters(tools)


@each_notation
def test_the_github_tools_keep_their_descriptions_and_parameters(name):
    tools = formats.Toolset(chats.github_tools())
    read = read_back(name, tools)
    assert len(read) == 117
    assert parameters(read) == parameters(tools)
    assert [tool.description.strip() for tool in read] == [t.description.strip() for t in tools]
    if name in EXACT:
        assert [tool.parameters for tool in read] == [tool.parameters for tool in tools]


@pytest.mark.parametrize("name", ["json", "harmony", "qwen3-coder", "kimi-k2.6", "gemma-4"])
def test_the_bfcl_tools_keep_every_parameter(name):
    for tools, expected in bfcl():
        assert parameters(read_back(name, tools)) == expected


@each_notation
def test_any_names_keys_and_descriptions_read_back_or_are_refused(name):
    generator, kept = Generator(0, (name,), risk=0.1), 0
    for _ in range(60):
        tools = generator.tools()
        try:
            read = read_back(name, tools)
        except formats.LossError as error:
            assert str(error).startswith("tools: ")
            continue
        assert parameters(read) == parameters(tools)
        kept += 1
    assert kept > 25


def test_harmony_reads_back_the_types_that_it_can_express():
    properties = {
        "path": {"type": "string", "description": "Two\nlines"},
        "mode": {"type": "string", "enum": ["a", 'b"c'], "default": "a"},
        "limit": {"type": ["number", "null"]},
        "points": {"type": "array", "items": _POINT},
        "dry_run": {"type": "boolean", "default": False},
    }
    schema = {"type": "object", "properties": properties, "required": ["path"]}
    [read] = read_back("harmony", [chats.tool("run", "Runs.\nFast.", schema)])
    assert (read.description, read.parameters) == ("Runs.\nFast.", schema)


def test_keywords_that_a_notation_lacks_are_counted():
    report = formats.Report()
    formats.get("harmony").render(
        formats.load([chats.user("Hi")], tools=chats.TOOLS), report=report
    )
    assert report == {"tool schemas with keywords that the notation lacks": 1}


def test_references_that_multiply_are_refused():
    def pair(level):
        return {"type": "object", "properties": {k: {"$ref": f"#/$defs/T{level}"} for k in "ab"}}

    schema = {**pair(0), "$defs": {**{f"T{n}": pair(n + 1) for n in range(40)}, "T40": {}}}
    with pytest.raises(formats.LossError, match="expand to over"):
        read_back("harmony", [chats.tool("run", "Runs.", schema)])
