import json
import pickle
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import formats
from formats.datasets import workers
from formats.datasets.tokenizing import Tokenize
from formats.tokens import load_tokenizer
from tests.datasets.samples import IMAGE, WEATHER, jsonl, rows
from tests.tokens.vocabularies import CHATML, byte_level, saved

RECORDS = rows(WEATHER.read_bytes())


def answered(question="Hi", **keys):
    turns = [{"role": "user", "content": question}, {"role": "assistant", "content": "Yes"}]
    return {**keys, "messages": turns}


def expected(name, tokenizer=None, **settings):
    return [
        {"id": record["id"], "input_ids": sample.input_ids, "labels": sample.labels}
        for record in RECORDS
        for sample in formats.get(name).samples(formats.load(record), tokenizer, **settings)
    ]


def given(*records):
    Path("in.jsonl").write_bytes(jsonl(records))
    return "in.jsonl"


def test_each_sample_is_a_row_with_the_records_own_keys(cli):
    result = cli("tokenize", WEATHER, "--to", "harmony")
    assert (result.status, result.rows) == (0, expected("harmony"))
    trained = sum(label != -100 for row in result.rows for label in row["labels"])
    assert "3 records into 4 rows" in result.err
    assert f" {trained} tokens to train on" in result.err


def test_parquet_has_lists_of_integers(cli):
    assert cli("tokenize", WEATHER, "--model", "openai/gpt-oss-20b", "-o", "a.parquet").status == 0
    table = pq.read_table("a.parquet")
    assert table.to_pylist() == expected("harmony")
    assert pa.types.is_integer(table.schema.field("labels").type.value_type)


def test_a_models_folder_gives_the_format_and_the_tokenizer(cli, tmp_path):
    (folder := tmp_path / "Qwen3-8B").mkdir()
    saved(byte_level(CHATML), folder)
    assert cli("tokenize", WEATHER, "--model", folder).rows == expected("json", folder)


def test_workers_give_the_same_rows(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "SOLO_SECONDS", 0)
    settings = ("--to", "antml", "--tokenizer", saved(byte_level(CHATML), tmp_path), "-j", 2)
    assert (
        cli("tokenize", WEATHER, WEATHER, given(*RECORDS), *settings).rows[-3:]
        == expected("antml", tmp_path)[-3:]
    )


def test_a_job_carries_its_tokenizer_and_a_worker_sets_it_up_once(tmp_path):
    job = Tokenize(formats.get("json"), load_tokenizer(saved(byte_level(CHATML), tmp_path)))
    sent = pickle.dumps(job)
    (tmp_path / "tokenizer.json").unlink()
    assert pickle.loads(sent).tokenizer is pickle.loads(sent).tokenizer
    assert pickle.loads(sent).tokenizer.encode("Hi") == job.tokenizer.encode("Hi")


def test_the_last_turn_alone_can_be_trained(cli):
    result = cli("tokenize", WEATHER, "--to", "harmony", "--last-turn-only")
    assert result.rows == expected("harmony", last_turn_only=True)


@pytest.mark.parametrize(
    ("question", "cause"), [("word " * 200, "over the limit of 100"), ([IMAGE], "--drop media")]
)
def test_a_record_that_does_not_fit_is_rejected_whole(cli, question, cause):
    path = given(answered(id=1), answered(question, id=2))
    result = cli("tokenize", path, "--to", "harmony", "--max-tokens", 100, "--rejects", "no.jsonl")
    assert (result.status, [row["id"] for row in result.rows]) == (1, [1])
    assert "in.jsonl:2" in result.err and cause in result.err
    assert json.dumps(question)[1:-1] in Path("no.jsonl").read_text()


def test_a_record_with_nothing_to_train_on_is_counted(cli):
    path = given(answered(), {"messages": answered()["messages"][:1]})
    result = cli("tokenize", path, "--to", "harmony")
    assert len(result.rows) == 1
    assert "1 conversations with no turn to train on" in result.err


def test_keys_that_a_trainer_would_misread_are_renamed(cli):
    [row] = cli("tokenize", given(answered(labels=["good"], image="a")), "--to", "harmony").rows
    assert row.keys() == {"original_labels", "original_image", "input_ids", "labels"}
    assert row["original_labels"] == ["good"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "name a format"),
        (("--to", "json"), "--tokenizer"),
        (("--to", "json", "--tokenizer", "o200k_harmony"), "<|im_start|>, <|im_end|>"),
        (("--to", "json", "--tokenizer", "."), "neither tokenizer.json"),
    ],
)
def test_wrong_usage_writes_nothing(cli, arguments, message):
    result = cli("tokenize", WEATHER, *arguments, "-o", "out.jsonl")
    assert (result.status, list(Path().iterdir())) == (2, [])
    assert message in result.err


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--to", "harmony"], 0),
        (["--to", "json", "--tokenizer", "."], 2),
        (["--model", "Qwen/Qwen3-8B"], 2),
    ],
)
def test_without_extras_harmony_works_and_others_name_the_extra(arguments, status, tmp_path):
    absent = "tokenizers fastokens huggingface_hub tiktoken transformers pyarrow numpy"
    program = f"import sys; sys.modules.update(dict.fromkeys({absent.split()}))"
    command = [sys.executable, "-c", f"{program}; from formats.cli import main; main()", "tokenize"]
    folder = saved(byte_level(CHATML), tmp_path)
    done = subprocess.run([*command, WEATHER, *arguments], capture_output=True, cwd=folder)
    assert done.returncode == status
    assert (b"toolcall-formats[tokenizers]" in done.stderr) == bool(status)
