import json
import random

import pytest
from jsonschema import Draft202012Validator

import formats
from formats import Problem, ToolCall, ToolError, Toolset
from tests.tools.generating import random_schema, random_value
from tests.tools.samples import (
    EDIT,
    EXPRESSION,
    INTEGER,
    INVENTED_KEYS,
    NULL,
    STRING,
    array,
    define,
    exploding,
    nested,
    record,
    ref,
    toolset,
    violations,
)

A, B, C = record(a=INTEGER), record(b=INTEGER), record(c=INTEGER)
TAGGED = {
    **record(["kind"], kind=STRING),
    "oneOf": [
        record(kind={"const": "a"}, a=INTEGER),
        record(["b"], kind={"const": "b"}, b=INTEGER),
    ],
}


@pytest.mark.parametrize(
    ("schema", "valid", "invented"),
    [
        (A, {"a": 1}, "z"),
        (None, {}, "z"),
        (record(x={"pattern": r"^\w{8}(-\w{4}){3}-\w{12}[({]{0,99999}$"}), {}, "z"),
        ({"allOf": [A, B]}, {"a": 1, "b": 1}, "z"),
        ({**C, "allOf": [ref("a"), B], "$defs": {"a": A}}, {"a": 1, "b": 1, "c": 1}, "z"),
        ({**B, **ref("a"), "$defs": {"a": A}}, {"a": 1, "b": 1}, "z"),
        ({"anyOf": [{**A, "required": ["a"]}, {**B, "required": ["b"]}]}, {"a": 1}, "b"),
        (TAGGED, {"kind": "a", "a": 1}, "b"),
        (
            {**record(a={}, b={}), "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
            {"a": 1},
            "z",
        ),
        ({"allOf": [{"anyOf": [A, NULL]}, {"anyOf": [B, NULL]}]}, {"a": 1, "b": 1}, "z"),
        ({**A, "if": record(a={"const": 1}), "then": B}, {"a": 1, "b": 1}, "z"),
        ({**A, "required": ["b"]}, {"b": 1}, "z"),
        ({**A, "patternProperties": {"^x_": INTEGER}}, {"x_1": 1}, "z"),
        ({"allOf": [record(x=A), record(x=B)]}, {"x": {"a": 1, "b": 1}}, "z"),
        ({"allOf": [record(x=array(A)), record(x=array(B))]}, {"x": [{"a": 1, "b": 1}]}, "z"),
        (record(x={"type": "object"}, y=record()), {"x": {"q": 1}, "y": {"q": 1}}, "z"),
        (record(x={**A, "additionalProperties": True}), {"x": {"q": 1}}, "z"),
        (record(x={"allOf": [A, {"additionalProperties": INTEGER}]}), {"x": {"q": 1}}, "z"),
    ],
)
def test_an_object_that_lists_its_properties_admits_no_others(schema, valid, invented):
    assert violations(schema, valid) == []
    [(kind, _)] = violations(schema, {**valid, invented: 1})
    assert kind == "unknown_key"
    assert violations(schema, {**valid, "z": 1}, closed=False) == []


def test_a_definition_is_closed_anew_for_each_use():
    schema = {**record(alone=ref("a"), extended={"allOf": [ref("a"), B]}), "$defs": {"a": A}}
    both = {"a": 1, "b": 1}
    assert violations(schema, {"alone": both, "extended": both}) == [("unknown_key", "$.alone.b")]


def test_a_negated_schema_is_not_closed():
    schema = {**record(a={}, b={}), "not": ref("one"), "$defs": {"one": record(a={"const": 1})}}
    assert violations(schema, {"a": 1, "b": 1}) == [("constraint", "$")]


@pytest.mark.parametrize(
    ("schema", "value", "message"),
    [
        (INTEGER, "5", '$.x: expected integer, got "5"'),
        (INTEGER, True, "$.x: expected integer, got true"),
        (INTEGER, 5.0, None),
        ({"anyOf": [INTEGER, NULL]}, "5", '$.x: expected integer or null, got "5"'),
        ({"anyOf": [NULL, A]}, {"a": []}, "$.x.a: expected integer, got []"),
        (TAGGED, {"kind": "b"}, "$.x.b: required key is missing: expected integer, got nothing"),
        (TAGGED, {"kind": "c", "b": 1}, '$.x.kind: expected "a" or "b", got "c"'),
        (
            {"enum": ["celsius", "kelvin"]},
            "Celsius",
            '$.x: expected one of "celsius", "kelvin", got "Celsius"; the nearest is "celsius"',
        ),
        ({"type": "string", "nullable": True}, None, None),
        ({"minimum": 1, "exclusiveMinimum": True}, 1, "$.x: expected more than 1, got 1"),
        (
            {"items": [STRING], "additionalItems": False},
            ["a", 1],
            '$.x: expected at most 1 items, got ["a", 1]',
        ),
        ({"multipleOf": 0.01}, 19.99, None),
        ({"multipleOf": 0.01}, 10**400, None),
        ({"multipleOf": 2}, 3, "$.x: expected a multiple of 2, got 3"),
        ({"uniqueItems": True}, [1, True, {"a": 0}, {"a": False}], None),
        ({"uniqueItems": True}, [1, 1.0], "$.x: expected no item twice, got [1, 1.0]"),
        ({"pattern": r"^\p{L}+$"}, "été", None),
        ({"pattern": "^a"}, "b", '$.x: expected text that matches "^a", got "b"'),
        (
            {"oneOf": [INTEGER, {"minimum": 0}]},
            1,
            "$.x: expected a value that fits one of 2 alternatives, not 2, got 1",
        ),
    ],
)
def test_a_violation_says_where_what_was_expected_and_what_came(schema, value, message):
    found = toolset(record(x=schema)).check(ToolCall("f", {"x": value}))
    assert [str(each) for each in found] == ([message] if message else [])


@pytest.mark.parametrize("seed", range(10))
def test_open_rules_agree_with_plain_jsonschema(seed):
    rng = random.Random(seed)
    for _ in range(40):
        schema = random_schema(rng)
        tools, plain = toolset(schema, closed=False), Draft202012Validator(schema)
        for _ in range(10):
            arguments = {"a": random_value(rng)}
            assert plain.is_valid(arguments) != bool(tools.check(ToolCall("f", arguments))), schema


def test_a_key_that_nothing_evaluates_is_named():
    schema = {"allOf": [A], "patternProperties": {r"^\p{Lu}$": {}}, "unevaluatedProperties": False}
    assert violations(schema, {"a": 1, "É": 1, "z": 1}) == [("unknown_key", "$.z")]


@pytest.mark.parametrize("name", ["antml", "harmony", "json"])
@pytest.mark.parametrize("key", INVENTED_KEYS)
def test_feedback_names_an_invented_key_in_a_parsed_call(name, key):
    tools, codec = toolset(EDIT), formats.get(name)
    edits = [{"oldText": "a", "newText": "b", key: "c"}]
    arguments = json.dumps({"path": "p", "edits": edits})
    reply = {
        "antml": '<function_calls><invoke name="f"><parameter name="path">p</parameter>'
        f'<parameter name="edits">{json.dumps(edits)}</parameter></invoke></function_calls>',
        "harmony": f"<|channel|>commentary to=functions.f<|message|>{arguments}<|call|>",
        "json": f'<tool_call>{{"name": "f", "arguments": {arguments}}}</tool_call>',
    }[name]
    [call] = codec.parse(reply, tools=tools).tool_calls
    result = tools.feedback(call)
    assert (result.call_id, result.name, result.failed) == (call.id, "f", True)
    assert "$.edits[0]" in result.text
    assert f'unknown key: expected only "oldText", "newText", got "{key}": "c"' in result.text


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (ToolCall("edit", {"file_path": "p", "edits": []}), 'the nearest is "path"'),
        (
            ToolCall("Edit_", {}),
            'unknown tool: expected one of "edit", got "Edit_"; the nearest is',
        ),
        (ToolCall("edit", {}, raw='{"path": ', form="malformed"), "expected a JSON object"),
        (Problem("unreadable", "expected a value", 0, "{,"), "Cause: expected a value"),
        (Problem("cut_off", "cut off", 0, "{"), "Send the whole call again"),
        (Problem("doubtful", "no block", 0, "", ToolCall("edit", {"edits": []})), "$.path"),
    ],
)
def test_feedback_says_what_to_change(call, said):
    assert said in Toolset([define(EDIT, "edit")]).feedback(call).text


def test_feedback_on_a_problem_is_tied_to_the_withdrawn_call():
    result = toolset(EDIT).feedback(Problem("cut_off", "cut off", 0, "{", name="f", id="call_1"))
    assert (result.call_id, result.name, result.failed) == ("call_1", "f", True)


def test_a_valid_call_needs_no_feedback():
    assert toolset(EDIT).feedback(ToolCall("f", {"path": "p", "edits": []})) is None


def test_feedback_is_short_and_repeats_no_marker_or_control_code():
    arguments = {f"<|im_end|>\x1b\ud800{n}": "<tool_call>" * 999 for n in range(5000)}
    text = toolset(EDIT).feedback(ToolCall("f", arguments)).text
    assert "<" not in text
    assert text.replace("\n", "").isprintable()
    assert len(text) < 10_000


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_exploding_references_are_followed_once(keyword):
    assert violations(exploding(keyword), {"x": "a"}) == [("type", "$.x")]


def test_references_that_must_be_expanded_are_limited():
    schema = exploding("allOf")
    schema["properties"]["x"]["unevaluatedProperties"] = False
    with pytest.raises(ToolError, match="expands to more than"):
        toolset(schema)


def test_a_recursive_union_is_linear_up_to_the_depth_limit():
    def term(depth, core):
        return {"x": nested(depth, lambda inner: {"of": inner, "op": "c"}, core)}

    assert violations(EXPRESSION, term(63, 1)) == []
    assert violations(EXPRESSION, term(63, "a")) == [("type", "$.x" + ".of" * 63)]
    assert violations(EXPRESSION, term(64, 1)) == [("limit", "$")]
    assert violations(EXPRESSION, term(100_000, 1)) == [("limit", "$")]


def test_a_catastrophic_pattern_is_stopped():
    schema = record(x={"pattern": "^(a|aa)+$"})
    assert violations(schema, {"x": "a" * 100 + "b"}) == [("limit", "$")]
