import json

import pytest

from formats import Toolset
from tests.tools.samples import (
    BOOLEAN,
    EDIT,
    EXPRESSION,
    INTEGER,
    NULL,
    NUMBER,
    STRING,
    array,
    exploding,
    record,
    ref,
    toolset,
)

ALL = "array boolean integer null number object string"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("str, optional", STRING),
        ("String", STRING),
        ("long", INTEGER),
        ("float", NUMBER),
        ("HashMap", {"type": "object"}),
        ("any", {}),
        ("List[List[int]]", array(array(INTEGER))),
        ("ArrayList<Boolean>", array(BOOLEAN)),
        ("string[]", array(STRING)),
        ("Tuple[int, str]", {"type": "array"}),
        ("Dict[str, int], optional", {"type": "object", "additionalProperties": INTEGER}),
        ("Optional[int]", {"type": ["integer", "null"]}),
        ("list[str] | None", {"anyOf": [array(STRING), NULL]}),
        (["str", None], {"type": ["string", "null"]}),
    ],
)
def test_types_of_other_languages_are_mended(written, meant):
    schema = toolset(record(x={"type": written, "description": "X."})).schema("f")
    assert schema["properties"]["x"] == {**meant, "description": "X."}


@pytest.mark.parametrize(
    "name", ["city", "title", "type", "description", "properties", "required", "items", "default"]
)
def test_a_bare_map_keeps_a_parameter_of_any_name(name):
    schema = toolset({name: {"type": "int"}}).schema("f")
    assert schema == {"type": "object", "properties": {name: INTEGER}}


@pytest.mark.parametrize(
    "definition",
    [
        {"parameters": {"type": "dict", "properties": {"a": INTEGER}}, "required": ["a"]},
        {"parameters": {"a": INTEGER, "required": ["a"]}},
        {"parameters": {"a": {"type": "int", "required": True, "enum": None}}},
    ],
)
def test_required_is_found_wherever_it_was_written(definition):
    assert Toolset([{"name": "f", **definition}]).schema("f") == record(["a"], a=INTEGER)


@pytest.mark.parametrize(
    "schema",
    [
        EDIT,
        EXPRESSION,
        record(type=STRING, title=STRING, properties=record(type={"default": {"type": "str"}})),
        record(x={"type": ["string"], "const": None, "default": None, "x-order": 1}),
        {"type": "object"},
        {"title": "Arguments", "anyOf": [record(a=STRING), record(b=STRING)]},
    ],
)
def test_a_standard_schema_comes_back_unchanged(schema):
    assert json.dumps(toolset(schema).schema("f")) == json.dumps(schema)


@pytest.mark.parametrize(
    ("schema", "types", "strings"),
    [
        (record(x=NUMBER), "integer number", []),
        (record(x={}), ALL, []),
        (record(x={"type": "str", "nullable": True}), "null string", []),
        (record(x={"enum": ["1", 2, None]}), "integer null string", ["1"]),
        (record(x={"enum": ["1", 1]}), "integer string", []),
        (record(x={"anyOf": [{"const": "true"}, INTEGER]}), "integer string", ["true"]),
        (record(x={"allOf": [NUMBER, {"type": ["integer", "string"]}]}), "integer", []),
        (record(x={"$ref": "#/properties/y"}, y=STRING), "string", []),
        (record(x={"$ref": "#name"}, y={"$anchor": "name", **STRING}), "string", []),
        (
            {**record(x={"$ref": "#/parts/a~1b%20c"}), "parts": {"a/b c": {"type": "int"}}},
            "integer",
            [],
        ),
        ({**ref("a"), "$defs": {"a": record(x=STRING)}}, "string", []),
        ({"allOf": [record(y=INTEGER), record(x=STRING)]}, "string", []),
        ({"oneOf": [record(x=STRING), record(x=NULL), record(y=INTEGER)]}, "null string", []),
        ({**record(x={}), "anyOf": [record(x=STRING), record(y=STRING)]}, ALL, []),
        ({**record(x=STRING), "oneOf": [record(x={"const": "1"}), record(x={})]}, "string", ["1"]),
        (EXPRESSION, "integer object", []),
        (exploding("allOf"), "integer", []),
        (exploding("anyOf"), "integer", []),
    ],
)
def test_a_parameter_admits_the_types_of_all_that_applies_to_it(schema, types, strings):
    admitted = toolset(schema).parameters("f").declared["x"]
    assert (sorted(admitted.types), admitted.strings) == (types.split(), strings)


def test_a_signature_types_declared_and_other_parameters():
    schema = {**record(code=STRING, count=INTEGER), "additionalProperties": STRING}
    signature = toolset(schema).signatures["f"]
    kept = [signature.keeps_string(key, "5") for key in ("code", "count", "other")]
    assert kept == [True, False, True]
