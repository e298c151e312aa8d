import copy
import json
import random

import pytest

from formats import RepairError, ToolCall, Toolset
from tests.shared import shared_records
from tests.tools.generating import random_schema, random_value
from tests.tools.samples import (
    BOOLEAN,
    EDIT,
    EXPRESSION,
    INTEGER,
    INVENTED_KEYS,
    NULL,
    NUMBER,
    STRING,
    array,
    exploding,
    nested,
    record,
    toolset,
)

REFUSED = object()
OPTIONS = record(["filePath"], filePath=STRING, limit=INTEGER, note=STRING, tags=array(STRING))


def outcome(tools, arguments, name="f", **options):
    """The repaired arguments as JSON text, in which 1, 1.0 and true differ."""
    try:
        repaired = tools.repair(name, arguments, **options)
    except RepairError:
        return REFUSED
    assert tools.check(ToolCall(name, repaired.arguments)) == []
    return as_text(repaired.arguments)


def as_text(expected):
    return expected if expected is REFUSED else json.dumps(expected, sort_keys=True)


def as_x(expected):
    return as_text(expected if expected is REFUSED else {"x": expected})


def test_the_cases_from_bug_reports():
    for case in shared_records("cases/repair.jsonl"):
        tools = Toolset([case["tool"]])
        expected = REFUSED if case["expected"] is None else case["expected"]
        assert outcome(tools, case["arguments"], tools[0].name) == as_text(expected), case["id"]


@pytest.mark.parametrize(
    ("schema", "written", "expected"),
    [
        (INTEGER, '"14"', 14),
        (INTEGER, '"14.0"', 14),
        (INTEGER, "1e2", 100),
        (INTEGER, '"9007199254740993"', 9007199254740993),
        (INTEGER, "9007199254740993.0", REFUSED),
        (INTEGER, '"007"', REFUSED),
        (INTEGER, '"1,000"', REFUSED),
        (INTEGER, "true", REFUSED),
        (INTEGER, "null", REFUSED),
        (INTEGER, "[1]", REFUSED),
        ({**INTEGER, "minimum": 1}, '"0"', REFUSED),
        (NUMBER, '"0.50"', 0.5),
        (NUMBER, "2.0", 2.0),
        (NUMBER, '"0.12345678901234567890"', REFUSED),
        (NUMBER, '"NaN"', REFUSED),
        (NUMBER, "1e999", REFUSED),
        (BOOLEAN, '"FALSE"', False),
        (BOOLEAN, '"yes"', REFUSED),
        (BOOLEAN, "1", REFUSED),
        (STRING, "3.10", "3.10"),
        (STRING, "true", "true"),
        (STRING, "null", REFUSED),
        (STRING, '{"a": 1}', REFUSED),
        (STRING, '{"x": "a"}', "a"),
        (STRING, '"[1]"', "[1]"),
        ({"enum": [1, 2]}, '"2"', 2),
        ({"enum": ["1", "2"]}, "2", "2"),
        ({"enum": ["low"]}, '"Low"', REFUSED),
        (array(STRING), '"17"', ["17"]),
        (array(STRING), "\"['a', 'b']\"", ["a", "b"]),
        (array(STRING), json.dumps(json.dumps('["a"]')), ["a"]),
        (array(STRING), r'"[\"a\", \"b"', REFUSED),
        (array(STRING), '""', REFUSED),
        (array(INTEGER), '"17"', [17]),
        (array(record(a=INTEGER)), r'["{\"a\": 1}"]', [{"a": 1}]),
        (array(record(a=INTEGER)), '[{"item": {"A": "1"}}]', [{"a": 1}]),
        (array(array(INTEGER)), "[1, 2]", REFUSED),
        ({"type": "array", "prefixItems": [STRING, INTEGER]}, '[1, "1", 1]', ["1", 1, 1]),
        ({"type": "object", "additionalProperties": INTEGER}, '{"k": "1"}', {"k": 1}),
        ({"anyOf": [INTEGER, NULL]}, '"null"', None),
        ({"anyOf": [INTEGER, STRING]}, '"5"', "5"),
        ({"anyOf": [STRING, INTEGER]}, "5.0", 5),
        ({"anyOf": [array(INTEGER), INTEGER]}, '"5"', 5),
        ({"anyOf": [array(INTEGER), STRING]}, "5", REFUSED),
        (
            {"allOf": [record(a=INTEGER), record(b=STRING)]},
            '{"a": "1", "b": 1}',
            {"a": 1, "b": "1"},
        ),
    ],
)
def test_a_value_is_converted_only_without_loss_or_doubt(schema, written, expected):
    assert outcome(toolset(record(["x"], x=schema)), f'{{"x": {written}}}') == as_x(expected)


def test_a_float_whose_spelling_is_gone_is_no_string():
    assert outcome(toolset(record(x=STRING)), {"x": 3.10}) is REFUSED


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('"a\n\tb"', "a\n\tb"),
        (r'"\d+ \"\w\""', r'\d+ "\w"'),
        (r'"\usepackage{x}"', r"\usepackage{x}"),
        (r'"[\x00-\x1f]\d"', r"[\x00-\x1f]\d"),
        (r'"C:\Users\My Files\new\temp.txt"', r"C:\Users\My Files\new\temp.txt"),
        (r'"C:\uber"', r"C:\uber"),
        (r'"C:\temp"', "C:\temp"),
        (r'"C:\data\nAll good"', REFUSED),
        (r'"C:\Users\Jos\u00e9"', REFUSED),
        (r'"C:\data\"', REFUSED),
        (r'"src\data\new"', REFUSED),
        (r'"\\server\share"', REFUSED),
        (r'"\frac{\alpha}{2}"', REFUSED),
        (r'"x = \"\d\"\nprint(x)"', REFUSED),
        (r'["C:\data", "C:\temp"]', REFUSED),
        (r'["src\data.py", "src\test.py"]', REFUSED),
        (r'["\d", "\bword\b"]', REFUSED),
        (r'["\d", "one\ntwo"]', [r"\d", "one\ntwo"]),
        (r'''"it\'s"''', "it's"),
        (r'''"x = 'it\'s'"''', REFUSED),
        (r"'it\'s \xe9 \U0001f30a'", "it's é 🌊"),
        (r'"\x1b[0m"', REFUSED),
        (r'"\u{1F30A} \U0001F30A \uu00e9"', "🌊 🌊 é"),
        (r'"\ud83c\\udf0a \ud83cudf0a"', "🌊 🌊"),
        (r'"\u00e"', REFUSED),
        (r'"\u{110000}"', REFUSED),
        (r'"\udf0a\ud83c"', REFUSED),
        ('"\ud83c"', REFUSED),
        ('"say "hi" now"', REFUSED),
        ('"a" "b"', REFUSED),
        ("(1, None, True,)", [1, None, True]),
        ("(1)", REFUSED),
        ("{a: 1, 'a': 1}", {"a": 1}),
        ('{"a": 1, "a": true}', REFUSED),
        ("[1 2]", REFUSED),
        ("[1,, 2]", REFUSED),
        ("[1, ...]", REFUSED),
        ("word", REFUSED),
        ("1}", REFUSED),
        ('1}{"x": 2', REFUSED),
        pytest.param("[" * 100_000, REFUSED, id="endless nesting"),
        pytest.param("[" * 70 + "]" * 70, REFUSED, id="deep nesting"),
    ],
)
def test_broken_text_is_read_only_if_it_has_one_reading(written, expected):
    assert outcome(toolset(record(x={})), f'{{"x": {written}}}') == as_x(expected)


def test_text_that_is_cut_anywhere_is_refused():
    tools, text = toolset(record(x={})), """{"x": ['a}', {"b": "c\\"}"}, 12, True],}"""
    assert outcome(tools, text) == as_x(["a}", {"b": 'c"}'}, 12, True])
    for end in range(1, len(text)):
        assert outcome(tools, text[:end]) is REFUSED


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"FILE-PATH": "a"}, {}),
        ({"file": "a", "file_path": "a"}, {}),
        ({"filePath": "a", "file": ""}, {}),
        ({"file": "a", "file_path": "b"}, REFUSED),
        ({"filePath": "", "file": "a"}, REFUSED),
        ({"path": "a"}, REFUSED),
        ({"filePath": "a", "limit": "None", "tags": {}, "note": None}, {}),
        ({"filePath": "a", "note": "", "tags": []}, {"note": "", "tags": []}),
        ({"filePath": "a", "limit": "many"}, REFUSED),
        ({"filePath": "a", "p": None, "q": [], "r": {}}, {}),
        ({"filePath": "a", "dry_run": False}, REFUSED),
        ({"filePath": "a", "offset": 0}, REFUSED),
        ({"input": {"params": {"filePath": "a"}}}, {}),
        ({"name": "f", "arguments": '{"filePath": "a"}'}, {}),
        ({"name": "g", "arguments": {"filePath": "a"}}, REFUSED),
        ([{"filePath": "a"}], {}),
        ([{"filePath": "a"}, {"filePath": "b"}], REFUSED),
        ('```json\n{"filePath": "a"}\n```', {}),
        ({"filePath": "a", "note": "\ud83c\udf0a"}, {"note": "🌊"}),
        ({"filePath": "\ud83c"}, REFUSED),
        ({"filePath": {"a"}}, REFUSED),
        ("", REFUSED),
        ("5", REFUSED),
    ],
)
def test_keys_are_renamed_unwrapped_or_dropped(arguments, expected):
    tools = toolset(OPTIONS, aliases={"f": {"file": "filePath"}})
    expected = expected if expected is REFUSED else {"filePath": "a", **expected}
    assert outcome(tools, arguments) == as_text(expected)


def test_a_key_that_could_be_either_of_two_is_refused():
    assert outcome(toolset(record(userId=STRING, user_id=STRING)), {"UserID": "a"}) is REFUSED


@pytest.mark.parametrize(
    ("key", "value", "is_dropped"),
    [
        *((key, "text", not key.startswith(("old", "new"))) for key in INVENTED_KEYS),
        ("dry_run", True, True),
        ("path_exists", True, True),
        ("path", "other.txt", False),
        ("second_old_text", "c", False),
        ("newTxt", "c", False),
        ("children", [{"oldText": "c", "newText": "d"}], False),
        ("more", '{"oldText": "c", "newText": "d"}', False),
    ],
)
def test_drop_unknown_drops_a_key_unless_it_looks_like_payload(key, value, is_dropped):
    edit = {"oldText": "a", "newText": "b"}
    tools, arguments = toolset(EDIT), {"path": "p", "edits": [{**edit, key: value}]}
    expected = {"path": "p", "edits": [edit]} if is_dropped else REFUSED
    assert outcome(tools, arguments) is REFUSED
    assert outcome(tools, arguments, drop_unknown=True) == as_text(expected)


def test_every_fix_is_listed():
    text = '{"path": 5, "edits": {"old_text": "a", "newText": "b", "id": null},}'
    assert [str(fix) for fix in toolset(EDIT).repair("f", text).fixes] == [
        "$: removed a trailing comma",
        "$.path: wrote 5 as a string",
        "$.edits: put one item in a list",
        '$.edits[0].old_text: read the key as "oldText"',
        "$.edits[0].id: removed an unknown key that held null",
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("F", "{}", 'the nearest is "f"'),
        ("f", '{"path": "p"', "cut off"),
        ("f", '{"path": "p"}', r"\$.edits: required key is missing"),
        ("f", '{"path": "p", "edits": [5]}', r"\$.edits\[0\]: expected object, got 5"),
        ("f", r'{"path": "a\data\new"}', r'backslashes in "a\\data\\new"'),
    ],
)
def test_a_refusal_names_its_cause(name, arguments, cause):
    with pytest.raises(RepairError, match=cause):
        toolset(EDIT).repair(name, arguments)


def test_a_free_form_tools_text_is_never_touched():
    repaired = Toolset([{"type": "custom", "name": "f"}]).repair("f", "{'a': 1,}")
    assert (repaired.arguments, repaired.fixes) == ({"input": "{'a': 1,}"}, [])


@pytest.mark.parametrize(
    ("schema", "given", "expected"),
    [
        (exploding("allOf"), "1", 1),
        (exploding("anyOf"), "1", 1),
        (record(x={"pattern": "^(a|aa)+$"}), "a" * 100 + "b", REFUSED),
        (
            record(x={"allOf": [{"anyOf": [{**INTEGER}, {**NUMBER}]} for _ in range(40)]}),
            "1",
            REFUSED,
        ),
        (EXPRESSION, *(nested(60, lambda of: {"of": of, "op": "c"}, core) for core in ("1", 1))),
    ],
)
def test_schemas_that_explode_are_mended_or_refused_at_once(schema, given, expected):
    assert outcome(toolset(schema), {"x": given}) == as_x(expected)


@pytest.mark.parametrize("seed", range(20))
def test_repair_is_valid_idempotent_and_leaves_valid_arguments_alone(seed):
    rng, mended = random.Random(seed), 0
    for _ in range(40):
        schema = random_schema(rng)
        tools = toolset(schema, closed=seed % 4 > 0)
        for _ in range(15):
            arguments = {"a": random_value(rng)}
            before, is_valid = copy.deepcopy(arguments), not tools.check(ToolCall("f", arguments))
            result = outcome(tools, arguments)
            assert arguments == before
            if is_valid:
                assert result is not REFUSED, (schema, arguments)
                assert json.loads(result) == arguments, schema
            if result is not REFUSED:
                assert tools.repair("f", result).fixes == [], (schema, arguments)
                mended += not is_valid
    assert mended


@pytest.mark.parametrize("seed", range(5))
def test_a_string_that_was_valid_in_its_place_is_never_altered(seed):
    rng, tools = random.Random(seed), toolset(EDIT)
    pieces = [*"\\\"'\n\t{}[],:nu 0é🌊", "True", "null", "\\u00e9", "C:\\", ",}", "```"]
    for _ in range(200):
        path, old, new = ("".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(3))
        edit = {"oldText": old, "newText": new}
        text = json.dumps(valid := {"path": path, "edits": [edit]})
        for broken in (
            text[:-1] + ",}",
            text + text,
            repr(valid),
            json.dumps(text),
            {"path": path, "edits": json.dumps([edit])},
            {"arguments": {"Path": path, "edits": {"old_text": old, "newText": new, "id": ""}}},
        ):
            assert outcome(tools, broken) == as_text(valid), broken
