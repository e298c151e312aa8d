"""Reads a tokenizer from a model's files, on disk or on the Hugging Face Hub."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path

from msgspec import json

from formats.errors import UsageError
from formats.tokens.huggingface import HuggingFace, described, missing_extra
from formats.tokens.ranked import Tekken
from formats.tokens.tokenizer import Tokenizer

_CONFIG = "tokenizer_config.json"


def read(name: str, path: str) -> Tokenizer:
    try:
        description = described(_text(Path(path)))
        if "config" in description and "model" not in description:
            return _tekken(path)
        config = Path(path).with_name(_CONFIG)
        is_configured = Path(path).name == "tokenizer.json" and config.exists()
        configured = (
            json.decode(_text(config)).get("added_tokens_decoder") if is_configured else None
        )
        return HuggingFace(name, description, configured or {})
    except ImportError:
        raise UsageError(f"{path} is a Tekken tokenizer: install mistral-common") from None
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(
            f"cannot read {path} as a tokenizer.json or tekken.json ({error!r})"
        ) from None


def download(name: str) -> Tokenizer:
    try:
        hub = import_module("huggingface_hub")
    except ImportError:
        raise missing_extra("huggingface-hub") from None
    absent = import_module("huggingface_hub.errors").EntryNotFoundError
    try:
        try:
            path = hub.hf_hub_download(name, "tokenizer.json")
        except absent:
            path = hub.hf_hub_download(name, "tekken.json")
        with suppress(absent):
            hub.hf_hub_download(name, _CONFIG)
    except Exception as error:  # Those of its HTTP client, which differs between versions, too.
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(
            f"{name} is no folder or file, and the Hugging Face Hub gave no tokenizer.json for it"
            f" ({cause}): check the name, or pass a folder or a tokenizer object"
        ) from None
    return read(name, path)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def _tekken(path: str) -> Tokenizer:
    tekken = import_module("mistral_common.tokens.tokenizers.tekken")
    return Tekken(tekken.Tekkenizer.from_file(path))
