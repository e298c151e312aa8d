"""What the plugins share, which needs no server."""

from types import SimpleNamespace

import pytest

import formats
from formats.servers.relay import ProseRelay, Step
from formats.servers.requests import prompt_tail
from tests.engine.spelling import HARMONY, SPELLINGS

LETTERS = SimpleNamespace(decode=lambda ids, skip_special_tokens: "".join(map(chr, ids)))


@pytest.mark.parametrize("spelling", SPELLINGS, ids=lambda each: each.format)
def test_with_no_place_for_calls_they_stay_as_written(spelling):
    text = spelling.block(spelling.one("007"), spelling.one("格"))
    step = ProseRelay(formats.get(spelling.format), "").finish(text, "stop")
    assert (step.text.strip(), step.calls) == (text.strip(), [])


def test_a_harmony_call_with_no_place_becomes_a_line_of_json():
    step = ProseRelay(formats.get("harmony"), "").finish(HARMONY.block(HARMONY.one("a")), "stop")
    assert step == Step(text='\n{"name": "save", "arguments": {"body": "a", "size": 1}}')


@pytest.mark.parametrize("prefill", ["", "so " * 200])
def test_a_prompts_tail_holds_the_last_turn_and_little_more(prefill):
    turn = f"<|im_start|>assistant\n<think>{prefill}"
    tail = prompt_tail(formats.get("json"), LETTERS, [*map(ord, "x" * 50_000 + turn)])
    assert tail.endswith(turn) and len(tail) < 8 * len(turn)
