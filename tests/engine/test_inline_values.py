"""How the schema types an inline value, and how `antml` reads its prefix."""

import re

import pytest

import formats
from formats.families.antml import NAMESPACE
from tests.engine.streaming import calls_of, parse_every_way

CODEC = formats.get("antml")
STRING, INTEGER, NULL = ({"type": name} for name in ("string", "integer", "null"))


def block(value, attribute=""):
    parameter = f'<parameter name="v"{attribute}>{value}</parameter>'
    return f'<function_calls>\n<invoke name="f">\n{parameter}\n</invoke>\n</function_calls>'


def prefixed(text):
    return re.sub("</?", lambda tag: tag[0] + NAMESPACE, text)


def parse(text, schema=None):
    parameters = {"properties": {"v": schema}, "$defs": {"Code": STRING}}
    tools = None if schema is None else [{"name": "f", "parameters": parameters}]
    return parse_every_way(CODEC, text, tools=tools)


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        (STRING, "00420", "00420"),
        (STRING, "null", "null"),
        (STRING, '"a"', '"a"'),
        (STRING, " [1] ", " [1] "),
        ({"type": "str"}, "5", "5"),
        ({"$ref": "#/$defs/Code"}, "5", "5"),
        ({"allOf": [{"$ref": "#/$defs/Code"}]}, "true", "true"),
        ({"enum": ["1", "2"]}, "1", "1"),
        ({"enum": [1, 2]}, "1", 1),
        ({"enum": ["1", 2]}, "1", "1"),
        ({"enum": [2.0, "a"]}, "2.0", 2.0),
        ({"enum": [2, "2.5"]}, "2.5", "2.5"),
        ({"anyOf": [{"const": 2}, {"type": "string"}]}, "2.5", "2.5"),
        ({"const": "null"}, "null", "null"),
        ({"anyOf": [STRING, NULL]}, "null", None),
        ({"anyOf": [STRING, NULL]}, "5", "5"),
        ({"type": ["string", "integer"]}, "5", 5),
        ({"type": ["string", "integer"]}, "5.5", "5.5"),
        ({"type": ["string", "integer"]}, "007", "007"),
        ({"type": ["string", "array"]}, "[draft] Hello", "[draft] Hello"),
        (INTEGER, "\n5\n", 5),
        (INTEGER, "five", "five"),
        (INTEGER, "5.0", 5.0),
        (None, "5", 5),
        (None, '{"a": [null]}', {"a": [None]}),
        (None, "5 apples", "5 apples"),
        (None, '"a"', '"a"'),
        (None, "NaN", "NaN"),
    ],
)
def test_the_schema_types_an_inline_value(schema, text, value):
    assert repr(calls_of(parse(block(text), schema))) == repr([("f", {"v": value})])


def test_the_json_attribute_overrules_the_schema():
    completion = parse(block(r'"\u003c/parameter>"', ' json="true"'), STRING)
    assert calls_of(completion) == [("f", {"v": "</parameter>"})]


def test_broken_json_where_no_string_fits_is_offered_for_repair():
    completion = parse(block("[1, 2,]"), {"type": "array"})
    assert completion.tool_calls == []
    assert completion.problems[0].candidate.arguments == {"v": "[1, 2,]"}


def test_either_spelling_is_read():
    text = "<thinking>Hm.</thinking>Yes." + block("a")
    for completion in (parse(text), parse(prefixed(text))):
        assert (completion.reasoning, completion.content) == ("Hm.", "Yes.")
        assert calls_of(completion) == [("f", {"v": "a"})]


def test_only_the_spelling_that_opened_a_block_closes_it():
    closers = "</parameter>\n</invoke>\n</function_calls>"
    for outer, inner in ((prefixed, str), (str, prefixed)):
        text = outer(block("VALUE")).replace("VALUE", inner(closers))
        assert calls_of(parse(text)) == [("f", {"v": inner(closers)})]
        thought = outer("<thinking>VALUE</thinking>").replace("VALUE", inner("a</thinking>b"))
        assert parse(thought).reasoning == inner("a</thinking>b")
