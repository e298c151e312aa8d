import pytest

from formats import Conversation, Envelope, Hosted, Media, Message, Reasoning, Text, ToolResult
from formats.errors import UsageError
from formats.losses import cannot_hold, count_envelopes, without
from formats.report import Report
from tests.shapes.records import outline, reply

IMAGE = Media("image", "https://example.com/a.png")
SEARCH = Hosted("web_search", Envelope("anthropic", {}))
CONVERSATION = Conversation(
    (
        Message("user", (IMAGE,)),
        reply(Reasoning("hm"), SEARCH),
        Message("tool", (ToolResult((Text("see"), IMAGE)),)),
    ),
    hosted_tools=(SEARCH,),
)


@pytest.mark.parametrize("kinds", ["media,hosted, reasoning", ["media", "hosted", "reasoning"]])
def test_dropping_reaches_results_and_tools_and_is_counted(kinds):
    report = Report()
    left = without(CONVERSATION, kinds, report)
    assert outline(left) == [("user",), ("tool", ["see"])]
    assert left.hosted_tools == ()
    assert sorted(report.values()) == [1, 2, 2]


def test_other_kinds_stay():
    assert outline(without(CONVERSATION, "reasoning"))[1] == ("assistant", "hosted: web_search")


def test_an_unknown_kind_is_wrong_usage():
    with pytest.raises(UsageError, match="'images': choose from media, hosted, reasoning"):
        without(CONVERSATION, "images")


def test_a_refusal_names_the_message_the_cause_and_the_way_out():
    assert str(cannot_hold("json", 2, IMAGE)) == (
        "message 3: json cannot hold an image; leave it out with --drop media "
        '(drop="media" in Python)'
    )


def test_only_fields_that_say_something_to_another_shape_are_counted():
    signed = Reasoning("hm", Envelope("anthropic", {"signature": "s", "cache_control": None}))
    for target, expected in [("json", {"`signature` fields left out": 1}), ("anthropic", {})]:
        report = Report()
        count_envelopes(Conversation((reply(signed),)), target, report)
        assert report == expected
