"""Which format a model speaks, told from its name."""

import re
from collections.abc import Mapping
from os import PathLike, fspath

from formats.errors import UsageError

# The Qwen3 models that come as an Instruct and a Thinking model, in place of one with a switch.
_SPLIT_QWEN3 = r"qwen-?3-(4b|30b|235b|next|vl|omni)(-.*)?"
# The dot of a version where dots are not allowed: `3_5`, `3-5` or `3p5`.
_DOT = r"(?<=\d)[-p](?=\d(?:$|-(?!bit)|\.gguf))"

# A pattern, its format, and a model that has it. The first pattern that is found in a name
# decides. Names are put in lower case, with `-` for each `_`, `:` and space.
_MODELS = (
    (r"gpt-?oss", "harmony", "openai/gpt-oss-20b"),
    # A distilled DeepSeek model is named after its base too, but has DeepSeek's prompt.
    (r"deepseek-?v4\.1", "deepseek-v4.1", "deepseek-ai/DeepSeek-V4.1-Flash"),
    (r"deepseek-?v4(?!\.\d)", "deepseek-v4", "deepseek-ai/DeepSeek-V4-Flash"),
    (r"deepseek-?v3\.(1|2-exp)", "deepseek-v3.1", "deepseek-ai/DeepSeek-V3.1"),
    (r"deepseek-?v3\.2", "deepseek-v3.2", "deepseek-ai/DeepSeek-V3.2"),
    (r"deepseek-?(v3(?!\.\d)|r1)", "deepseek-v3", "deepseek-ai/DeepSeek-V3-0324"),
    # Hermes fine-tunes keep their base's name, but not its format.
    (r"hermes-?(2-pro|3|4)", "qwen3-instruct", "NousResearch/Hermes-3-Llama-3.1-8B"),
    (r"qwen-?3\.8(?!b)", "qwen3.8", "Qwen/Qwen3.8-27B"),
    (r"qwen-?3\.6(?!b)", "qwen3.6", "Qwen/Qwen3.6-35B-A3B"),
    (r"qwen-?3\.5-(0\.8|2)b", "qwen3-xml", "Qwen/Qwen3.5-2B"),
    (r"qwen-?3\.5(?!b)", "qwen3.5", "Qwen/Qwen3.5-9B"),
    (r"qwen-?3-coder-next", "qwen3-coder-next", "Qwen/Qwen3-Coder-Next"),
    (r"qwen-?3-coder", "qwen3-coder", "Qwen/Qwen3-Coder-30B-A3B-Instruct"),
    (rf"{_SPLIT_QWEN3}-thinking|qwq", "qwen3-thinking", "Qwen/Qwen3-4B-Thinking-2507"),
    (
        rf"{_SPLIT_QWEN3}-instruct",
        "qwen3-instruct",
        "Qwen/Qwen3-4B-Instruct-2507",
    ),
    (r"qwen-?3(?![.\d])|smollm-?3", "json", "Qwen/Qwen3-8B"),
    (r"qwen-?2\.5", "qwen2.5", "Qwen/Qwen2.5-7B-Instruct"),
    (r"glm-?5\.[34]", "glm-5.3", "zai-org/GLM-5.3"),
    (r"glm-?5\.2", "glm-5.2", "zai-org/GLM-5.2"),
    (r"glm-?5\.1", "glm-5.1", "zai-org/GLM-5.1"),
    (r"glm-?5(?!\.?\d)", "glm-5", "zai-org/GLM-5"),
    (r"glm-?4\.7", "glm-4.7", "zai-org/GLM-4.7"),
    (r"glm-?4\.[56]", "glm-4.5", "zai-org/GLM-4.5"),
    (r"kimi-?k3(?!\.\d)", "kimi-k3", "moonshotai/Kimi-K3"),
    (r"kimi-?k2\.[56]", "kimi-k2.6", "moonshotai/Kimi-K2.6"),
    (r"kimi-?k2-thinking", "kimi-k2-thinking", "moonshotai/Kimi-K2-Thinking"),
    (r"kimi-?k2(?!\.\d)", "kimi-k2", "moonshotai/Kimi-K2-Instruct-0905"),
    (r"llama-?4(?![.\d]*b)", "llama-4", "meta-llama/Llama-4-Scout-17B-16E-Instruct"),
    (r"llama-?v?3[.-][123](?![.\d]*b)", "llama-3", "meta-llama/Llama-3.3-70B-Instruct"),
    (r"mistral-(small-?4|medium-?3\.5)(?!b)", "mistral-v15", "mistralai/Mistral-Small-4-119B-2603"),
    (
        r"mistral-small-?3\.2|magistral-.*2506",
        "mistral-v11",
        "mistralai/Mistral-Small-3.2-24B-Instruct-2506",
    ),
    (
        r"mistral-(small-?3\.1|.*(2411|2501|2503))|devstral-.*2505",
        "mistral-v7",
        "mistralai/Mistral-Small-3.1-24B-Instruct-2503",
    ),
    (
        r"magistral|devstral|(ministral|mistral-large)-3(?!b)",
        "mistral-v13",
        "mistralai/Magistral-Small-2509",
    ),
    (r"mistral-nemo|ministral-8b", "mistral-nemo", "mistralai/Mistral-Nemo-Instruct-2407"),
    (
        r"mistral-(7b.*v0\.3|.*240[79])|mixtral-8x22b",
        "mistral-v3",
        "mistralai/Mistral-7B-Instruct-v0.3",
    ),
    (r"gemma-?4-e\d", "gemma-4-edge", "google/gemma-4-E4B-it"),
    (r"gemma-?4(?![.\d]*b)", "gemma-4", "google/gemma-4-31B-it"),
    (r"minimax-?m2\.5", "minimax-m2.5", "MiniMaxAI/MiniMax-M2.5"),
    (r"minimax-?m2", "minimax-m2", "MiniMaxAI/MiniMax-M2"),
)


def format_of(model: str | PathLike[str], registered: Mapping[str, str]) -> str:
    """The name of the format of `model`: an id, a path or a file name.

    `registered` gives formats by parts of ids, and comes first. The last part of a path that
    names a known model decides, so that an owner or a folder cannot overrule the model's name.
    """
    if isinstance(model, PathLike):
        model = fspath(model)
    if not isinstance(model, str):
        raise UsageError(f"a model's id is text, not {type(model).__name__}")
    name = _normalised(model)
    for part in sorted(registered, key=len, reverse=True):
        if _normalised(part) in name:
            return registered[part]
    for step in reversed(re.split(r"[/\\]", name)):
        for spelling in (re.sub(_DOT, ".", step, count=1), step):
            for pattern, format, _ in _MODELS:
                if re.search(pattern, spelling):
                    return format
    raise UsageError(
        f"no format is known for the model {model!r}; the nearest are {_nearest(name, registered)}."
        " If it speaks the format of one of them, give that id or the format's name"
    )


def _normalised(model: str) -> str:
    return re.sub(r"[_: ]", "-", model.strip().lower())


def _nearest(name: str, registered: Mapping[str, str]) -> str:
    from difflib import get_close_matches

    known = {
        _normalised(m).rpartition("/")[2]: m for m in (*(row[2] for row in _MODELS), *registered)
    }
    return ", ".join(known[m] for m in get_close_matches(name.rpartition("/")[2], known, 3, 0))
