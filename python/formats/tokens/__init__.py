"""Token ids in and out: prompts, training samples, rollouts, and the parser's vocabulary."""

from formats.tokens.added import AddedToken
from formats.tokens.encoder import Encoder, encoder_for
from formats.tokens.loading import load_tokenizer
from formats.tokens.o200k import write_o200k_base
from formats.tokens.prompts import encode_prompt, extend_prompt, vocabulary
from formats.tokens.tokenizer import Tokenizer
from formats.tokens.training import Sample, samples

__all__ = [
    "AddedToken",
    "Encoder",
    "Sample",
    "Tokenizer",
    "encode_prompt",
    "encoder_for",
    "extend_prompt",
    "load_tokenizer",
    "samples",
    "vocabulary",
    "write_o200k_base",
]
