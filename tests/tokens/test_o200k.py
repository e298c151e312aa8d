import hashlib
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from formats.tokens import load_tokenizer, write_o200k_base
from tests.shared import shared_path
from tests.tokens.vocabularies import mixture, tiktoken_harmony

ours = load_tokenizer("o200k_harmony")


def assert_as_tiktoken(text):
    assert ours.encode_plain(text) == tiktoken_harmony().encode_ordinary(text), ascii(text[:200])


def test_the_vocabulary_is_the_file_that_openai_publishes(tmp_path):
    write_o200k_base(tmp_path)
    digest = hashlib.sha256((tmp_path / "o200k_base.tiktoken").read_bytes()).hexdigest()
    assert digest == "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"


def test_special_tokens_are_those_of_tiktoken():
    theirs = tiktoken_harmony()
    expected = {text: theirs.encode_single_token(text) for text in theirs.special_tokens_set}
    assert {text: token.id for text, token in ours.added.items()} == expected


def test_mixtures_of_every_class_of_character_get_the_ids_of_tiktoken():
    rng = random.Random(0)
    for _ in range(30_000):
        assert_as_tiktoken(mixture(rng))


def test_characters_of_every_plane_get_the_ids_of_tiktoken():
    points = [*range(0xD800), *range(0xE000, 0x20000), *range(0x20000, sys.maxunicode, 101)]
    assert_as_tiktoken("".join(f"a{chr(point)}'s{chr(point)}The\n" for point in points))


def test_every_token_gets_the_ids_of_tiktoken():
    assert_as_tiktoken(b"".join(ours.token_bytes[:199998]).decode(errors="ignore"))


@pytest.mark.parametrize("unit", ["a", "A", " ", "\n", "=", "亚", "🌊", "ab", "亚A", " \n", "7"])
def test_long_runs_get_the_ids_of_tiktoken(unit):
    assert_as_tiktoken(unit * 5001 + "x")


@pytest.mark.parametrize(
    "letters", ["ab", "aaaab", " \t", "  \n", "=-", "====-*/", "的一是不了人我在"]
)
def test_words_longer_than_a_window_get_the_ids_of_tiktoken(letters):
    rng = random.Random(letters)
    for longest_run in (1, 3, 200):
        runs = (rng.choice(letters) * rng.randint(1, longest_run) for _ in range(9000))
        assert_as_tiktoken("".join(runs)[:9000])


def test_clauses_without_spaces_get_the_ids_of_tiktoken():
    rng, tokens = random.Random(0), ours.token_bytes[:199998]
    words = [token.decode() for token in tokens if is_wide_text(token)]
    characters = sorted({character for word in words for character in word})
    assert_as_tiktoken("\n".join(word * 6 for word in words))
    assert_as_tiktoken("".join(rng.choices(words + characters, k=100_000)))


def is_wide_text(token):
    return (
        not token.isascii()
        and min(text := token.decode(errors="replace")) >= "\u0800"
        and "\ufffd" not in text
    )


def test_real_text_gets_the_ids_of_tiktoken_in_any_thread():
    texts = [path.read_text("utf-8") for path in shared_path("transcripts").glob("*.json*")]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(assert_as_tiktoken, texts))
