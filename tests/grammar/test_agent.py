"""The loop of `examples/agent.py`, on a model that follows a script."""

import threading

import pytest

import formats
from examples.agent import MAX_TURNS, Agent, GaveUp, add, temperature
from formats import Text, ToolCall
from tests.grammar.matching import Llguidance, Vocabulary
from tests.grammar.samples import CORE, reply

OSLO, ATLANTIS = (ToolCall("temperature", {"city": city}) for city in ("Oslo", "Atlantis"))


class Scripted:
    """Keeps each prompt, and whether the grammar allowed the reply."""

    def __init__(self, codec, replies):
        self.tokenizer, self.prompts, self.allowed = Vocabulary(codec.format, True), [], []
        self._replies = (each if isinstance(each, str) else reply(codec, *each) for each in replies)

    def generate(self, prompt, grammar, take):
        self.prompts.append(self.tokenizer.decode(prompt))
        ids = self.tokenizer.encode(next(self._replies))
        matcher = Llguidance(grammar, self.tokenizer)
        matcher.start()
        self.allowed.append(all(map(matcher.take, [*ids, self.tokenizer.eos_token_id])))
        for id in ids:
            take([id])
        return "stop"


def agent(name, *replies, functions=(temperature, add)):
    codec = formats.get(name)
    return Agent(codec, Scripted(codec, replies), functions)


@pytest.mark.parametrize("name", CORE)
def test_results_and_tool_errors_go_back_to_the_model(name, capsys):
    scripted = agent(name, [OSLO, ATLANTIS], [OSLO], [Text("It is 4 degrees.")])
    assert scripted.answer("How warm?", "required") == "It is 4 degrees."
    assert scripted.model.allowed == [True] * 3
    assert "4.0" in scripted.model.prompts[1] and "LookupError" in scripted.model.prompts[1]
    assert "[call] temperature" in capsys.readouterr().out


def test_calls_of_one_turn_run_side_by_side():
    barrier = threading.Barrier(2, timeout=10)

    def meet() -> int:
        """Waits for another call."""
        return barrier.wait()

    scripted = agent("json", [ToolCall("meet", {})] * 2, [Text("Met.")], functions=[meet])
    assert scripted.answer("Meet.") == "Met." and not barrier.broken


@pytest.mark.parametrize("name", CORE)
def test_invalid_and_cut_off_calls_get_feedback(name):
    cut = reply(formats.get(name), OSLO).partition("slo")[0]
    scripted = agent(name, [ToolCall("add", {"a": 1, "c": 2})], cut, [OSLO], [Text("Done.")])
    assert scripted.answer("Go.") == "Done."
    assert scripted.model.allowed == [False, False, True, True]
    assert "was not run" in scripted.model.prompts[1]
    assert "nothing was run" in scripted.model.prompts[2]


@pytest.mark.parametrize(
    ("call", "turns", "message"), [(ATLANTIS, 3, "2 retries"), (OSLO, MAX_TURNS, "no answer")]
)
def test_the_agent_gives_up(call, turns, message):
    scripted = agent("json", *[[call]] * 20)
    with pytest.raises(GaveUp, match=message):
        scripted.answer("Go.")
    assert len(scripted.model.prompts) == turns
