import random
from collections import Counter
from unittest.mock import patch

import pytest

import formats
from formats import Message, Reasoning, Text
from formats.render.writer import Writer
from formats.tokens import load_tokenizer
from tests.oracles.chats import CHAT_FILES, shared_chats
from tests.tokens.chats import TEXTS, answering, calling, chat, history, random_chat, say
from tests.tokens.vocabularies import (
    SMOLLM2,
    SMOLLM3,
    adapted,
    built,
    byte_level,
    for_format,
    whole,
)

USER = say("user", "Hi")
ANSWER = say("assistant", "Yes")
THOUGHTFUL = Message("assistant", (Reasoning("So"), Text("Yes")))
LOOP = (USER, calling("a", reasoning="So"), answering("a"), THOUGHTFUL)


def trained_runs(sample, stops, opener=None):
    """Each turn, with the ids before it and its own, which end with a stop token.

    In Harmony so does each of its parallel calls, and `opener` starts the next.
    """
    runs, ids, end = [], sample.input_ids, 0
    for turn in sample.turns:
        start = sample.loss_mask.index(1, end)
        end = next(at for at in range(start, len(ids)) if ids[at] in stops) + 1
        while ids[end : end + 1] == [opener] and sample.loss_mask[end]:
            end = next(at for at in range(end, len(ids)) if ids[at] in stops) + 1
        assert set(sample.loss_mask[start:end]) == {1}
        runs.append((turn, ids[:start], ids[start:end]))
    assert end == len(ids) == len(sample.loss_mask)
    return runs


def said(turn):
    calls = [(call.name, call.arguments) for call in turn.tool_calls]
    return turn.reasoning.strip(), turn.text.strip(), calls


def check_samples(codec, conversation, tokenizer):
    samples, loaded = codec.samples(conversation, tokenizer), load_tokenizer(tokenizer)
    stops = {loaded.added[stop].id for stop in codec.stop if stop in loaded.added}
    channels, messages = codec.format.reply.channels, conversation.messages
    opener = channels and loaded.added[channels.start].id
    expected = [at for at, m in enumerate(messages) if m.role == "assistant" and m.weight != 0]
    assert [turn for sample in samples for turn in sample.turns] == expected
    for sample in samples:
        for turn, before, ids in trained_runs(sample, stops, opener):
            assert before == codec.encode_prompt(history(conversation, turn), tokenizer)
            parser = codec.parser(conversation.tools, loaded.decode(before), tokenizer)
            parser.feed_tokens(ids)
            parser.finish()
            assert not parser.completion.problems
            assert said(parser.completion.message) == said(messages[turn])


def variants():
    """Each format, with thinking on and off where it has that switch, and whether it reasons."""
    for name in formats.names():
        try:
            switched = [(formats.get(name, thinking=on), on) for on in (True, False)]
        except formats.UsageError:
            switched = [(formats.get(name), formats.get(name).format.holds_reasoning)]
        for codec, reasons in switched:
            yield pytest.param(name, codec, reasons, id=name + "-thinking" * reasons)


@pytest.mark.parametrize(("name", "codec", "reasons"), list(variants()))
def test_each_turn_is_trained_once_after_its_prompt_and_parses_back(name, codec, reasons):
    rng = random.Random(name)
    for _ in range(15):
        check_samples(codec, random_chat(rng, reasons=reasons), for_format(name))


@pytest.mark.parametrize("name", ["json", "antml", "harmony"])
def test_turns_full_of_markers_and_padding_parse_back(name):
    codec, rng = formats.get(name), random.Random(name)
    markers = (*codec.format.turn_markers, *codec.format.markers)
    texts = [*TEXTS, "\nHi", *(f"{marker}x{marker}" for marker in markers)]
    for _ in range(60):
        check_samples(codec, random_chat(rng, texts), for_format(name))


@pytest.mark.parametrize("file", CHAT_FILES)
@pytest.mark.parametrize(
    ("name", "model"), [("harmony", None), ("json", SMOLLM3), ("antml", SMOLLM2)]
)
def test_real_chats_with_real_tokenizers(name, model, file):
    tokenizer = adapted(model) if model else "o200k_harmony"
    for messages, tools in shared_chats(file)[:25]:
        if any("</think>" in message["content"] for message in messages):
            continue  # Its text is read back as the reasoning that it is.
        check_samples(
            formats.get(name), formats.load({"messages": messages, "tools": tools}), tokenizer
        )


@pytest.mark.parametrize(
    ("name", "options", "messages", "turns"),
    [
        ("json", {}, (USER, ANSWER, USER, ANSWER), [(1, 3)]),
        ("json", {}, LOOP, [(1, 3)]),
        ("json", {}, (*LOOP, *LOOP[:1], THOUGHTFUL), [(1, 3), (5,)]),
        ("json", {"thinking": False}, (USER, ANSWER, USER, ANSWER), [(1,), (3,)]),
        ("antml", {}, (USER, ANSWER, USER, THOUGHTFUL, USER, ANSWER), [(1, 3), (5,)]),
        # An answer is generated with <|return|>, and stored with <|end|>.
        ("harmony", {}, (*LOOP, USER, ANSWER, USER, ANSWER), [(1, 3), (5,), (7,)]),
        # The tools move to the last user's turn.
        (
            "mistral-v3",
            {},
            (USER, ANSWER, USER, calling("a"), answering("a"), ANSWER),
            [(1,), (3, 5)],
        ),
        # In a later prompt, `assistant\n` and `Hi` share a token.
        ("json", {}, (USER, ANSWER, USER, say("assistant", "Hi"), USER, ANSWER), [(1, 3), (5,)]),
        (
            "json",
            {},
            (USER, ANSWER, USER, say("assistant", "No", weight=0), USER, ANSWER),
            [(1, 5)],
        ),
        ("json", {}, (USER, say("assistant", "No", weight=0)), []),
        ("json", {}, (USER,), []),
    ],
)
def test_a_conversation_is_split_only_where_it_must_be(name, options, messages, turns):
    samples = formats.get(name, **options).samples(chat(*messages), for_format(name))
    assert [sample.turns for sample in samples] == turns


def test_the_mask_covers_the_reply_and_its_stop_token():
    [sample] = formats.get("harmony").samples(chat(USER, ANSWER))
    trained = [label for label in sample.labels if label != -100]
    assert (
        load_tokenizer("o200k_harmony").decode(trained)
        == "<|channel|>final<|message|>Yes<|return|>"
    )
    assert sample.labels[-len(trained) :] == sample.input_ids[-len(trained) :]


def test_the_last_turn_alone_can_be_trained():
    codec, conversation = formats.get("harmony"), chat(*LOOP, USER)
    stops = (200002, 200012)
    [sample] = codec.samples(conversation, last_turn_only=True)
    assert trained_runs(sample, stops) == trained_runs(codec.samples(conversation)[0], stops)[-1:]


def test_a_turn_that_cannot_be_generated_may_still_be_history():
    codec, skipped = (
        formats.get("json", thinking=False),
        Message("assistant", THOUGHTFUL.parts, weight=0),
    )
    check_samples(codec, chat(USER, ANSWER, USER, skipped, USER, ANSWER), for_format("json"))
    with pytest.raises(formats.LossError, match=r"message 2: .* turns thinking off"):
        codec.samples(chat(USER, THOUGHTFUL), for_format("json"))


def test_a_stop_token_that_swallows_whitespace_does_so_in_samples_too():
    description = byte_level(["<|im_start|>", "<|im_end|>"])
    description["added_tokens"][1]["rstrip"] = True
    codec, tokenizer, conversation = formats.get("json"), built(description), chat(*LOOP)
    [sample] = codec.samples(conversation, tokenizer)
    assert sample.input_ids == whole(tokenizer, codec.render(conversation))


def test_a_sample_over_the_limit_is_refused():
    codec, conversation = formats.get("harmony"), chat(*LOOP)
    length = len(codec.samples(conversation)[0].input_ids)
    assert codec.samples(conversation, max_tokens=length) == codec.samples(conversation)
    with pytest.raises(formats.LossError, match=f"message 4: its sample has {length} tokens"):
        codec.samples(conversation, max_tokens=length - 1)


def test_splits_and_what_is_left_out_are_counted():
    report = Counter()
    formats.get("harmony").samples(chat(*LOOP, USER, ANSWER, USER), report=report)
    assert report["conversations split into several samples"] == 1
    assert report["messages after the last trained turn left out"] == 1
    assert not any("reasoning" in phrase or "weight" in phrase for phrase in report)


@pytest.mark.parametrize("name", ["json", "antml", "harmony", "glm-4.7", "kimi-k3", "mistral-v3"])
def test_a_long_loop_is_one_sample_from_two_renderings(name):
    steps = [(calling(f"call{n:05}", reasoning="So"), answering(f"call{n:05}")) for n in range(200)]
    codec, conversation = formats.get(name), chat(USER, *(turn for step in steps for turn in step))
    drop = () if codec.format.holds_reasoning else "reasoning"
    with patch.object(Writer, "write", autospec=True, side_effect=Writer.write) as write:
        [sample] = codec.samples(conversation, for_format(name), drop=drop)
    assert (len(sample.turns), write.call_count) == (200, 2)
