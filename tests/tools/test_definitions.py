import json

import pytest
from anthropic.types import ToolParam
from jsonschema import Draft202012Validator
from openai.types.chat import ChatCompletionToolUnionParam
from openai.types.responses import CustomToolParam, FunctionToolParam
from pydantic import TypeAdapter

from formats import Toolset, UsageError
from formats.report import Report
from formats.tools.definitions import read_tool, write_tool
from tests.shared import shared_path, shared_records
from tests.tools.samples import EDIT, INTEGER, record

GRAMMAR = {"syntax": "regex", "definition": "a+"}
CUSTOM_CHAT = {
    "type": "custom",
    "custom": {"name": "f", "format": {"type": "grammar", "grammar": GRAMMAR}},
}
CUSTOM_RESPONSES = {"type": "custom", "name": "f", "format": {"type": "grammar", **GRAMMAR}}
DEFINITIONS = [
    ("openai-chat", {"function": {"parameters": EDIT, "name": "f", "x": 1}, "type": "function"}),
    ("openai-chat", {"type": "function", "function": {"name": "f"}}),
    ("openai-chat", CUSTOM_CHAT),
    ("openai-legacy", {"name": "f", "parameters": {"a": {"type": "int"}}, "required": ["a"]}),
    (
        "openai-responses",
        {"type": "function", "name": "f", "description": None, "parameters": EDIT, "strict": True},
    ),
    ("openai-responses", CUSTOM_RESPONSES),
    ("anthropic", {"name": "f", "input_schema": EDIT, "cache_control": {"type": "ephemeral"}}),
    ("anthropic", {"type": "custom", "name": "f", "description": "", "input_schema": EDIT}),
    (
        "mcp",
        {"name": "f", "title": "F", "inputSchema": EDIT, "annotations": {"readOnlyHint": True}},
    ),
    ("langchain", {"name": "f", "description": "F.", "args_schema": EDIT}),
]
API_TYPES = {
    "openai-chat": TypeAdapter(ChatCompletionToolUnionParam),
    "openai-responses": TypeAdapter(FunctionToolParam | CustomToolParam),
    "anthropic": TypeAdapter(ToolParam),
}


@pytest.mark.parametrize(("shape", "definition"), DEFINITIONS)
def test_a_definition_returns_to_its_own_shape_as_written(shape, definition):
    report = Report()
    assert json.dumps(write_tool(read_tool(definition), shape, report)) == json.dumps(definition)
    assert not report


@pytest.mark.parametrize("target", API_TYPES)
@pytest.mark.parametrize(("shape", "definition"), DEFINITIONS)
def test_a_definition_fits_the_sdk_type_of_another_shape(shape, definition, target):
    written = write_tool(read_tool(definition), target)
    assert Toolset([written]).schema("f") == Toolset([definition]).schema("f")
    if shape != target and (shape, target) != ("openai-legacy", "openai-chat"):
        assert API_TYPES[target].validate_python(written).keys() == written.keys()


def test_a_custom_tools_grammar_moves_between_the_openai_shapes():
    assert write_tool(read_tool(CUSTOM_CHAT), "openai-responses") == CUSTOM_RESPONSES
    assert write_tool(read_tool(CUSTOM_RESPONSES), "openai-chat") == CUSTOM_CHAT


@pytest.mark.parametrize(
    ("definition", "counted"),
    [
        ({"name": "f", "parameters": EDIT}, None),
        ({"name": "f", "inputSchema": EDIT, "title": "F"}, "provider fields"),
        ({"name": "a.b", "parameters": EDIT}, "names kept"),
        ({"name": "f", "parameters": {"a": {"type": "int"}}}, "rewritten"),
        ({"name": "f", "parameters": record(a={"type": "Widget"})}, "unreadable"),
        ({"type": "custom", "name": "f"}, "free-form"),
    ],
)
def test_what_changes_on_the_way_is_counted(definition, counted):
    report = Report()
    written = write_tool(read_tool(definition), "anthropic", report)
    Draft202012Validator.check_schema(written["input_schema"])
    assert [counted in phrase for phrase in report] == ([True] if counted else [])


def test_a_schema_written_for_an_api_says_that_it_is_an_object():
    tool = read_tool({"name": "f", "parameters": {"properties": {"a": INTEGER}}})
    assert write_tool(tool, "mcp")["inputSchema"]["type"] == "object"


def test_an_unknown_shape_is_refused():
    with pytest.raises(UsageError, match="choose from"):
        write_tool(read_tool({"name": "f"}), "gemini")


def test_real_mcp_tools_are_standard_and_return_as_written():
    listing = json.loads(shared_path("transcripts/mcp_github_tools.json").read_text())
    tools = Toolset(listing)
    assert tools.dump("mcp") == listing["tools"]
    assert [tools.schema(tool.name) for tool in tools] == [tool.parameters for tool in tools]


@pytest.mark.parametrize(
    ("file", "key"), [("bfcl_simple_java", "function"), ("llamafactory_reason_tool", "tools")]
)
def test_real_datasets_keep_every_parameter(file, key):
    for row in shared_records(f"transcripts/{file}.jsonl"):
        listed = json.loads(row[key] or "[]") if isinstance(row[key], str) else row[key]
        for tool in (tools := Toolset(listed)):
            schema = tools.schema(tool.name)
            Draft202012Validator.check_schema(schema)
            assert list(schema["properties"]) == list(
                tool.parameters.get("properties", tool.parameters)
            )
