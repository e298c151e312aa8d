"""Finds the tokenizer behind an object, a name or a path, and remembers it."""

import os
from functools import lru_cache
from typing import Any

from formats.errors import UsageError
from formats.tokens import o200k
from formats.tokens.ranked import Tekken, Tiktoken
from formats.tokens.tokenizer import Tokenizer

_KEPT = 8
# Where wrappers keep what they wrap: those of transformers, its processors, and mistral-common.
_WRAPPED = ("backend_tokenizer", "instruct_tokenizer", "tokenizer", "model")
_BUILT_IN = (o200k.NAME, "openai/gpt-oss-20b", "openai/gpt-oss-120b")

# By `id`, since tokenizers neither hash by identity nor all take weak references. Each entry holds
# its object, so that the id stays taken, and the first token id that it lacked.
_objects: dict[int, tuple[Any, int, Tokenizer]] = {}


def load_tokenizer(source: Any) -> Tokenizer:
    """Takes a tokenizer object, a Hugging Face id, a folder or file, or `"o200k_harmony"`."""
    if isinstance(source, Tokenizer):
        return source
    if not isinstance(source, str | os.PathLike):
        return _from_object(_unwrapped(source))
    name = os.fspath(source)
    if name in _BUILT_IN:
        return _built_in()
    path = os.path.abspath(os.path.expanduser(name))
    if not os.path.exists(path):
        return _from_hub(name)
    files = [os.path.join(path, file) for file in ("tokenizer.json", "tekken.json")]
    for file in filter(os.path.isfile, (path, *files)):
        return _from_file(file, os.stat(file).st_mtime_ns)
    raise UsageError(
        f"{name} holds neither tokenizer.json nor tekken.json: load its tokenizer with transformers"
        " and pass that, or save it again with save_pretrained"
    )


def forget(source: Any) -> None:
    """Has an object read again, since the editable ones of `tokenizers` 1.x show no change."""
    _objects.pop(id(source), None)


@lru_cache(maxsize=1)
def _built_in() -> Tokenizer:
    return o200k.O200kHarmony()


@lru_cache(maxsize=_KEPT)
def _from_hub(name: str) -> Tokenizer:
    from formats.tokens.files import download

    return download(name)


@lru_cache(maxsize=_KEPT)
def _from_file(path: str, modified: int) -> Tokenizer:
    from formats.tokens.files import read

    return read(path, path)


def _unwrapped(source: Any) -> Any:
    inner = source
    for _ in _WRAPPED:
        if any(hasattr(inner, name) for name in ("to_str", "decode_tokens", *_ADAPTERS)):
            return inner
        inner = next((getattr(inner, name) for name in _WRAPPED if hasattr(inner, name)), None)
    raise UsageError(
        f"cannot use an object of type {type(source).__name__} as a tokenizer: pass one of"
        " tokenizers, tiktoken, transformers (a fast one) or mistral-common (Tekken), a Hugging"
        " Face id, or a folder"
    )


def _from_object(source: Any) -> Tokenizer:
    if known := _objects.get(id(source)):
        _, end, tokenizer = known
        has_grown = hasattr(source, "id_to_token") and source.id_to_token(end) is not None
        if not has_grown:
            return tokenizer
    tokenizer = _adapted(source)
    for oldest in list(_objects)[: 1 - _KEPT]:
        _objects.pop(oldest, None)
    end = max(source.get_vocab().values(), default=0) + 1 if hasattr(source, "id_to_token") else 0
    _objects[id(source)] = source, end, tokenizer
    return tokenizer


def _adapted(source: Any) -> Tokenizer:
    if not hasattr(source, "to_str") and not hasattr(source, "decode_tokens"):
        return next(adapt(source) for name, adapt in _ADAPTERS.items() if hasattr(source, name))
    from formats.tokens.huggingface import HuggingFace, described

    # A compiled tokenizer gives its description only to pickle.
    text = source.to_str() if hasattr(source, "to_str") else source.__reduce__()[1][0]
    return HuggingFace("given", described(text), {})


# By a method that only their objects have.
_ADAPTERS = {"token_byte_values": Tiktoken, "id_to_byte_piece": Tekken}
