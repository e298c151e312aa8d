"""Arguments under a grammar, against `Toolset.check`."""

import json
import random
from itertools import permutations

import pytest

import formats
from formats import ToolCall, ToolError
from formats.grammar import Gap, GrammarWarning
from tests.grammar.matching import Grammar, both_dialects
from tests.grammar.samples import CORE, reply, tool
from tests.shared import shared_path
from tests.tools.generating import random_schema
from tests.tools.samples import EXPRESSION, INTEGER, STRING, array, exploding, record, ref

pytestmark = both_dialects
# One format for each way of writing a value.
notations = pytest.mark.parametrize("name", ["json", "antml", "deepseek-v4", "gemma-4", "llama-4"])

NUMBER = {"type": "number"}
TAGGED = [record(["kind"], kind={"const": kind}, **{kind: INTEGER}) for kind in "ab"]
# A schema, values that fit it, and values that do not.
CASES = [
    (STRING, ["", " a\n", '"\\', "5", "你好🌊", "<b>"], []),
    (STRING | {"minLength": 1, "maxLength": 3}, ["<", "你🌊a"], ["", "abcd"]),
    (STRING | {"maxLength": 65536}, ["a<é" * 200], []),
    (STRING | {"maxLength": 300}, ["éa" * 150], ["éa" * 150 + "a"]),
    (STRING | {"pattern": r"^v\d+(\.\d+)?$"}, ["v1", "v10.2"], ["v", "v1.", "av1"]),
    (
        STRING | {"pattern": "^(é+|[一-龥]{2}|)(-[^<｜a-z中]+)*$"},
        ["", "éé-Ü", "你好"],
        ["你", "-中"],
    ),
    (INTEGER, [0, -7, 10**30], [1.5, True, None]),
    (INTEGER | {"minimum": -12, "exclusiveMaximum": 205}, [-12, 0, 99, 204], [-13, 205, 1000]),
    (NUMBER, [0, -1.5, 1e-7, 1e300], [[], False]),
    (NUMBER | {"exclusiveMinimum": 0.25, "maximum": 10}, [0.251, 3, 10.0], [0.25, 10.01, -1]),
    ({"type": ["boolean", "null"]}, [True, False, None], [0]),
    ({"enum": ["a", "ab", 1, None, [1], {"k": "v"}]}, ["ab", 1, None, [1], {"k": "v"}], ["b", []]),
    ({"enum": [f"é/{n}." for n in range(2500)]}, ["é/1.", "é/2499."], ["é/1x", "é/2500."]),
    (array(INTEGER) | {"minItems": 1, "maxItems": 3}, [[1], [1, 2, 3]], [[], [1] * 4, ["1"]]),
    (array(INTEGER) | {"maxItems": 0}, [[]], [[1]]),
    (array(INTEGER) | {"prefixItems": [STRING]}, [[], ["a"], ["a", 1, 2]], [[1], ["a", "b"]]),
    (record(["a"], a=INTEGER, b=STRING), [{"a": 1}, {"b": "", "a": 1}], [{}, {"a": 1, "c": 1}]),
    ({"type": "object"}, [{}, {"a": [{"b": None}], "c": 1.5}], [[]]),
    (
        record(ab=STRING) | {"additionalProperties": INTEGER},
        [{"a": 1, "ab": "", "abc": 2}],
        [{"ab": 1}, {"a": ""}],
    ),
    (
        {"patternProperties": {"^x-": INTEGER}, "additionalProperties": False, "type": "object"},
        [{"x-a": 1}],
        [{"a": 1}, {"x-a": ""}],
    ),
    ({"oneOf": TAGGED}, [{"kind": "a", "a": 1}, {"b": 1, "kind": "b"}], [{"kind": "a", "b": 1}]),
    ({"allOf": [record(["a"], a=INTEGER), record(b=INTEGER)]}, [{"a": 1, "b": 2}], [{"b": 2}]),
    ({"anyOf": [STRING, record(a=INTEGER)]}, ["x", {"a": 1}], [{"b": 1}]),
    ({}, ["x", 1, None, [1, {"a": "b"}]], []),
]


def fit(grammar, value):
    return grammar.admits(ToolCall("f", {"x": value}))


def holding(schema):
    return [tool("f", record(["x"], x=schema))]


@notations
def test_a_grammar_accepts_just_what_check_does(name, dialect):
    for schema, valid, invalid in CASES:
        grammar = Grammar(name, holding(schema), dialect)
        assert not grammar.gaps, schema
        for value in valid + invalid:
            is_valid = not grammar.tools.check(ToolCall("f", {"x": value}))
            assert is_valid == any(value is each for each in valid)
            assert fit(grammar, value) == is_valid, (schema, value)


def test_numbers_keep_to_random_bounds(dialect):
    rng = random.Random(0)
    for kind, places in (("integer", 0), ("number", 2)) * 10:
        low, high = sorted(round(rng.uniform(-1, 1) * 10 ** rng.randint(1, 4), 2) for _ in "ab")
        schema = {"type": kind, "minimum": low - 1, "maximum": high}
        grammar = Grammar("json", holding(schema), dialect)
        for bound in (schema["minimum"], high, 0):
            for step in (-10, -1, -0.01, 0, 0.01, 1, 10):
                value = round(bound + step, places or None)
                assert fit(grammar, value) == (schema["minimum"] <= value <= high), (schema, value)


@pytest.mark.parametrize(
    "written", [r'"\ud83c"', r'"\udf0a\ud83c"', r'"\x"', '"\n"', "1e999", "01", "1.", "[1,]"]
)
def test_json_that_the_parser_refuses_is_rejected(dialect, written):
    grammar = Grammar("json", holding({}), dialect)
    call = '<tool_call>{"name":"f","arguments":{"x":?}}</tool_call>'
    assert grammar.accepts(call.replace("?", r'[ "\ud83c\udf0a\/" , 1E5 ]'))
    assert not grammar.accepts(call.replace("?", written))


@pytest.mark.parametrize("name", CORE)
def test_keys_come_in_any_order_and_only_once(name, dialect):
    grammar = Grammar(name, [tool("f", record("ab", **dict.fromkeys("abcd", INTEGER)))], dialect)
    assert all(grammar.admits(ToolCall("f", dict.fromkeys(o, 1))) for o in permutations("abcd"))
    text = reply(grammar.codec, ToolCall("f", dict.fromkeys("abc", 1)))
    assert grammar.accepts(text) and not grammar.accepts(text.replace('"c"', '"a"'))


def test_a_set_that_is_not_closed_admits_other_keys(dialect):
    closed, open_ = (formats.Toolset(holding(INTEGER), closed=each) for each in (True, False))
    call = ToolCall("f", {"x": 1, "y": [2]})
    assert Grammar("antml", open_, dialect).admits(call)
    assert not Grammar("antml", closed, dialect).admits(call)


@pytest.mark.parametrize(
    ("schema", "keyword", "value"),
    [
        (array(INTEGER) | {"uniqueItems": True}, "uniqueItems", [1, 1]),
        (array(INTEGER) | {"contains": {"const": 1}}, "contains", [2]),
        (STRING | {"not": {"const": "a"}}, "not", "a"),
        (STRING | {"pattern": "^(?!a)"}, "pattern", "a"),
        (INTEGER | {"if": {"minimum": 1}, "then": {"minimum": 5}}, "if", 2),
        ({"oneOf": [INTEGER, NUMBER]}, "oneOf", 1),
        ({"type": "object", "minProperties": 1}, "minProperties", {}),
        ({"type": "object", "propertyNames": {"maxLength": 1}}, "propertyNames", {"ab": 1}),
    ],
)
def test_a_keyword_that_is_not_enforced_is_reported_and_checked(dialect, schema, keyword, value):
    grammar = Grammar("json", holding(array(schema)), dialect)
    assert grammar.gaps == [Gap("f", "$.x[*]", keyword)]
    assert fit(grammar, [value]) and grammar.tools.check(ToolCall("f", {"x": [value]}))
    with pytest.warns(GrammarWarning, match=f"`{keyword}` at"):
        grammar.codec.grammar(grammar.tools, dialect=dialect)


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (INTEGER | {"multipleOf": 5}, 15, 16),
        (STRING | {"minLength": 3}, "<p>", "ab"),
        (STRING | {"pattern": "b"}, "<b>", "a"),
        (STRING | {"pattern": "^a+$", "maxLength": 2}, "aa", "aaa"),
        ({"anyOf": [STRING, INTEGER | {"minimum": 5}]}, "3 m", 3),
    ],
)
def test_what_only_llguidance_enforces_is_reported_for_xgrammar(dialect, schema, valid, invalid):
    grammar = Grammar("minimax-m2", holding(schema), dialect)
    assert fit(grammar, valid)
    assert fit(grammar, invalid) == bool(grammar.gaps) == (dialect == "xgrammar")


def test_walks_under_random_schemas_validate_unless_a_gap_is_reported(dialect):
    checked = 0
    for seed in range(120):
        rng = random.Random(seed)
        name = rng.choice(["json", "antml", "qwen3-xml", "kimi-k3", "gemma-4", "llama-4"])
        tools = [tool("f", random_schema(rng))]
        try:
            grammar = Grammar(name, tools, dialect, "required", parallel_calls=False)
        except ToolError as error:
            assert "no value that can be written" in str(error)
            continue
        for text, completion in [] if grammar.gaps else grammar.walks(6, limit=400):
            assert not completion.problems, text
            assert not grammar.tools.check(*completion.tool_calls), text
            checked += 1
    assert checked > 100


def test_a_recursive_schema_holds_at_any_depth(dialect):
    grammar = Grammar("json", [tool("f", EXPRESSION)], dialect)
    good, bad = 1, "1"
    for _ in range(12):
        good, bad = ({"op": "b", "of": inner} for inner in (good, bad))
    assert fit(grammar, good) and not fit(grammar, bad)


@pytest.mark.filterwarnings("ignore::formats.grammar.GrammarWarning")
@pytest.mark.parametrize("keyword", ["allOf", "anyOf", "oneOf", "prefixItems"])
def test_references_that_double_at_each_level_stay_small(dialect, keyword):
    assert len(formats.get("antml").grammar([tool("f", exploding(keyword))], "any", dialect)) < 5e4


def test_a_long_chain_of_references_is_no_deep_recursion(dialect):
    defs = {f"d{n}": record(a=ref(f"d{n + 1}"), b=ref(f"d{n + 1}")) for n in range(1500)}
    schema = record(x=ref("d0")) | {"$defs": defs | {"d1500": INTEGER}}
    assert len(formats.get("json").grammar([tool("f", schema)], dialect=dialect)) < 500 * 1500


@pytest.mark.parametrize("name", CORE)
def test_a_thousand_tools_fit_in_one_grammar(name, dialect):
    grammar = Grammar(name, [tool(f"f{n}", record(x=INTEGER)) for n in range(1000)], dialect)
    assert grammar.admits(ToolCall("f999", {"x": 1})) and not grammar.admits(ToolCall("f1000", {}))


def example(schema, rng, order):
    """A valid value, for the keywords that the MCP tools use."""
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return example(rng.choice(branches), rng, order)
    if "enum" in schema:
        return rng.choice(schema["enum"])
    kind = schema.get("type", "string")
    match rng.choice(kind) if isinstance(kind, list) else kind:
        case "object":
            listed = schema.get("properties", {})
            keys = [k for k in listed if k in schema.get("required", ()) or rng.random() < 0.7]
            return {key: example(listed[key], rng, order) for key in order(keys)}
        case "array":
            return [example(schema.get("items", {}), rng, order) for _ in range(2)]
        case "integer" | "number":
            return schema.get("maximum", 42)
        case other:
            return {"string": 'a "<b>"\n', "boolean": True, "null": None}[other]


@pytest.mark.parametrize("name", CORE)
def test_real_tools_compile_singly_and_together_and_accept_valid_calls(name, dialect):
    tools = json.loads(shared_path("transcripts/mcp_github_tools.json").read_bytes())["tools"]
    together, rng = Grammar(name, tools, dialect, "required"), random.Random(0)
    order = (lambda keys: rng.sample(keys, len(keys))) if dialect == "llguidance" else list
    assert len(tools) == 117
    for each in tools:
        calls = (
            ToolCall(each["name"], example(each["inputSchema"], rng, order)) for _ in range(99)
        )
        call = next(call for call in calls if not together.tools.check(call))
        assert together.admits(call) and Grammar(name, [each], dialect).admits(call), call
    loose = {gap.tool for gap in together.gaps}
    for text, completion in together.walks(15, limit=3000):
        assert completion.tool_calls and not completion.problems, text
        assert not any(
            together.tools.check(c) for c in completion.tool_calls if c.name not in loose
        )
