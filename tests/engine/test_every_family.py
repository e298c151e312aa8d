"""Each kind of fault, in every family to which it applies."""

import json

import pytest

import formats
from tests.engine.spelling import HARMONY, SPELLINGS
from tests.engine.streaming import calls_of, parse_every_way


def families(keep=lambda spelling: True, *, harmony=False):
    chosen = [each for each in SPELLINGS + [HARMONY] * harmony if keep(each)]
    return pytest.mark.parametrize("spelling", chosen, ids=lambda each: each.format)


every_family = families(harmony=True)
with_text = families()
with_reasoning = families(lambda spelling: spelling.think)
with_tags = families(lambda spelling: spelling.value_closer)


def parse(spelling, text, finish_reason="stop"):
    return parse_every_way(spelling.codec, text, finish_reason, **spelling.options)


def saved(body="x", size=1):
    return ("save", {"body": body, "size": size})


def kinds(completion):
    return [problem.kind for problem in completion.problems]


@every_family
@pytest.mark.parametrize(
    "body",
    [
        "",
        "  a\n",
        "\n\tb\n\n",
        "00420",
        "null",
        '{"a": 1}',
        "<p>&amp; 2 < 3</p>",
        '格🌊\\n"\0\r\n',
        "a ``` b",
    ],
)
def test_a_string_is_kept_byte_for_byte(spelling, body):
    completion = parse(spelling, spelling.block(spelling.one(body), spelling.one()))
    assert calls_of(completion) == [saved(body), saved()]
    assert not completion.problems and not completion.content.strip()


@every_family
@pytest.mark.parametrize(
    "size", ["9100000000000000123", "-" + "7" * 60, "-0.25", "1e20", "[1, [2.0], []]"]
)
def test_numbers_are_exact_and_a_wrong_type_is_kept(spelling, size):
    completion = parse(spelling, spelling.block(spelling.one(size=size)))
    assert repr(calls_of(completion)) == repr([saved(size=json.loads(size))])


@every_family
@pytest.mark.parametrize("size", ["1e999", "9" * 4301], ids=["float", "integer"])
def test_an_overflow_is_a_problem_and_the_next_call_is_read(spelling, size):
    completion = parse(spelling, spelling.block(spelling.one(size=size), spelling.one("next")))
    assert calls_of(completion) == [saved("next")]
    assert size in completion.problems[0].text


@every_family
def test_a_key_given_twice_is_a_problem(spelling):
    twice = spelling.one().replace("size", "body")
    completion = parse(
        spelling, spelling.block(spelling.one("before"), twice, spelling.one("after"))
    )
    assert calls_of(completion) == [saved("before"), saved("after")]
    assert [problem.message for problem in completion.problems] == ['the key "body" is given twice']


@every_family
def test_an_unknown_tool_keeps_its_name(spelling):
    completion = parse(spelling, spelling.block(spelling.one(name="mcp__sea-charts.v2__get")))
    assert calls_of(completion) == [("mcp__sea-charts.v2__get", saved()[1])]


@every_family
def test_a_call_that_is_cut_anywhere_is_no_call(spelling):
    first, second = spelling.one("first"), spelling.one("rm -rf /tmp/build/cache", "120")
    text = spelling.block(first, second)
    start = text.index(second)
    kept = [] if spelling.format == "llama-4" else [saved("first")]
    for end in range(text.index("rm -rf"), start + len(second.removesuffix("<|call|>"))):
        completion = parse(spelling, text[:end], "length")
        assert calls_of(completion) == kept
        assert kinds(completion) == ["cut_off"]
        assert completion.problems[0].text.endswith(text[text.index("rm -rf") : end])


@every_family
def test_long_arguments_stream_as_they_arrive(spelling):
    text = spelling.block(spelling.one("one two three", "[[1, 2], [3, 4]]"))
    parser, sent, at = spelling.codec.parser(**spelling.options), "", 0
    for seen in ("one two", "[[1, 2], ["):
        end = text.index(seen) + len(seen)
        events = parser.feed(text[at:end])
        sent += "".join(each.text for each in events if isinstance(each, formats.ArgumentsDelta))
        assert sent.endswith(seen)
        at = end


@every_family
def test_markers_inside_a_string_are_text(spelling):
    if spelling.quoting == "verbatim":
        body = "<|tool_call>call:f{}<tool_call|> and <channel|>"
    else:
        body = f"Calls look like this:\n{spelling.block()}\nand end with {spelling.codec.stop[0]}."
    assert calls_of(parse(spelling, spelling.block(spelling.one(body)))) == [saved(body)]


@every_family
def test_a_stop_token_that_was_left_in_is_not_text(spelling):
    for stop in spelling.codec.stop:
        completion = parse(spelling, spelling.block() + stop)
        assert (calls_of(completion), completion.content, completion.problems) == (
            [saved()],
            "",
            [],
        )


@every_family
def test_limits_are_reported_at_once(spelling):
    codec = formats.get(spelling.format, max_depth=5, max_call_bytes=400)
    for call in (spelling.one(size="[" * 5 + "!"), spelling.one("a" * 400 + "!")):
        text = spelling.block(call)
        events = codec.parser(**spelling.options).feed(text[: text.index("!")])
        assert events[-1].kind == "limit"
        completion = parse_every_way(codec, text, **spelling.options)
        assert not completion.tool_calls and kinds(completion)[0] == "limit"
    within = spelling.block(spelling.one(size="[[[[]]]]"))
    assert codec.parse(within, **spelling.options).tool_calls


@every_family
@pytest.mark.parametrize("limit", [1, 12, 40])
def test_a_limit_may_fall_inside_the_opener(spelling, limit):
    codec = formats.get(spelling.format, max_call_bytes=limit)
    completion = parse_every_way(codec, spelling.block(spelling.one("a" * 40)), **spelling.options)
    assert not completion.tool_calls and kinds(completion)[0] == "limit"


@with_text
def test_text_around_calls_is_joined_as_it_stands(spelling):
    completion = parse(spelling, f"Before. {spelling.block()} After.")
    assert (completion.content, calls_of(completion)) == ("Before.  After.", [saved()])
    assert [type(part).__name__ for part in completion.parts] == ["Text", "ToolCall", "Text"]


@with_text
@pytest.mark.parametrize("fence", ["```", "~~~~"])
def test_a_call_in_a_fence_is_text(spelling, fence):
    example = spelling.block().replace("```", "~~~") if fence == "```" else spelling.block()
    quoted = f"Like so:\n{fence}xml\n{example}\n{fence}"
    for gap in ("", "\nNow.\n"):
        completion = parse(spelling, quoted + gap + spelling.block(spelling.one("real")))
        assert completion.content.strip() == (quoted + gap).strip()
        assert (calls_of(completion), completion.problems) == ([saved("real")], [])


@families(lambda spelling: "```" not in spelling.call)
def test_a_call_in_a_span_is_text(spelling):
    for body in ("x", "echo `date`"):
        text = "Write `" + spelling.block(spelling.one(body)).replace("\n", "") + "` to call."
        completion = parse(spelling, text)
        assert (completion.content, completion.tool_calls, completion.problems) == (text, [], [])


@families(lambda spelling: "```" not in spelling.call)
@pytest.mark.parametrize(("stray", "quote"), [("`", "``"), ("``", "`"), ("` ```", "``")])
def test_a_stray_backtick_hides_no_span(spelling, stray, quote):
    text = f"The {stray} key: {quote}" + spelling.block().replace("\n", "") + f"{quote} calls."
    completion = parse(spelling, text)
    assert (completion.content, completion.tool_calls, completion.problems) == (text, [], [])


@with_text
@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("body", ["x", "echo `date`"])
def test_a_stray_backtick_hides_no_call(spelling, gap, body):
    completion = parse(spelling, f"The ` key.{gap}{spelling.block(spelling.one(body))}")
    assert (completion.content.strip(), calls_of(completion)) == ("The ` key.", [saved(body)])


@families(lambda spelling: "```" not in spelling.call)
def test_a_call_in_a_fence_that_never_closes_is_doubtful(spelling):
    completion = parse(spelling, f"Run:\n```\n{spelling.block()}")
    assert (completion.tool_calls, kinds(completion)) == ([], ["doubtful"])
    assert completion.problems[0].candidate.arguments == saved()[1]


@with_reasoning
def test_a_draft_in_reasoning_that_closes_is_reasoning(spelling):
    thought = f"Perhaps\n{spelling.block(spelling.one('draft'))}\nor not."
    completion = parse(spelling, thought.join(spelling.think) + spelling.block())
    assert (completion.reasoning, calls_of(completion), completion.problems) == (
        thought,
        [saved()],
        [],
    )


@with_reasoning
def test_a_call_in_reasoning_that_is_cut_off_is_doubtful(spelling):
    completion = parse(spelling, f"{spelling.think[0]}Perhaps{spelling.block()}or", "length")
    assert (completion.reasoning, completion.tool_calls) == ("Perhapsor", [])
    assert completion.problems[0].candidate.arguments == saved()[1]


@every_family
def test_a_reply_that_goes_on_from_its_prompt_keeps_its_leading_space(spelling):
    codec = spelling.codec
    prompt = codec.render_prompt(formats.load([{"role": "user", "content": "Capital?"}]))
    if spelling is HARMONY:
        prompt += "<|channel|>final<|message|>"
    elif spelling.think:
        thinking = f"{prompt}{spelling.think[0]}It is"
        assert parse_every_way(codec, " Oslo", prompt=thinking).reasoning == " Oslo"
        prompt = thinking + spelling.think[1]
    assert parse_every_way(codec, " Oslo", prompt=prompt + "It is").content == " Oslo"
    if codec.format.reply.trim:
        assert parse_every_way(codec, " Oslo", prompt=prompt + "\n").content == "Oslo"


@with_reasoning
def test_the_prompt_says_whether_reasoning_is_open(spelling):
    opener, closer = spelling.think
    parse = spelling.codec.parse
    assert parse(f"a{closer}b", prompt=opener).reasoning == "a"
    assert parse("b", prompt=opener + closer).content == "b"


@with_reasoning
def test_reasoning_tags_in_the_middle_of_an_answer_are_text(spelling):
    text = "Thoughts go between {} and {} here.".format(*spelling.think)
    assert parse(spelling, text).content == text


@families(lambda spelling: spelling.format not in ("kimi-k2.6",))
def test_an_opener_that_a_sentence_mentions_is_text(spelling):
    opener = spelling.block()
    opener = opener[: opener.index("]" if opener.startswith("[") else ">") + 1]
    if spelling.format == "kimi-k3":
        opener = spelling.open
    text = f"The {opener} marker opens a call, and {spelling.codec.stop[0]} ends the turn."
    completion = parse(spelling, text)
    assert (completion.content, completion.problems) == (text, [])


@with_text
def test_nothing_after_the_end_of_the_turn_is_a_call(spelling):
    completion = parse(spelling, f"Done.{spelling.codec.stop[0]}\n{spelling.block()}")
    assert (completion.content, completion.tool_calls) == ("Done.", [])
    assert completion.problems[0].text == spelling.block()


@families(lambda spelling: spelling.format not in ("llama-4", "mistral-v3"), harmony=True)
def test_broken_arguments_lose_no_other_call(spelling):
    broken = spelling.one(size="[1,, 2]")
    completion = parse(
        spelling, spelling.block(spelling.one("before"), broken, spelling.one("after"))
    )
    assert calls_of(completion) == [saved("before"), saved("after")]
    assert kinds(completion) == ["unreadable"] and "[1,, 2]" in completion.problems[0].text


@families(
    lambda each: each.quoting == "json" and not each.format.startswith(("llama", "mistral")),
    harmony=True,
)
def test_a_string_that_lacks_its_quote_loses_no_other_call(spelling):
    broken = spelling.one(size='"open')
    completion = parse(spelling, spelling.block(broken, spelling.one("after")))
    assert (calls_of(completion), kinds(completion)) == ([saved("after")], ["unreadable"])


@with_tags
@pytest.mark.parametrize("body", ["End with CLOSER and go on.", "CLOSER", "CLOSER\nCLOSER x"])
def test_a_closer_with_no_structure_after_it_is_text(spelling, body):
    body = body.replace("CLOSER", spelling.value_closer)
    assert calls_of(parse(spelling, spelling.block(spelling.one(body)))) == [saved(body)]


@with_tags
def test_the_closers_of_a_call_inside_a_value_are_text(spelling):
    body = "It ends:\n" + spelling.block().rpartition(spelling.value_closer)[2] + "\nThat is all."
    assert calls_of(parse(spelling, spelling.block(spelling.one(body)))) == [saved(body)]


@with_tags
def test_structure_inside_a_json_string_is_text(spelling):
    ending = spelling.value_closer + spelling.block().rpartition(spelling.value_closer)[2]
    size = [ending.replace("\n", "")]
    text = spelling.block(spelling.one(size=json.dumps(size, ensure_ascii=False)))
    assert calls_of(parse(spelling, text)) == [saved(size=size)]


@with_tags
@pytest.mark.parametrize("which", ["first", "last"])
def test_a_value_closed_by_a_wrong_tag_is_a_problem(spelling, which):
    cut = str.partition if which == "first" else str.rpartition
    before, _, after = cut(spelling.one(), spelling.value_closer)
    completion = parse(spelling, spelling.block(f"{before}</body>{after}", spelling.one("after")))
    assert (calls_of(completion), kinds(completion)) == ([saved("after")], ["unreadable"])


@with_tags
@pytest.mark.parametrize("slip", ["size<", "size\n"])
def test_a_broken_opener_is_not_swallowed_by_the_value_before_it(spelling, slip):
    broken = spelling.one().replace("size", slip + "x")
    completion = parse(spelling, spelling.block(broken, spelling.one("after")))
    assert (calls_of(completion), kinds(completion)) == ([saved("after")], ["unreadable"])


@with_tags
@pytest.mark.parametrize("which", ["first", "last"])
@pytest.mark.parametrize("ending", [">,", ""])
def test_a_damaged_closer_is_not_taken_for_a_missing_one(spelling, which, ending):
    cut = str.partition if which == "first" else str.rpartition
    before, closer, after = cut(spelling.one(), spelling.value_closer)
    completion = parse(spelling, spelling.block(before + closer[:-1] + ending + after))
    assert (completion.tool_calls, len(completion.problems)) == ([], 1)


@families(lambda spelling: "</arg_key>" in spelling.call)
def test_a_key_closed_by_the_wrong_tag_is_a_problem(spelling):
    completion = parse(spelling, spelling.one().replace("size</arg_key>", "size</arg_value>"))
    assert (completion.tool_calls, kinds(completion)) == ([], ["unreadable"])


@with_tags
def test_xml_with_tags_of_the_same_name_is_text(spelling):
    body = "<parameters>\n<parameter>a</parameter>\n<parameter>b</parameter>\n</parameters>"
    assert calls_of(parse(spelling, spelling.block(spelling.one(body)))) == [saved(body)]


@with_tags
def test_a_missing_closer_never_gives_wrong_arguments(spelling):
    completion = parse(
        spelling, spelling.block(spelling.one().replace(spelling.value_closer, "", 1))
    )
    assert len(completion.tool_calls + completion.problems) == 1
    assert all(call.arguments["body"].strip() == "x" for call in completion.tool_calls)


@families(lambda spelling: spelling.open.startswith("<") and spelling.format != "llama-4")
def test_a_call_outside_its_section_is_doubtful(spelling):
    completion = parse(spelling, f"One moment.\n{spelling.one()}")
    assert (completion.content.strip(), completion.tool_calls) == ("One moment.", [])
    assert completion.problems[0].candidate.arguments == saved()[1]
