"""Tokenizers for the tests: small ones made here, and real ones where they can be had."""

import json
from functools import cache
from importlib.resources import files
from unittest.mock import patch

import pytest
import tiktoken
import tokenizers
from tiktoken_ext import openai_public

import formats
from formats._core import o200k_tokens
from formats.tokens import load_tokenizer

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
CHATML = ("<|im_start|>", "<|im_end|>")
TEKKEN = files("mistral_common") / "data" / "tekken_240911.json"

# One of each class that the pattern tells apart, and what contractions are made of.
_ALPHABET = [*"aAzZǅʰ亚\u0301\u20dd19²Ⅷ \t\n\r\xa0\u3000\x85/.<_🌊\0'''sStTdmſK", "re", "LL", "vE"]
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
# Most of these join the end of a format's own text to the start of content.
_MERGES = ["Ċ Ċ", "Ċ H", "> H", "> Ċ", '" H', "Ġ H", "H i", ". <", ". Ċ", "t Ċ", "} Ċ"]


def added(id, content, special=True, **flags):
    unset = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": id, "content": content, "special": special, **unset, **flags}


def byte_level(special=(), other=(), **fields):
    """The description of a byte-level BPE that merges anywhere, having no words."""
    alphabet = [*map(chr, _PRINTABLE), *map(chr, range(0x100, 0x200 - len(_PRINTABLE)))]
    vocab = [*alphabet, *(merge.replace(" ", "") for merge in _MERGES)]
    step = {**_BYTE_LEVEL, "use_regex": False}
    return _bpe(vocab, _MERGES, special, other, {}, pre_tokenizer=step, decoder=step) | fields


def sentencepiece(special=(), other=(), merges=("▁ a", "▁ ▁"), byte_fallback=True, **fields):
    """The description of a BPE over characters, with `▁` for a space."""
    letters = [*map(chr, range(0x21, 0x7F)), "▁"]
    vocab = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256)), *letters]
    vocab += (merge.replace(" ", "") for merge in merges)
    model = {"byte_fallback": byte_fallback, "unk_token": "<unk>"}
    spaces = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    return _bpe(vocab, merges, ("<unk>", *special), other, model, normalizer=spaces) | fields


def _bpe(vocab, merges, special, other, model, **steps):
    ids = {text: id for id, text in enumerate(dict.fromkeys((*vocab, *special, *other)))}
    return {
        "version": "1.0",
        "added_tokens": [added(ids[text], text, text in special) for text in (*special, *other)],
        "model": {"type": "BPE", "vocab": {t: ids[t] for t in vocab}, "merges": merges, **model},
        **steps,
    }


def built(description):
    """The library's own tokenizer, ready to encode."""
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(description))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def saved(description, folder):
    (folder / "tokenizer.json").write_text(json.dumps(description), encoding="utf-8")
    return folder


@cache
def for_format(name):
    """A tokenizer with each marker of a format, of which only those of turns are special."""
    format = formats.get(name).format
    other = [marker for marker in format.markers if marker not in format.turn_markers]
    return built(byte_level(list(dict.fromkeys(format.turn_markers)), other))


def downloaded(name):
    tokenizer = _download(name)
    if isinstance(tokenizer, Exception):
        pytest.skip(f"cannot download {name}: {tokenizer}")
    return tokenizer


@cache
def adapted(name):
    """Kept here, since the many small tokenizers would push it out of the product's cache."""
    return load_tokenizer(downloaded(name))


@cache
def _download(name):
    """A failure is kept too, so that only one test waits for it."""
    from huggingface_hub import hf_hub_download

    try:
        path = hf_hub_download(name, "tokenizer.json")
    except Exception as error:
        return error
    tokenizer = tokenizers.Tokenizer.from_file(path)
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


@cache
def tiktoken_harmony():
    """tiktoken's own pattern, special tokens and encoder. A test checks the ranks by their hash."""
    ranks = {token: rank for rank, token in enumerate(o200k_tokens())}
    with patch.object(openai_public, "load_tiktoken_bpe", return_value=ranks):
        return tiktoken.Encoding(**openai_public.o200k_harmony())


def mixture(rng):
    return "".join(rng.choices(rng.sample(_ALPHABET, 5), k=rng.randint(0, 9)))


def whole(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False).ids
