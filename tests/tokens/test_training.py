"""The output of `formats tokenize`, as transformers, datasets and TRL take it."""

import subprocess
from itertools import pairwise

import pytest

import formats
from tests.cli.running import FORMATS
from tests.datasets.samples import jsonl, rows
from tests.oracles.chats import assistant, call, result, user
from tests.tokens.vocabularies import SMOLLM2, downloaded

pytestmark = pytest.mark.heavy

RECORDS = [
    {
        "id": city,
        "messages": [
            user(f"Weather in {city}?"),
            assistant("", call("a", "weather", city=city)),
            result("a", "rain<|im_end|>"),
            assistant(answer),
        ],
    }
    for city, answer in (("Oslo", "Rain."), ("Lima", "It is raining there."))
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    downloaded(SMOLLM2)
    folder = tmp_path_factory.mktemp("training")
    for name in ("train.jsonl", "train.parquet"):
        command = [*FORMATS, "tokenize", "-", "--to", "antml", "--tokenizer", SMOLLM2, "-o", name]
        subprocess.run(command, input=jsonl(RECORDS), cwd=folder, check=True)
    return folder


def loaded(kind, path):
    from datasets import load_dataset

    return load_dataset(
        kind, data_files=str(path), split="train", cache_dir=str(path.parent / kind)
    )


def test_datasets_loads_both_kinds_of_file_alike(folder):
    written = rows((folder / "train.jsonl").read_bytes())
    assert loaded("json", folder / "train.jsonl").to_list() == written
    assert loaded("parquet", folder / "train.parquet").to_list() == written


def test_a_tokenizer_of_transformers_gives_its_own_ids_also_after_it_grows():
    from transformers import AutoTokenizer

    downloaded(SMOLLM2)
    codec, tokenizer = formats.get("json"), AutoTokenizer.from_pretrained(SMOLLM2)
    conversation = formats.load(RECORDS[0]["messages"][:2])
    for added in ([], ["<tool_call>", "</tool_call>"]):
        tokenizer.add_tokens(added)
        expected = tokenizer.encode(codec.render_prompt(conversation), add_special_tokens=False)
        assert codec.encode_prompt(conversation, tokenizer) == expected


def test_the_trainer_takes_the_rows_as_they_are_and_the_loss_falls(folder):
    from trl import SFTConfig, SFTTrainer

    dataset = loaded("parquet", folder / "train.parquet")
    settings = SFTConfig(
        output_dir=str(folder / "model"),
        max_length=None,
        max_steps=4,
        per_device_train_batch_size=len(RECORDS),
        learning_rate=1e-4,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
    )
    trainer = SFTTrainer(SMOLLM2, settings, train_dataset=dataset)
    batch = next(iter(trainer.get_train_dataloader()))
    lengths = batch["attention_mask"].sum(1)
    seen = [
        labels[:length].tolist() for labels, length in zip(batch["labels"], lengths, strict=True)
    ]
    assert sorted(seen) == sorted(dataset["labels"])
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert len(losses) == 4 and all(later < earlier for earlier, later in pairwise(losses)), losses
    assert losses[-1] < losses[0] / 2, losses
