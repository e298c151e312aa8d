"""`for_model` finds the format from a model's id, and from the names of its copies."""

import json
from importlib.resources import files
from pathlib import Path

import pytest

import formats

FAMILIES = sorted(Path(str(files("canitoolcall")), "_data", "fixtures").glob("[a-z]*"))


def models_of(family):
    fixtures = [file for file in family.iterdir() if file.name.endswith(".jsonl")]
    lines = [line for file in fixtures for line in file.read_text("utf-8").split("\n") if line]
    return {tuple(json.loads(line)["models"]) for line in lines}


def copies(model):
    owner, name = model.split("/")
    return (
        *(f"{model}-{suffix}" for suffix in ("AWQ", "FP8", "GPTQ-Int4", "my-finetune-v2")),
        *(f"unsloth/{name}-GGUF", f"unsloth/{name}-unsloth-bnb-4bit", f"mlx-community/{name}-6bit"),
        *(f"bartowski/{owner}_{name}-GGUF", f"hf.co/unsloth/{name}-GGUF:Q4_K_M"),
        *(name.lower(), name.replace(".", "_"), f"{name}-Q8_0.gguf", f"D:\\models\\{name}"),
        f"/data/llama-3.1/{name}/checkpoint-500/",
        Path(f"hub/models--{owner}--{name}/snapshots/0a1b2c"),
    )


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_the_suites_models_have_their_generation_prompts_and_stop_tokens(family):
    for model in json.loads((family / "family.json").read_text("utf-8"))["reference_models"]:
        codec = formats.for_model(model["repo"])
        prompt = codec.render_prompt(formats.load([{"role": "user", "content": "Hi"}]))
        assert prompt.endswith(model["default_generation_prompt"] or ""), model["repo"]
        assert set(model["stop_tokens"]) <= set(codec.stop)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_models_that_share_a_fixture_call_alike_and_their_copies_follow_them(family):
    for group in models_of(family):
        assert len({formats.for_model(model).format.reply.calls for model in group}) == 1, group
        for model in group:
            for copy in copies(model):
                assert formats.for_model(copy) is formats.for_model(model), copy


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("gpt-oss:20b", "harmony"),
        ("qwen3:8b", "json"),
        ("Qwen3-1_7B", "json"),
        ("Qwen3-5B", "json"),
        ("Qwen3-8-bit", "json"),
        ("Qwen3-0.6B-thinking-sft", "json"),
        ("qwen3:4b-instruct", "qwen3-instruct"),
        ("Qwen/Qwen3-Next-80B-A3B-Thinking", "qwen3-thinking"),
        ("qwen3p5-9b", "qwen3.5"),
        ("qwen3.5:2b", "qwen3-xml"),
        ("qwen2.5-coder:7b", "qwen2.5"),
        ("accounts/fireworks/models/llama-v3p1-8b-instruct", "llama-3"),
        ("NousResearch/Hermes-3-Llama-3.1-8B", "qwen3-instruct"),
        ("deepseek-ai/DeepSeek-R1-0528-Qwen3-8B", "deepseek-v3"),
        ("deepseek-v3-1", "deepseek-v3.1"),
        ("deepseek-ai/DeepSeek-V3.2-Exp", "deepseek-v3.1"),
        ("glm-5-4bit", "glm-5"),
        ("kimi-k2-5", "kimi-k2.6"),
        ("gemma4:e4b", "gemma-4-edge"),
        ("mistralai/Ministral-3-3B-Instruct-2512", "mistral-v13"),
        ("mistralai/Ministral-8B-Instruct-2410", "mistral-nemo"),
        ("MiniMaxAI/MiniMax-M2.5", "minimax-m2.5"),
    ],
)
def test_names_as_people_write_them(model, name):
    assert formats.for_model(model).name == name


@pytest.mark.parametrize(
    ("model", "nearest"),
    [
        ("Qwen/Qwn3-8B", "Qwen/Qwen3-8B"),
        ("google/gemma-3-4b-it", "google/gemma-4"),
        ("meta-llama/Meta-Llama-3-8B-Instruct", "meta-llama/Llama-3.3"),
        ("mistralai/Mistral-7B-Instruct-v0.2", "mistralai/Mistral-7B-Instruct-v0.3"),
        ("zai-org/GLM-4-9B", "zai-org/GLM-4"),
        ("", ""),
    ],
)
def test_an_unknown_model_gets_the_nearest(model, nearest):
    with pytest.raises(formats.UsageError, match=f"the nearest are .*{nearest}"):
        formats.for_model(model)


def test_options_pass_through():
    assert formats.for_model("Qwen/Qwen3-8B", thinking=False) is formats.get("json", thinking=False)


def test_an_id_is_text():
    with pytest.raises(formats.UsageError, match="not NoneType"):
        formats.for_model(None)
