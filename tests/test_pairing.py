import pytest

from formats import LossError
from formats.pairing import after_their_calls, in_call_order, pair, with_unique_ids
from formats.report import Report
from tests.shapes.records import call, reply, result, user

A, B = call("a", "1"), call("b", "2")


def answers(paired):
    results = [each.text for message in paired.messages for each in message.results]
    return [(text, each and each.name) for text, each in zip(results, paired.calls, strict=True)]


@pytest.mark.parametrize(
    ("messages", "names"),
    [
        ([reply(A, B), result("", "1"), result("", "2")], ["a", "b"]),
        ([reply(A, B), result("", "2"), result("", "1")], ["b", "a"]),
        ([reply(A, B), result(""), result("")], ["a", "b"]),
        ([reply(A, B), result(""), result("", "1")], ["b", "a"]),
        ([reply(call("a"), call("b")), result("", name="b")], ["b"]),
        ([reply(call("a")), result("", name="b")], [None]),
        ([reply(call("a")), result("", "made-up")], ["a"]),
        ([reply(A), result("", "9")], [None]),
        ([reply(A), result("", "1"), result("", "1")], ["a", None]),
        ([reply(A, call("b", "1")), result("", "1"), result("", "1")], ["a", "b"]),
        ([reply(A), user(""), reply(call("b", "1")), result("", "1")], ["b"]),
        ([reply(A), user(""), reply("wait"), result("", "1")], ["a"]),
        ([reply(call("a")), user(""), result("")], [None]),
        ([reply(call("a")), reply(call("b")), result("")], ["b"]),
        ([reply(call("a")), reply(call("b")), result(""), result("")], ["a", "b"]),
        ([result("", "1"), reply(A)], [None]),
    ],
)
def test_results_answer_by_id_then_name_then_order(messages, names):
    assert [each and each.name for each in pair(messages).calls] == names


def test_unanswered_calls_and_orphans_are_counted():
    report = Report()
    pair([result("", "9"), reply(A, B), result("", "2")], report)
    assert report == {"unanswered calls kept": 1, "orphan results kept": 1}


def test_messages_in_step_are_not_copied():
    messages = (user(""), reply(A, B), result("", "1"), result("", "2"), reply(call("c", "3")))
    assert in_call_order(messages, "json", named=False).messages is messages
    assert with_unique_ids(messages, bool) is messages


def test_a_late_result_moves_up_to_its_call():
    messages = [reply(A, B), result("y", "2"), user("hurry"), result("x", "1")]
    paired = after_their_calls(messages)
    assert paired.messages == [*messages[:2], messages[3], messages[2]]
    assert answers(paired) == [("y", "b"), ("x", "a")]


@pytest.mark.parametrize(
    ("messages", "named", "expected"),
    [
        ([reply(A, B), result("y", "2"), result("x", "1")], False, [("x", "a"), ("y", "b")]),
        ([reply(A, B), result("x", "1"), user("")], False, [("x", "a")]),
        ([reply(A, B), result("y", "2")], True, [("y", "b")]),
        ([reply(A), user(""), reply(B), result("y", "2")], False, [("y", "b")]),
        ([reply(A), result("z", "9"), result("x", "1")], False, [("x", "a"), ("z", None)]),
    ],
)
def test_results_go_in_call_order(messages, named, expected):
    assert answers(in_call_order(messages, "target", named=named)) == expected


@pytest.mark.parametrize(
    ("messages", "named"),
    [
        ([reply(A, B), result("", "2")], False),
        ([reply(A, call("a", "2")), result("", "2")], True),
        ([reply(A), result("", "9")], False),
    ],
)
def test_a_gap_that_would_pair_wrongly_is_refused(messages, named):
    with pytest.raises(LossError, match=r"message 2: target has no call ids.*`a`"):
        in_call_order(messages, "target", named=named)


def test_ids_become_legal_and_unique_with_their_results():
    calls = [call("a", "call_1"), call("b", "call_1"), call("c", "a:b"), call("d")]
    results = [result("c", "a:b"), result("a", "call_1"), result("b", "call_1"), result("d")]
    report = Report()
    messages = with_unique_ids([reply(*calls), *results], str.isidentifier, report)
    assert [each.id for each in messages[0].tool_calls] == ["call_1", "call_2", "call_3", "call_4"]
    assert all(text == name for text, name in answers(pair(messages)))
    assert report == {"call ids replaced": 2, "call ids generated": 1}
