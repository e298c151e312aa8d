import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

import formats
from formats import Tool, ToolCall, ToolError, Toolset
from formats.tools import as_toolset
from tests.tools.samples import EDIT, INTEGER, STRING, define, nested, record, ref, toolset

MCP = {"name": "f", "inputSchema": EDIT}


class Replacement(BaseModel):
    """One replacement."""

    title: str
    inner: list["Replacement"] = []


@formats.tool
def search(
    query: str,
    schema: Literal["a", "b"] = "a",
    _limit: Annotated[int, Field(ge=1, description="How many.")] = 5,
):
    """Searches the index.

    Args:
        query: What to look for.

    Returns:
        The hits.
    """
    return query


def test_a_function_gives_its_types_and_docstring_and_stays_callable():
    properties = {
        "query": {"type": "string", "description": "What to look for."},
        "schema": {"type": "string", "enum": ["a", "b"], "default": "a"},
        "_limit": {"type": "integer", "minimum": 1, "description": "How many.", "default": 5},
    }
    expected = Tool("search", "Searches the index.", record(["query"], **properties))
    assert list(Toolset([search])) == [expected]
    assert search("q") == "q"


def test_methods_partials_and_renamed_functions_are_tools():
    class Shop:
        @formats.tool(name="order", description="Orders.")
        def buy(self, item: str): ...

        def sell(self, item: str, **more): ...

    def fetch(client, url: str, retries: int): ...

    tools = Toolset([Shop().buy, Shop().sell, partial(fetch, None, retries=2)])
    found = {name: list(tools.schema(name)["properties"]) for name in tools.names}
    assert found == {"order": ["item"], "sell": ["item"], "fetch": ["url"]}
    assert tools.check(ToolCall("sell", {"item": "a", "price": 1})) == []


def test_models_and_dataclasses_are_tools():
    @dataclass
    class Point:
        x: int

    tools = Toolset([Replacement, Point])
    assert tools["Replacement"].description == "One replacement."
    assert list(tools.schema("Replacement")["properties"]) == ["title", "inner"]
    assert tools["Point"] == Tool("Point", None, record(["x"], x=INTEGER))
    [found] = tools.check(ToolCall("Replacement", {"title": "a", "inner": [{"title": 1}]}))
    assert found.path == "$.inner[0].title"


def test_langchain_tools_go_in_and_come_out():
    from langchain_core.tools import InjectedToolArg, StructuredTool, tool
    from langchain_core.utils.function_calling import convert_to_openai_tool

    @tool
    def add(a: int, user: Annotated[str, InjectedToolArg]):
        """Adds."""

    plain = StructuredTool(name="edit", description="Edits.", args_schema=EDIT, func=print)
    tools = Toolset([add, plain])
    assert list(tools) == [
        Tool("add", "Adds.", record(["a"], a=INTEGER)),
        Tool("edit", "Edits.", EDIT),
    ]
    assert [convert_to_openai_tool(each) for each in tools.dump("langchain")] == tools.definitions


@pytest.mark.parametrize(
    "given", [[MCP], (MCP,), {"tools": [MCP]}, {"jsonrpc": "2.0", "result": {"tools": [MCP]}}]
)
def test_a_set_takes_a_list_or_an_mcp_result(given):
    assert Toolset(given).definitions == as_toolset(given).definitions == [define(EDIT)]


def unknown_type(x: "Missing"): ...  # noqa: F821
def no_schema(x: ThreadPoolExecutor): ...
def positional(*xs: int): ...


def circular():
    schema = record()
    schema["properties"]["x"] = schema
    return schema


BAD_SCHEMAS = [
    (record(x={"type": "strng"}), r"\$.properties.x.type: expected a type"),
    (record(x={"type": 5}), "expected a type"),
    (record(x={"minimum": "1"}), "minimum: expected a number"),
    (record(x={"enum": "ab"}), "expected a list"),
    (record(x={"anyOf": []}), "expected a list of schemas"),
    (record(x={"pattern": "("}), "no regular expression"),
    (record(x={"pattern": "((a{999}){999}){999}"}), "repeats too much"),
    (record(x=5), "expected a schema"),
    ({"type": "object", "properties": []}, "expected an object"),
    ({"type": "object", "required": "x"}, "expected a list of names"),
    ({"type": "string"}, "since arguments are one"),
    (record(x=ref("absent")), "points to nothing"),
    (record(x={"$ref": "other.json#/x"}), "never fetched"),
    ({**record(x=ref("a")), "$defs": {"a": {"allOf": [ref("a")]}}}, "leads back to itself"),
    (
        {**record(x=ref(0)), "$defs": {str(n): ref(n + 1) for n in range(2000)} | {"2000": STRING}},
        "more than 64 others",
    ),
    (nested(2000, lambda inner: record(x=inner), STRING), "nests more than 64"),
    (circular(), "nests more than 64"),
]


@pytest.mark.parametrize(("schema", "cause"), BAD_SCHEMAS, ids=[row[1] for row in BAD_SCHEMAS])
def test_a_bad_schema_is_an_error_in_a_set_and_none_in_a_plain_list(schema, cause):
    with pytest.raises(ToolError, match=cause):
        toolset(schema)
    lenient = as_toolset([define(schema)])
    assert lenient.signatures["f"] is not None
    assert lenient.definitions[0]["function"]["parameters"] is schema


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([MCP, define(EDIT)], 'two tools are named "f"'),
        ([MCP, {"description": "x"}], r'tools\[1\]: a tool definition needs a "name"'),
        ([{"name": "f", "parameters": "{}"}], "must be an object"),
        ([{"type": "web_search"}], "is no function"),
        (["f"], "this str is no tool"),
        (MCP, "put one tool in a list"),
        ([lambda x: x], "has no name"),
        ([unknown_type], "Missing"),
        ([no_schema], "no schema can be derived"),
        ([positional], "take a list"),
    ],
)
def test_what_is_no_set_of_tools_is_refused(tools, cause):
    with pytest.raises(ToolError, match=cause):
        Toolset(tools)


def test_aliases_for_an_absent_tool_are_refused():
    with pytest.raises(ToolError, match='aliases are given for "g"'):
        toolset(EDIT, aliases={"g": {"a": "b"}})


def test_a_plain_list_is_read_only_as_far_as_it_is_used():
    tools = as_toolset([None, {"name": 5}, {"type": "web_search"}, define(EDIT)])
    assert tools.signatures["f"].keeps_string("path", "5")
    assert tools.signatures["g"] is None
    assert list(tools.signatures) == ["f"]
    assert as_toolset(tools) is tools
    assert not as_toolset(None)


def test_a_used_set_pickles_with_its_options():
    tools = Toolset([define(EDIT), search], aliases={"search": {"q": "query"}}, closed=False)
    assert tools.signatures["f"]
    assert tools.cached("key", lambda: sys) is tools.cached("key", list)
    tools.repair("search", {"q": "a"})
    copy = pickle.loads(pickle.dumps(tools))
    assert copy == tools
    assert copy.repair("search", {"q": "a", "more": 1}).arguments == {"query": "a", "more": 1}


def test_threads_share_a_set():
    tools = toolset(EDIT)

    def work(number):
        arguments = {"path": number, "edits": {"old_text": "a", "newText": "b"}}
        return tools.check(ToolCall("f", arguments)), tools.repair("f", arguments)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(200))) == [work(number) for number in range(200)]


def test_building_a_set_and_reading_signatures_imports_nothing_heavy():
    script = (
        f"import sys, formats; formats.Toolset([{define(EDIT)}]).signatures['f'];"
        "print(*{'jsonschema', 'pydantic', 'regex', 'formats.tools.repairing'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
