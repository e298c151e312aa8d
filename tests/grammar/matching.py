"""The real matchers of both back ends, behind one interface, on a small vocabulary."""

import random
import re
import warnings
from functools import cache

import numpy as np
import pytest
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

import formats
from formats.grammar import GrammarWarning
from formats.tokens import AddedToken, Tokenizer
from formats.tools import as_toolset
from tests.grammar.samples import reply

both_dialects = pytest.mark.parametrize(
    "dialect", ["llguidance", pytest.param("xgrammar", marks=pytest.mark.heavy)]
)

_END = "<|the_end|>"
_TAG = r"</?[^<>{}\s\"=\\]+>|\[/?[A-Z_]+\]"
# Pieces that end something, and pieces that lead a parser astray.
_PIECES = [
    '"',
    "}",
    "]",
    ",",
    "\n",
    '"}',
    '":',
    '",',
    "</",
    "<",
    "\\u",
    "d83c",
    "null",
    "true",
    " to=",
]


class Vocabulary(Tokenizer):
    """Bytes, some longer pieces, and a format's markers: as special tokens or as more pieces."""

    def __init__(self, format, has_tokens):
        syntax = repr((format.reply, format.layout))
        markers = sorted({*re.findall(_TAG, syntax), *format.turn_markers})
        special = [each for each in markers if each in format.markers + format.turn_markers]
        special = [_END, *(special if has_tokens else ())]
        words = re.split(r"\{[a-z]+\}|\\n|'", syntax)
        pieces = [
            *_PIECES,
            "é!",
            "🌊中",
            *markers,
            *(word for word in words if word.startswith(("<", "["))),
        ]
        pieces += ["\n" + piece for piece in pieces if piece.startswith("</")]
        if has_tokens:
            pieces = [piece for piece in pieces if not any(each in piece for each in special)]
        self.tokens = [bytes([byte]) for byte in range(256)]
        self.tokens += [
            each.encode() for each in sorted(set(pieces) - set(special)) if len(each) > 1
        ]
        self.special_token_ids = list(range(len(self.tokens), len(self.tokens) + len(special)))
        self.tokens += [each.encode() for each in special]
        self.eos_token_id, self.bos_token_id = self.special_token_ids[0], None
        added = dict(zip(special, map(AddedToken, self.special_token_ids), strict=True))
        super().__init__("small", added)

    def encode_plain(self, text):
        return list(text.encode())

    def _ordinary_bytes(self):
        return enumerate(self.tokens)

    def __call__(self, text):
        return list(text)


@cache
def _vocabulary(name, has_tokens):
    return Vocabulary(formats.get(name).format, has_tokens)


class Llguidance:
    def __init__(self, grammar, vocabulary):
        tokenizer = LLTokenizer(TokenizerWrapper(vocabulary), slices=[])
        self._matcher = LLMatcher(tokenizer, grammar, log_level=0)
        assert not self._matcher.is_error(), self._matcher.get_error()

    def start(self):
        self._state = self._matcher.deep_copy()

    def allowed(self):
        mask = self._state.compute_logit_bias()
        assert not self._state.is_error(), self._state.get_error()
        return np.frombuffer(mask, np.uint8) > 0

    def take(self, id):
        return self._state.consume_token(id)


class Xgrammar:
    def __init__(self, grammar, vocabulary):
        import xgrammar

        self._size = len(vocabulary.tokens)
        info = xgrammar.TokenizerInfo(vocabulary.tokens, stop_token_ids=[vocabulary.eos_token_id])
        compiled = xgrammar.GrammarCompiler(info, max_threads=1).compile_structural_tag(grammar)
        self._matcher = xgrammar.GrammarMatcher(compiled)
        self._mask = xgrammar.allocate_token_bitmask(1, self._size)

    def start(self):
        self._matcher.reset()

    def allowed(self):
        self._matcher.fill_next_token_bitmask(self._mask)
        return np.unpackbits(self._mask.numpy().view(np.uint8), bitorder="little")[: self._size] > 0

    def take(self, id):
        return self._matcher.accept_token(id)


class Grammar:
    """A grammar in its matcher. With `has_tokens` the format's markers are special tokens."""

    def __init__(self, name, tools, dialect, *choice, has_tokens=True, prompt="", **options):
        options["prompt"] = prompt
        self.codec, self.tools = formats.get(name), as_toolset(tools)
        is_implied = bool(self.codec.format.reply.channels) and dialect == "llguidance"
        self.vocabulary = _vocabulary(name, has_tokens or is_implied)
        self._prompt = prompt
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", GrammarWarning)
            tokenizer = self.vocabulary if has_tokens else None
            self.text = self.codec.grammar(
                self.tools, *choice, dialect=dialect, tokenizer=tokenizer, **options
            )
        self.gaps = [gap for warning in caught for gap in warning.message.gaps]
        matcher = Llguidance if dialect == "llguidance" else Xgrammar
        self._matcher = matcher(self.text, self.vocabulary)

    def accepts(self, text):
        self._matcher.start()
        ids = [*self.vocabulary.encode(text), self.vocabulary.eos_token_id]
        return all(map(self._matcher.take, ids))

    def admits(self, *parts):
        """Whether it accepts the rendering of `parts`."""
        return self.accepts(reply(self.codec, *parts))

    def walks(self, count, limit=1500):
        """Seeded random replies that end within `limit` tokens, each with its completion."""
        weights = np.array([_weight(token) for token in self.vocabulary.tokens])
        stops = [*(stop.encode() for stop in self.codec.stop), _END.encode()]
        weights[[token in stops for token in self.vocabulary.tokens]] = 1
        texts = [self._walk(random.Random(seed), weights, limit) for seed in range(count)]
        ended = [text for text in texts if text is not None]
        return [(text, self.codec.parse(text, self.tools, self._prompt)) for text in ended]

    def _walk(self, rng, weights, limit):
        self._matcher.start()
        ids = []
        while len(ids) < limit:
            sums = np.cumsum(weights * self._matcher.allowed())
            assert sums[-1], f"a dead end after {self.vocabulary.decode(ids)!r}"
            id = int(np.searchsorted(sums, rng.random() * sums[-1], side="right"))
            if id == self.vocabulary.eos_token_id:
                return self.vocabulary.decode(ids)
            assert self._matcher.take(id), self.vocabulary.decode([*ids, id])
            ids.append(id)
        return None


def _weight(token):
    """Structure is likely. A backtick and part of a character come only when they are forced."""
    if token == b"`" or (len(token) == 1 and token[0] > 127):
        return 1e-9
    if len(token) == 1 and token[0] <= 32:
        return 4 if token == b"\n" else 0.05
    return 8 if len(token) > 1 or token in b'"<>[]{},)' else 1
