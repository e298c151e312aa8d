"""The engine against the reference grammars, on text that is written from them and then damaged."""

import re
from itertools import pairwise

from hypothesis import event, given, note
from hypothesis import strategies as st

from tests.engine.streaming import outline, parse_every_way, stream
from tests.reference.agreement import check_agreement
from tests.reference.conversations import rendered_reply
from tests.reference.references import TAG, every_format, examples
from tests.reference.tools import OPTIONS
from tests.reference.writing import Writer

# A text takes hundreds of choices, so Hypothesis draws only their seed.
randoms = st.randoms(use_true_random=True)


def agree(reference, codec, text):
    note(repr(text))
    completion = codec.parse(text, **OPTIONS)
    is_accepted = check_agreement(reference, text, completion)
    event(f"accepted: {is_accepted}, with calls: {bool(completion.tool_calls)}")
    return completion


@every_format
@examples(15)
@given(random=randoms)
def test_they_agree_on_generated_text(reference, codec, random):
    agree(reference, codec, "".join(Writer(reference.strict, random).pieces()))


@every_format
@examples(15)
@given(random=randoms)
def test_they_agree_on_damaged_text(reference, codec, random):
    writer = Writer(reference.strict, random)
    agree(reference, codec, writer.damaged(writer.pieces()))


@every_format
@examples(15)
@given(random=randoms)
def test_a_damaged_call_is_never_taken_for_text(reference, codec, random):
    reply = rendered_reply(codec, {"text": "a b", "count": 12, "items": [{"k": "v"}]})
    opening, name, rest = reply.partition("save")
    damaged = Writer(reference.strict, random).damaged(re.findall(rf"{TAG}|\w+|\W", rest))
    completion = agree(reference, codec, opening + name + damaged)
    assert completion.tool_calls or completion.problems


@every_format
@examples(6)
@given(random=randoms, finish_reason=st.sampled_from(["stop", "length"]))
def test_any_split_gives_the_same_result(reference, codec, random, finish_reason):
    writer = Writer(reference.strict, random)
    text = writer.damaged(writer.pieces())
    if finish_reason == "length":
        text = text[: random.randint(0, len(text))]
    note(repr(text))
    whole = parse_every_way(codec, text, finish_reason, **OPTIONS)
    for data in (text, text.encode()):
        cuts = sorted(random.choices(range(len(data) + 1), k=5))
        pieces = [data[start:end] for start, end in pairwise([0, *cuts, len(data)])]
        assert outline(stream(codec, pieces, finish_reason, **OPTIONS)) == outline(whole)
