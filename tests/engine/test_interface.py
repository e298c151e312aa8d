"""What the parser does with odd input and odd use."""

import gc
import json
import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import formats
from formats import TextDelta, UsageError
from formats._core import dumps, loads, new_call_id
from tests.engine.spelling import HARMONY, SPELLINGS
from tests.engine.streaming import calls_of, outline, parse_every_way, random_pieces, stream

JSON = SPELLINGS[0]
CODEC = JSON.codec


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ("a\ud800b\udc00", "a\ufffdb\ufffd"),
        (b"a\xff\xe6\xa0b\xf0\x9f", "a\ufffd\ufffdb\ufffd"),
        (bytearray("é".encode()), "é"),
        (memoryview(b"a"), "a"),
        ("a\0b", "a\0b"),
        ("", ""),
    ],
)
def test_any_text_or_bytes_can_be_read(given, read):
    assert CODEC.parse(given).content == read
    assert stream(CODEC, [given[at : at + 1] for at in range(len(given))]).content == read


@pytest.mark.parametrize("escape", [r"\ud800", r"\udc00\ud800", r"\u12", r"\x"])
def test_a_broken_escape_is_a_problem(escape):
    completion = parse_every_way(CODEC, JSON.block(JSON.one(size=f'"{escape} "'), JSON.one()))
    assert [problem.kind for problem in completion.problems] == ["unreadable"]
    assert len(completion.tool_calls) == 1


@pytest.mark.parametrize("wrong", [None, 5, ["a"]])
def test_anything_else_is_a_usage_error(wrong):
    for read in (CODEC.parse, CODEC.parser().feed):
        with pytest.raises(UsageError, match="str or bytes"):
            read(wrong)


def test_a_finished_parser_takes_no_more():
    parser = CODEC.parser()
    parser.feed("Hi")
    parser.finish()
    with pytest.raises(UsageError, match="has finished"):
        parser.feed("!")
    assert (parser.finish(), parser.completion.content) == ([], "Hi")


def test_an_offset_counts_characters():
    text = "格🌊é " * 3 + "\n" + JSON.one(size="[,]")
    [problem] = parse_every_way(CODEC, text).problems
    assert problem.offset == text.index("<tool_call>")


def test_nesting_is_limited_only_by_its_setting():
    text = JSON.one(size="[" * 100_000 + "]" * 100_000)
    assert [problem.kind for problem in CODEC.parse(text).problems] == ["limit"]
    [call] = formats.get("json", max_depth=100_001).parse(text).tool_calls
    assert call.raw.count("[") == 100_000


def test_events_that_are_kept_never_change():
    parser, words = CODEC.parser(), [f"w{number}" for number in range(40)]
    lists, events = [], []
    for number, word in enumerate(words):
        fed = parser.feed(word)
        if number % 5 == 0:
            lists.append(fed)
        elif number % 5 == 1:
            events.append(fed[0])
        elif number % 5 == 2:
            fed[:] = ["changed"] * (number % 3)
        else:
            assert fed == [TextDelta(word)]
    assert lists == [[TextDelta(word)] for word in words[::5]]
    assert events == [TextDelta(word) for word in words[1::5]]


def test_an_empty_list_of_events_belongs_to_its_caller():
    parser = CODEC.parser()
    parser.feed("").append("mine")
    first, second = parser.feed(""), parser.feed("")
    assert first == second == [] and first is not second


def test_events_and_completions_pickle():
    parser = CODEC.parser()
    events = parser.feed(f"<think>a</think>b{JSON.one()}<tool_call>{{") + parser.finish("length")
    assert len(set(map(type, events))) == 6
    assert pickle.loads(pickle.dumps((events, parser.completion))) == (events, parser.completion)


@pytest.mark.parametrize("spelling", [JSON, SPELLINGS[1], HARMONY], ids=lambda each: each.format)
def test_eight_threads_get_the_results_of_one(spelling):
    codec, tools = spelling.codec, formats.Toolset(spelling.options["tools"])
    # Every fourth is long enough to be parsed without the GIL.
    texts = [spelling.block(spelling.one(f"{n}é" * (9 if n % 4 else 60_000))) for n in range(64)]

    def read(text):
        pieces = random_pieces(text, 0, len(text) // 4)
        return outline(codec.parse(text, tools)), outline(stream(codec, pieces, tools=tools))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, texts)) == list(map(read, texts))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_make_ids_of_their_own():
    new_call_id()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(call_id) != call_id()


def call_id():
    return CODEC.parse(JSON.one()).tool_calls[0].id


def test_parsing_leaves_no_object_behind():
    text = f"<think>a</think>b{JSON.one(size='[1.5, {}]')}{JSON.one(size='[,]')}"

    def blocks_after(rounds):
        for _ in range(rounds):
            assert calls_of(CODEC.parse(text, **JSON.options))
            stream(CODEC, random_pieces(text, 0), **JSON.options)
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(1000)
    assert blocks_after(1000) - before < 300


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.text() | st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


@given(values)
def test_json_is_written_and_read_as_python_does(value):
    assert dumps(value) == json.dumps(value, ensure_ascii=False)
    assert dumps(value, True) == json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    assert repr(loads(json.dumps(value))) == repr(loads(dumps(value))) == repr(value)


@given(
    st.lists(st.sampled_from(["abcdefgh", "\x7f", "é", "ÿ", "Ā", "ж", "潮汐表显", "\uffff", "🌊"]))
)
def test_strings_of_every_width_equal_pythons_own(runs):
    text = "".join(runs)
    for given_as in (str, str.encode):
        completion = CODEC.parse(given_as(f"é.{text}.{JSON.one(text)}"))
        assert (completion.content, calls_of(completion)[0][1]["body"]) == (f"é.{text}.", text)
        assert completion.tool_calls[0].raw == dumps({"body": text, "size": 1})


@pytest.mark.parametrize("spelling", [JSON, SPELLINGS[7], HARMONY], ids=lambda each: each.format)
@pytest.mark.parametrize("written", ['{"body": "x",}', "{'body': 'x'}", r'"{\"body\": \"x\"}"'])
def test_broken_arguments_can_be_handed_to_repair(spelling, written):
    text = spelling.block().replace('{"body": "x", "size": 1}', written)
    [problem] = parse_every_way(spelling.codec, text).problems
    assert (problem.name, problem.arguments) == ("save", written)
    tools = formats.Toolset(spelling.options["tools"])
    assert tools.repair(problem.name, problem.arguments).arguments == {"body": "x"}


def test_arguments_that_are_cut_off_cannot_be_repaired():
    text, tools = JSON.one("rm -rf {a}", "{}"), formats.Toolset(JSON.options["tools"])
    for end in range(text.index("rm"), text.index("}}}") + 2):
        [problem] = CODEC.parse(text[:end], finish_reason="length").problems
        with pytest.raises(formats.RepairError):
            tools.repair(problem.name, problem.arguments)


def test_a_message_quotes_up_to_the_first_wrong_character():
    antml = SPELLINGS[1]
    [problem] = parse_every_way(antml.codec, antml.block().replace('"body"', "'body'")).problems
    assert problem.message == """expected `<parameter name="` but found `<parameter name='`"""
