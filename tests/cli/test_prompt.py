from pathlib import Path

import formats
from tests.datasets.samples import WEATHER, chat, jsonl, rows

RECORDS = rows(WEATHER.read_bytes())


def test_a_raw_prompt_is_exact_to_the_byte(cli):
    Path("in.json").write_bytes(jsonl([chat("Hi")]))
    assert cli("prompt", "in.json", "-m", "Qwen/Qwen3-8B", "-O", "thinking=false", "--raw").out == (
        "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"
    )


def test_a_records_own_prompt_key_is_kept(cli):
    Path("in.json").write_bytes(jsonl([chat("Hi", prompt="mine")]))
    [row] = cli("prompt", "in.json", "--to", "json").rows
    assert row["original_prompt"] == "mine"
    assert row["prompt"].endswith("<|im_start|>assistant\n")


def test_each_call_pairs_the_prompt_before_a_turn_with_its_calls(cli):
    found = cli("prompt", WEATHER, "--to", "harmony", "--each-call").rows
    assert [(row["id"], row["message_index"], len(row["expected"])) for row in found] == [
        ("one-call", 2, 1),
        ("parallel-calls", 1, 2),
        ("two-turns", 3, 1),
    ]
    assert found[0]["expected"] == [{"name": "get_weather", "arguments": {"city": "Oslo"}}]
    for row, record in zip(found, RECORDS, strict=True):
        history = formats.load(record | {"messages": record["messages"][: row["message_index"]]})
        assert row["prompt"] == formats.get("harmony").render_prompt(history)


def test_each_call_counts_what_gives_no_row(cli):
    call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": '{"x'}}
    broken = {"messages": [*chat("Hi")["messages"], {"role": "assistant", "tool_calls": [call]}]}
    Path("in.jsonl").write_bytes(jsonl([chat("Hi"), broken]))
    status, out, err = cli("prompt", "in.jsonl", "--to", "harmony", "--each-call")
    assert (status, out) == (0, "")
    assert "1 conversations with no call" in err
    assert "1 turns with malformed arguments" in err
