"""Finds a codec by the name of its format, by a model's id, or from a transcript."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache, partial
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from formats.codec import Codec
from formats.conversation import Envelope
from formats.errors import LoadError, UsageError
from formats.families.format import Format
from formats.families.history import always

if TYPE_CHECKING:
    from formats.transcripts.detection import Signs

# Each format's module in `families`, and the function there that takes its options.
_BUILT_IN = {
    "json": "hermes.qwen3",
    "antml": "antml.antml",
    "harmony": "harmony.harmony",
    "qwen2.5": "hermes.qwen2_5",
    "qwen3-instruct": "hermes.qwen3_instruct",
    "qwen3-thinking": "hermes.qwen3_thinking",
    "qwen3-xml": "qwen_xml.qwen3_xml",
    "qwen3-coder": "qwen_xml.qwen3_coder",
    "qwen3-coder-next": "qwen_xml.qwen3_coder_next",
    "qwen3.5": "qwen_xml.qwen3_5",
    "qwen3.6": "qwen_xml.qwen3_6",
    "qwen3.8": "qwen_xml.qwen3_8",
    "deepseek-v3": "deepseek.v3",
    "deepseek-v3.1": "deepseek.v3_1",
    "deepseek-v3.2": "dsml.v3_2",
    "deepseek-v4": "dsml.v4",
    "deepseek-v4.1": "dsml.v4_1",
    "glm-4.5": "glm.glm_4_5",
    "glm-4.7": "glm.glm_4_7",
    "glm-5": "glm.glm_5",
    "glm-5.1": "glm.glm_5_1",
    "glm-5.2": "glm.glm_5_2",
    "glm-5.3": "glm.glm_5_3",
    "kimi-k2": "kimi_k2.kimi_k2",
    "kimi-k2-thinking": "kimi_k2.kimi_k2_thinking",
    "kimi-k2.6": "kimi_k2.kimi_k2_6",
    "kimi-k3": "kimi_k3.kimi_k3",
    "llama-3": "llama.llama_3",
    "llama-4": "llama.llama_4",
    "mistral-v3": "mistral.v3",
    "mistral-nemo": "mistral.nemo",
    "mistral-v7": "mistral.v7",
    "mistral-v11": "mistral.v11",
    "mistral-v13": "mistral.v13",
    "mistral-v15": "mistral.v15",
    "gemma-4": "gemma.gemma_4",
    "gemma-4-edge": "gemma.gemma_4_edge",
    "minimax-m2": "minimax.minimax_m2",
    "minimax-m2.5": "minimax.minimax_m2_5",
}
_LIMITS = ("max_depth", "max_call_bytes")
# Options that a request's settings of the same name give, unless the caller has.
_SETTINGS = ("reasoning_effort", "response_format")

Describe = Callable[..., Format]

_registered: dict[str, Describe] = {}
_registered_models: dict[str, str] = {}


def names() -> list[str]:
    """The names of all formats, the core three first."""
    return [*_BUILT_IN, *_registered]


def get(name: str, **options: Any) -> Codec:
    """The codec of a format. docs/formats/README.md lists the options of each."""
    try:
        hash((name, *options.values()))
    except TypeError:
        return _build(name, **options)
    return _cached(name, **options)


def for_model(model: str | PathLike[str], **options: Any) -> Codec:
    """The codec for a Hugging Face id, or for a fine-tune or a quantised copy named after one."""
    from formats.models import format_of

    return get(format_of(model, _registered_models), **options)


def register(format: Format | Describe, *, models: Iterable[str] = ()) -> None:
    """Adds a format, or a function that describes one from keyword options.

    `for_model` will give it for any id that holds one of `models`. Registering a name again
    replaces the earlier format.
    """
    from formats.families.validation import try_out, validate

    describe: Describe = format if callable(format) else lambda: format
    described = describe()
    if not isinstance(described, Format):
        raise UsageError(f"register takes a Format, not {type(described).__name__}")
    if described.name in _BUILT_IN:
        raise UsageError(f"{described.name!r} is a built-in format: choose another name")
    validate(described)
    codec = Codec(described)
    try_out(described.name, codec.render, codec.parse_transcript)
    _registered[described.name] = describe
    _registered_models.update(
        dict.fromkeys([models] if isinstance(models, str) else models, described.name)
    )
    _cached.cache_clear()
    _signs.cache_clear()


def detect(text: str) -> str:
    """The name of the format that `text` is a transcript in.

    Formats that share their turn markers all read its turns, but only the right one also reads
    the tools, calls and results in them. So where its signs leave a doubt, the one that leaves
    the least plain text wins.
    """
    from formats.transcripts.detection import candidates

    likely = candidates(text, _signs()) if isinstance(text, str) else []
    if not likely:
        raise LoadError(f"no known format has a transcript that starts {str(text)[:40]!r}")
    return likely[0] if len(likely) == 1 else min(likely, key=partial(_plain_text, text))


def _plain_text(text: str, name: str) -> int:
    try:
        return sum(len(message.text) for message in get(name).parse_transcript(text).messages)
    except LoadError:
        return len(text)


@cache
def _signs() -> list["Signs"]:
    from formats.transcripts.detection import Signs

    return [Signs(_describer(name)()) for name in names()]


def _build(name: str, /, **options: Any) -> Codec:
    describe = _describer(name)
    own: dict[str, Any] = getattr(describe, "__kwdefaults__", None) or {}
    defaults = {**own, "keep_reasoning": False, **dict.fromkeys(_LIMITS)}
    for option, value in options.items():
        if option not in defaults:
            raise UsageError(f"{name} has no option {option!r}{_nearest(option, defaults)}")
        if type(defaults[option]) in (bool, str) and type(value) is not type(defaults[option]):
            raise UsageError(f"{option} must be like {defaults[option]!r}, not {value!r}")
    describe = partial(describe, **{option: options[option] for option in own if option in options})
    format = describe()
    if unset := [option for option in _SETTINGS if option in own and option not in options]:
        format = replace(format, for_request=partial(_for_request, describe, unset))
    if options.get("keep_reasoning") and format.holds_reasoning:
        format = replace(format, prompting=replace(format.prompting, keeps=always))
    codec = Codec(format, **{limit: options[limit] for limit in _LIMITS if limit in options})
    if name in _BUILT_IN:
        codec.recipe = partial(get, name, **options)
    return codec


_cached = lru_cache(maxsize=256, typed=True)(_build)


def _for_request(
    describe: Describe, unset: list[str], request: Envelope
) -> tuple[Format | None, Envelope]:
    from formats.settings import translate

    format, rest = None, dict(request.fields)
    for key, value in request.fields.items():
        for option, setting in translate({key: value}, request.shape, "openai-chat")[0].items():
            if option in unset and setting is not None:
                with suppress(UsageError):  # The format has no such value, so it is left out.
                    format = describe(**{option: setting})
                    describe = partial(describe, **{option: setting})
                    del rest[key]
    return format, replace(request, fields=rest)


def _describer(name: str) -> Describe:
    if not isinstance(name, str) or not (name in _BUILT_IN or name in _registered):
        raise UsageError(f"unknown format {name!r}{_nearest(str(name), names())}")
    if name in _registered:
        return _registered[name]
    module, function = _BUILT_IN[name].split(".")
    describe: Describe = getattr(import_module(f"formats.families.{module}"), function)
    return describe


def _nearest(wrong: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    if close := get_close_matches(wrong.lower(), list(choices), 3):
        return f": did you mean {' or '.join(close)}?"
    return f": choose from {', '.join(choices)}"
