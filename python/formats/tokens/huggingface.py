"""Tokenizers described by a `tokenizer.json`, in the layouts of `tokenizers` 0.x and 1.x.

We encode with a copy that has no added tokens and adds nothing to the text. The caller's own
tokenizer is only ever read.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from itertools import count
from typing import Any

from msgspec import Raw, convert, json

from formats.errors import UsageError
from formats.tokens.added import AddedToken, Prefix
from formats.tokens.tokenizer import Tokenizer

Description = dict[str, Any]

_STEPS = ("normalizer", "piece_normalizer", "pre_tokenizer")
_BYTE_TOKEN = re.compile("<0x([0-9A-Fa-f]{2})>")
# Byte-level BPE spells each of these bytes with a character from U+0100 on, and others as Latin-1.
_UNPRINTABLE = (*range(0x21), *range(0x7F, 0xA1), 0xAD)
_TO_LATIN_1 = dict(enumerate(_UNPRINTABLE, 0x100))


class HuggingFace(Tokenizer):
    """`configured` are the added tokens of `tokenizer_config.json`, which transformers applies."""

    def __init__(self, name: str, description: Description, configured: Mapping[str, Any]) -> None:
        model = description["model"]
        vocab = model["vocab"]
        # A Unigram model lists its tokens with their scores.
        ids: dict[str, int] = (
            vocab if isinstance(vocab, dict) else {text: id for id, (text, _) in enumerate(vocab)}
        )
        entries = [*(description.get("added_tokens") or ())]
        entries += (configured[id] for id in sorted(configured, key=int))
        super().__init__(name, _numbered(entries, ids, len(vocab)))
        self._description = description
        self._ids = ids
        self.reachable = frozenset(ids[text] for text in self.added if text in ids)
        self.unknown = ids.get(model.get("unk_token"), model.get("unk_id"))
        prefixes = (_prefix(step) for key in _STEPS for step in _steps(description.get(key)))
        self.prefix = next((prefix for prefix in prefixes if prefix != "never"), "never")

    def encode_plain(self, text: str) -> list[int]:
        ids: list[int] = self._bare.encode(text).ids
        return ids

    @cached_property
    def _bare(self) -> Any:
        unset = ("truncation", "padding", "post_processor", "role_to_token")
        bare = {key: value for key, value in self._description.items() if key not in unset}
        bare |= {step: _without_prefix(bare[step]) for step in _STEPS if bare.get(step)}
        bare["added_tokens"] = []
        if bare["model"].get("dropout"):
            bare["model"] = bare["model"] | {"dropout": None}
        try:
            return _build(json.encode(bare).decode())
        except ImportError:
            raise missing_extra("tokenizers") from None
        except Exception as error:  # `tokenizers` 0.x raises nothing narrower.
            raise UsageError(f"cannot use the tokenizer {self.name}: {error}") from None

    def _ordinary_bytes(self) -> Iterable[tuple[int, bytes]]:
        description, model = self._description, self._description["model"]
        steps = [step for key in (*_STEPS, "decoder") for step in _steps(description.get(key))]
        kinds = {step["type"] for step in steps}
        if model.get("byte_level") or "ByteLevel" in kinds:
            ordinary = ((id, text) for text, id in self._ids.items() if text not in self.added)
            return ((id, _from_byte_level(text)) for id, text in ordinary)
        falls_back = model.get("byte_fallback") or "ByteFallback" in kinds
        space = next(filter(None, map(_space_sign, steps)), " ")

        def spelled(text: str) -> bytes:
            byte = _BYTE_TOKEN.fullmatch(text) if falls_back else None
            return bytes.fromhex(byte[1]) if byte else text.replace(space, " ").encode()

        special = {text for text, token in self.added.items() if token.special}
        return ((id, spelled(text)) for text, id in self._ids.items() if text not in special)


def described(text: str) -> Description:
    """Reads a `tokenizer.json`. Its merges, which are most of it, are only passed on."""

    def read(fields: str | Raw, skipped: str) -> Description:
        raw = json.decode(fields, type=dict[str, Raw])
        return {
            key: each.copy() if key == skipped else json.decode(each) for key, each in raw.items()
        }

    description = read(text, "model")
    if "model" in description:
        description["model"] = read(description["model"], "merges")
    return description


def missing_extra(package: str) -> UsageError:
    return UsageError(
        f"this tokenizer needs {package}, which comes with the `tokenizers` extra:"
        " pip install 'toolcall-formats[tokenizers]'"
    )


def _build(description: str) -> Any:
    """`tokenizers` is twenty times slower before 1.0, which transformers does not accept. So
    there `fastokens` takes its place, for the models that it supports."""
    library = import_module("tokenizers").Tokenizer
    if hasattr(library, "compile"):
        return library.from_str(description).compile()
    with suppress(ImportError, ValueError):
        return import_module("fastokens").Tokenizer.from_json_str(description)
    return library.from_str(description)


def _numbered(entries: list[Description], ids: dict[str, int], size: int) -> dict[str, AddedToken]:
    """Like the library, this takes no notice of the ids in the entries, which 1.x leaves wrong."""
    by_text = {entry["content"]: entry for entry in entries if entry["content"]}
    new_ids = count(size)
    return {
        text: convert(
            entry
            | {"id": ids[text] if text in ids else next(new_ids)}
            | {"special": bool(entry.get("special") or entry.get("control"))},
            AddedToken,
        )
        for text, entry in by_text.items()
    }


def _steps(step: Description | None) -> Iterator[Description]:
    if step and step["type"] == "Sequence":
        for inner in step[_sequence_key(step)]:
            yield from _steps(inner)
    elif step:
        yield step


def _sequence_key(sequence: Description) -> str:
    return next(key for key, value in sequence.items() if isinstance(value, list))


def _prefix(step: Description) -> Prefix:
    match step:
        case {"type": "Prepend"}:
            return "always"
        case {"type": "PrefixSpace"} | {"type": "ByteLevel", "add_prefix_space": True}:
            return "unless there"
        case {"type": "Metaspace"} if step.get("add_prefix_space") is not False:
            scheme = step.get("prepend") or step.get("prepend_scheme", "always")
            return "unless there" if scheme == "always" else "never"
    return "never"


def _without_prefix(step: Description) -> Description | None:
    match step["type"]:
        case "Sequence":
            key = _sequence_key(step)
            return step | {key: list(filter(None, map(_without_prefix, step[key])))}
        case "Prepend" | "PrefixSpace":
            return None
        case "Metaspace" if "prepend" in step:
            return step | {"prepend": "never"}
        case "Metaspace":
            return step | {"prepend_scheme": "never", "add_prefix_space": False}
        case "ByteLevel" if step.get("add_prefix_space"):
            return step | {"add_prefix_space": False}
    return step


def _space_sign(step: Description) -> str | None:
    """What SentencePiece's kind of tokenizer writes for a space, if this step says."""
    if step["type"] == "Replace" and step["pattern"] == {"String": " "}:
        return step.get("content")
    return step.get("replacement")


def _from_byte_level(text: str) -> bytes:
    try:
        return text.translate(_TO_LATIN_1).encode("latin-1")
    except UnicodeEncodeError:  # Put into the vocabulary as it is, and decoded so.
        return text.encode()
