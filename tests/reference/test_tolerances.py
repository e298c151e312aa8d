"""Each tolerance: the strict grammar rejects it, the engine reads it, and the docs list it."""

import re

import pytest

from tests.reference.grammar import GRAMMARS, Rejected
from tests.reference.reading import Call, Reader, calls_of
from tests.reference.references import BY_FORMAT, TOLERANCES
from tests.reference.tools import OPTIONS, types_of

DOCS = GRAMMARS.parents[2] / "docs" / "tolerances.md"
BARE = Call("save", {})
QUOTED = '<invoke name="f">\n<parameter name="a">1</parameter>\n</invoke>'
MENTION = 'Open it with <parameter name="text">, then write.'


def invoking(value):
    return (
        f'<function_calls><invoke name="save"><parameter name="text">{value}</parameter></invoke>'
    )


def saving(text):
    return Call("save", {"text": text})


CASES = {
    "Loose section": [
        ("antml", invoking("x"), saving("x")),
        ("mistral-v7", '[TOOL_CALLS][{"name": "save", "arguments": {}}', BARE),
    ],
    "Loose envelope": [
        ("json", '<tool_call>{"arguments": {}, "name": "save"}</tool_call>', BARE),
        ("json", '<tool_call>{"type": "function", "name": "save"}</tool_call>', BARE),
    ],
    "Loose header": [
        ("harmony", "<|channel|>final to=functions.save<|message|>{}<|call|>", BARE),
        ("harmony", "<|channel|>commentary to=functions.save as json<|message|>{}", BARE),
    ],
    "Loose id": [
        ("mistral-v11", "[TOOL_CALLS]save[CALL_ID]call_1[ARGS]{}", BARE),
        (
            "kimi-k2",
            "<|tool_calls_section_begin|><|tool_call_begin|>save:0<|tool_call_argument_begin|>{}"
            "<|tool_call_end|><|tool_calls_section_end|>",
            BARE,
        ),
    ],
    "Odd name": [
        ("glm-4.7", "<tool_call> files/save </tool_call>", Call("files/save", {})),
        ("llama-4", "[save($x=1)]", Call("save", {"$x": 1})),
    ],
    "Quoted tags": [
        ("antml", invoking(QUOTED) + "</function_calls>", saving(QUOTED)),
        ("antml", invoking(MENTION) + "</function_calls>", saving(MENTION)),
    ],
    "Missing value closer": [
        (
            "qwen3-xml",
            "<tool_call>\n<function=save>\n<parameter=text>\nx\n<parameter=count>\n1\n"
            "</function>\n</tool_call>",
            Call("save", {"text": "x", "count": 1}),
        ),
        ("glm-4.7", "<tool_call>save<arg_key>text</arg_key><arg_value>x</tool_call>", saving("x")),
    ],
    "Missing call opener": [("qwen3-xml", "<function=save>\n</function>\n</tool_call>", BARE)],
    "Call in open reasoning": [
        ("qwen3-xml", "<think>Hm.<tool_call><function=save></function></tool_call>", BARE)
    ],
    "Self-closing call": [
        (
            "deepseek-v4",
            '<｜DSML｜tool_calls><｜DSML｜invoke name="save"/></｜DSML｜tool_calls>',
            BARE,
        )
    ],
    "Unknown type": [
        (
            "kimi-k3",
            '<|open|>tools<|sep|><|open|>call tool="save" index="1"<|sep|>'
            '<|open|>argument key="count" type="integer"<|sep|>1<|close|>argument<|sep|>'
            "<|close|>call<|sep|><|close|>tools<|sep|>",
            Call("save", {"count": 1}),
        )
    ],
    "Line break in a string": [("llama-4", '[save(text="a\nb")]', saving("a\nb"))],
    "JSON constants": [("llama-4", "[save(flag=true)]", Call("save", {"flag": True}))],
    "Text after a call": [("llama-3", '{"name": "save", "parameters": {}} Done.', BARE)],
}


@pytest.mark.parametrize(
    ("name", "text", "call"),
    [pytest.param(*case, id=title) for title, cases in CASES.items() for case in cases],
)
def test_only_the_strict_grammar_rejects_a_tolerance(name, text, call):
    reference = BY_FORMAT[name]
    with pytest.raises(Rejected):
        reference.read(text)
    assert Reader(reference.lenient, types_of).reply(text).calls == (call,)
    completion = reference.codec(name).parse(text, **OPTIONS)
    assert (calls_of(completion), completion.problems) == ((call,), [])


def test_the_grammars_and_the_docs_list_the_same_tolerances():
    sources = [path.read_text(encoding="utf-8") for path in GRAMMARS.iterdir()]
    lenient = "".join(source.partition(TOLERANCES)[2] for source in sources)
    assert set(re.findall(r"\n\n// (.*)", "\n" + lenient)) == set(CASES)
    assert set(re.findall(r"^\| \*\*(.*?)\*\*", DOCS.read_text(encoding="utf-8"), re.M)) == set(
        CASES
    )
