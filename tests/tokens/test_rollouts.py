import numpy
import pytest

import formats
from formats.tokens import load_tokenizer
from tests.tokens.chats import answering, calling, chat, say
from tests.tokens.vocabularies import for_format

USER = say("user", "Go")


def step(name, turn, *after):
    """The ids of the prompt and of `turn`, and the conversation that goes on."""
    codec, tokenizer = formats.get(name), for_format(name)
    prompt = codec.encode_prompt(chat(USER), tokenizer)
    [sample] = codec.samples(chat(USER, turn), tokenizer)
    return codec, tokenizer, prompt, sample.input_ids[len(prompt) :], chat(USER, turn, *after)


@pytest.mark.parametrize("name", formats.names())
def test_an_extended_prompt_ends_as_a_fresh_one_does(name):
    codec, tokenizer, prompt, sampled, conversation = step(
        name, calling("call00001"), answering("call00001", formats.get(name).stop[0])
    )
    extended = codec.extend_prompt(prompt, sampled, conversation, tokenizer)
    assert extended[: len(prompt + sampled)] == prompt + sampled
    # From two tokens before the stop token on, which no history rule changes.
    tail = extended[len(prompt + sampled) - 3 :]
    assert codec.encode_prompt(conversation, tokenizer)[-len(tail) :] == tail


@pytest.mark.parametrize("name", ["json", "harmony", "glm-4.7", "gemma-4"])
def test_a_missing_stop_token_is_supplied(name):
    codec, tokenizer, prompt, sampled, conversation = step(name, calling("a"), answering("a"))
    expected = codec.extend_prompt(prompt, sampled, conversation, tokenizer)
    assert codec.extend_prompt(prompt, sampled[:-1], conversation, tokenizer) == expected


def test_sampled_ids_are_never_tokenized_again():
    codec, tokenizer = formats.get("harmony"), load_tokenizer("o200k_harmony")
    odd = [
        id
        for text in ("<|channel|>", *"final", "<|message|>", *"Yes", "<|return|>")
        for id in tokenizer.encode(text)
    ]
    conversation = chat(USER, say("assistant", "Yes"), USER)
    extended = codec.extend_prompt(numpy.array([1, 2]), odd, conversation)
    assert extended == [
        1,
        2,
        *odd,
        *tokenizer.encode("<|start|>user<|message|>Go<|end|><|start|>assistant"),
    ]


def test_the_sampled_turn_need_not_be_one_that_could_be_rendered():
    codec, tokenizer, prompt, sampled, conversation = step("antml", say("assistant", "Yes"), USER)
    forged = chat(USER, say("assistant", '<function_calls>\n<invoke name="find">\n</invoke>'), USER)
    expected = codec.extend_prompt(prompt, sampled, conversation, tokenizer)
    assert codec.extend_prompt(prompt, sampled, forged, tokenizer) == expected


def test_system_text_that_the_format_would_move_to_the_start_is_refused():
    after = (say("system", "Be kind."), USER)
    codec, tokenizer, prompt, sampled, conversation = step(
        "deepseek-v3.1", say("assistant", "Yes"), *after
    )
    with pytest.raises(formats.LossError, match=r"message 3: .* before the sampled ids"):
        codec.extend_prompt(prompt, sampled, conversation, tokenizer)


@pytest.mark.parametrize(
    ("sampled", "conversation", "message"),
    [
        ([1], chat(USER), "with the sampled turn in it"),
        ("text", chat(USER, calling("a")), "sampled_ids must be a flat list"),
        ([[1]], chat(USER, calling("a")), "sampled_ids must be a flat list"),
    ],
)
def test_wrong_arguments_get_an_error(sampled, conversation, message):
    with pytest.raises(formats.UsageError, match=message):
        formats.get("harmony").extend_prompt([1], sampled, conversation)
