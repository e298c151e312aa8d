import json
import os
import pickle
import random
from types import SimpleNamespace

import pytest
import tokenizers
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

import formats
from formats.tokens import encoder_for, load_tokenizer
from tests.tokens import vocabularies
from tests.tokens.chats import chat, say
from tests.tokens.vocabularies import CHATML, added, built, byte_level, saved, sentencepiece, whole

TEXT = "a  Hi\n\n é天🌊\xa0\xad\x7f<|im_end|>a b"
json_codec = formats.get("json")


def editable(description):
    return tokenizers.Tokenizer.from_str(json.dumps(description))


SOURCES = {
    "an object": lambda description, _: built(description),
    "an editable object": lambda description, _: editable(description),
    "a wrapper": lambda description, _: SimpleNamespace(backend_tokenizer=built(description)),
    "a folder": saved,
    "a file": lambda description, folder: str(saved(description, folder) / "tokenizer.json"),
}
_PREFIXED = {
    "type": "ByteLevel",
    "add_prefix_space": True,
    "trim_offsets": True,
    "use_regex": False,
}
_PREPEND = [{"type": "Prepend", "prepend": "▁"}, sentencepiece()["normalizer"]]
_METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": False}
_BOS = {"SpecialToken": {"id": "<|im_start|>", "type_id": 0}}
_TEXT = {"Sequence": {"id": "A", "type_id": 0}}
SETTINGS = {
    "none": (byte_level, {}),
    "byte fallback": (sentencepiece, {}),
    "a space before the first word": (
        sentencepiece,
        {"normalizer": None, "pre_tokenizer": _METASPACE | {"prepend_scheme": "first"}},
    ),
    "truncation": (
        byte_level,
        {
            "truncation": {
                "max_length": 2,
                "stride": 0,
                "strategy": "LongestFirst",
                "direction": "Right",
            }
        },
    ),
    "padding": (
        byte_level,
        {
            "padding": {
                "strategy": {"Fixed": 99},
                "direction": "Left",
                "pad_id": 0,
                "pad_type_id": 0,
                "pad_token": "!",
            }
        },
    ),
    "a post-processor": (
        byte_level,
        {
            "post_processor": {
                "type": "TemplateProcessing",
                "single": [_BOS, _TEXT],
                "pair": [_TEXT, {"Sequence": {"id": "B", "type_id": 0}}],
                "special_tokens": {
                    "<|im_start|>": {"id": "<|im_start|>", "ids": [267], "tokens": ["<|im_start|>"]}
                },
            }
        },
    ),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("setting", SETTINGS)
def test_ids_spell_just_the_text_whatever_the_settings(setting, source, tmp_path):
    describe, fields = SETTINGS[setting]
    tokenizer = load_tokenizer(SOURCES[source](describe(CHATML, **fields), tmp_path))
    ids = tokenizer.encode(TEXT)
    assert ids == whole(built(describe(CHATML)), TEXT)
    assert tokenizer.decode(ids) == TEXT


@pytest.mark.parametrize(
    "description",
    [
        byte_level(CHATML, ["<think>"], pre_tokenizer=_PREFIXED),
        sentencepiece(
            CHATML, ["<think>"], normalizer={"type": "Sequence", "normalizers": _PREPEND}
        ),
        sentencepiece(CHATML, ["<think>"], normalizer=None, pre_tokenizer=_METASPACE),
    ],
)
def test_a_space_after_each_added_token_is_put_as_in_the_library(description):
    library, text = built(description), "<|im_end|>a<|im_end|> a<think><think>\nb<think>"
    assert load_tokenizer(library).encode(text) == whole(library, text)
    conversation = chat(*[say("user", "a"), say("assistant", "b")] * 2)
    [sample] = json_codec.samples(conversation, library)
    prompt = whole(library, json_codec.render_prompt(chat(*conversation.messages[:-1])))
    assert (sample.input_ids[: len(prompt)], sample.turns) == (prompt, (1, 3))


def test_added_tokens_are_numbered_as_in_the_library(tmp_path):
    description = byte_level([*CHATML, "Hi", "<b>"])
    description["added_tokens"][0]["id"] = 0
    description["added_tokens"][1]["id"] = 400
    text = "<|im_start|>Hi<|im_end|><b>"
    expected = whole(built(description), text)
    assert load_tokenizer(saved(description, tmp_path)).encode(text) == expected


def test_the_callers_tokenizer_is_left_as_it_was():
    given = editable(byte_level(CHATML, ["<think>"], **SETTINGS["truncation"][1]))
    before = given.to_str()
    json_codec.samples(chat(say("user", "<think>"), say("assistant", "Hi")), given)
    assert given.to_str() == before


@pytest.mark.parametrize("flag", ["lstrip", "rstrip", "single_word"])
@pytest.mark.parametrize("text", ["a tag b", " \ntag\n ", "atag tag_ tagtag tag.", "tag tag"])
def test_flags_of_added_tokens_apply_as_in_the_library(flag, text):
    description = byte_level(other=["tag"])
    description["added_tokens"][0][flag] = True
    library = built(description)
    assert load_tokenizer(library).encode(text) == whole(library, text)


def test_a_hub_id_gives_the_ids_of_the_library():
    name = vocabularies.SMOLLM2
    expected = whole(vocabularies.downloaded(name), TEXT + "<code>")
    assert load_tokenizer(name).encode(TEXT + "<code>") == expected
    assert load_tokenizer(name).decode(expected) == TEXT + "<code>"


def test_fastokens_stands_in_for_an_old_library_with_the_same_ids(monkeypatch):
    library, rng = vocabularies.downloaded(vocabularies.SMOLLM2), random.Random(0)
    copy = pickle.loads(pickle.dumps(load_tokenizer(vocabularies.SMOLLM2)))
    monkeypatch.setattr(tokenizers, "Tokenizer", object)
    for _ in range(3000):
        text = vocabularies.mixture(rng)
        assert copy.encode_plain(text) == whole(library, text), ascii(text)


def test_a_tiktoken_encoding_agrees_with_the_built_in_one():
    given, ours = load_tokenizer(vocabularies.tiktoken_harmony()), load_tokenizer("o200k_harmony")
    assert given.encode(TEXT + "<|end|>") == ours.encode(TEXT + "<|end|>")
    assert given.token_bytes[:200018] == ours.token_bytes[:200018]


def test_tekken_gives_the_ids_of_mistral_common():
    from mistral_common.protocol.instruct.request import ChatCompletionRequest

    mistral = MistralTokenizer.from_file(str(vocabularies.TEKKEN))
    messages = [{"role": "user", "content": "[/INST] é天🌊</s>"}]
    expected = mistral.encode_chat_completion(ChatCompletionRequest(messages=messages)).tokens
    assert formats.get("mistral-nemo").encode_prompt(formats.load(messages), mistral) == expected
    assert load_tokenizer(mistral).decode(expected) == "<s>[INST][/INST] é天🌊</s>[/INST]"


def test_a_tekken_file_is_read():
    assert load_tokenizer(vocabularies.TEKKEN).encode("<s>[INST]") == [1, 3]


def test_tokens_that_only_the_config_lists_are_added(tmp_path):
    config = {"added_tokens_decoder": {"269": {"content": "<think>", "special": False}}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    assert load_tokenizer(saved(byte_level(CHATML), tmp_path)).encode("<think>") == [269]


def test_what_is_derived_from_a_tokenizer_is_kept(tmp_path):
    for source in (built(byte_level(CHATML)), saved(byte_level(CHATML), tmp_path)):
        assert encoder_for(json_codec.format, source) is encoder_for(json_codec.format, source)


def test_a_file_that_was_saved_again_is_read_again(tmp_path):
    assert "<think>" not in load_tokenizer(saved(byte_level(CHATML), tmp_path)).added
    os.utime(saved(byte_level(CHATML, ["<think>"]), tmp_path) / "tokenizer.json", (1, 1))
    assert "<think>" in load_tokenizer(tmp_path).added


def test_turn_markers_can_be_added_after_the_error_that_names_them():
    given, conversation = editable(byte_level()), chat(say("user", "Hi"))
    with pytest.raises(formats.UsageError, match=r"for <\|im_start\|>, <\|im_end\|>, with"):
        json_codec.encode_prompt(conversation, given)
    given.add_special_tokens(list(CHATML))
    ids = json_codec.encode_prompt(conversation, given)
    assert ids == whole(built(byte_level(CHATML)), json_codec.render_prompt(conversation))


def test_a_used_tokenizer_pickles():
    for tokenizer in map(load_tokenizer, ("o200k_harmony", built(byte_level(CHATML)))):
        ids = tokenizer.encode(TEXT)
        assert pickle.loads(pickle.dumps(tokenizer)).encode(TEXT) == ids


def test_a_special_token_that_merges_could_make_is_spelled_out():
    tokenizer = built(sentencepiece((*CHATML, "<s>"), merges=["< s", "<s >"]))
    ids = json_codec.encode_prompt(chat(say("user", "a<s>")), tokenizer)
    assert tokenizer.token_to_id("<s>") not in ids
    assert "a<s><|im_end|>" in load_tokenizer(tokenizer).decode(ids)


def test_text_that_would_become_the_unknown_token_is_refused():
    tokenizer = built(sentencepiece(CHATML, byte_fallback=False))
    with pytest.raises(formats.LossError, match="<unk>"):
        json_codec.encode_prompt(chat(say("user", "天")), tokenizer)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "neither tokenizer.json nor tekken.json"),
        ("version https://git-lfs.github.com/spec/v1", "cannot read .*tokenizer.json"),
        ("[]", "cannot read"),
        ("{}", "cannot read"),
        (
            json.dumps({"model": {"vocab": {}}, "added_tokens": [added(0, t) for t in CHATML[:1]]}),
            "no special or added token",
        ),
        (json.dumps(byte_level(CHATML, normalizer={"type": "New"})), "cannot use the tokenizer"),
    ],
)
def test_a_folder_without_a_usable_tokenizer_gets_an_error(content, message, tmp_path):
    if content is not None:
        (tmp_path / "tokenizer.json").write_text(content)
    with pytest.raises(formats.UsageError, match=message):
        json_codec.encode_prompt(chat(say("user", "Hi")), tmp_path)


@pytest.mark.parametrize(
    ("source", "message"),
    [(None, "need a tokenizer"), (5, "type int"), ("./no/such/folder", "is no folder or file")],
)
def test_what_is_no_tokenizer_gets_an_error(source, message):
    with pytest.raises(formats.UsageError, match=message):
        json_codec.encode_prompt(chat(say("user", "Hi")), source)
