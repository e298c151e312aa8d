import json
from functools import cache

import pytest

from formats import LossError, shapes
from tests.shapes.content import CORE_FORMATS, WRITABLE, content, validate
from tests.shared import shared_path, shared_records

FILES = {
    "anthropic_messages_pydanticai.jsonl": "anthropic",
    "bfcl_parallel_multiple.jsonl": "bfcl",
    "bfcl_simple_java.jsonl": "bfcl",
    "claude_code_a.jsonl": "claude-code",
    "claude_code_representative.jsonl": "claude-code",
    "codex_session.jsonl": "codex",
    "langchain_messages.jsonl": "langchain",
    "llamafactory_reason_tool.jsonl": "sharegpt",
    "openai_chat_pydanticai.jsonl": "openai-chat",
    "openai_legacy_stock.jsonl": "openai-chat",
    "openai_responses_pydanticai.jsonl": "openai-responses",
    "openai_tools_retail.jsonl": "openai-chat",
    "openai_tools_stock.jsonl": "openai-chat",
    "pi_large_session.jsonl": "pi",
    "sharegpt_glaive_en.json": "sharegpt",
    "sweagent_marshmallow.traj": "openai-chat",
}


@cache
def records_of(name):
    if not name.endswith(".jsonl"):
        value = json.loads(shared_path(f"transcripts/{name}").read_bytes())
        return value if isinstance(value, list) else [value]
    lines = shared_records(f"transcripts/{name}")
    return [lines] if shapes.is_log_line(lines[0]) else lines


def conversations_of(name):
    return [each for record in records_of(name) for each in shapes.load_all(record)]


@pytest.mark.parametrize("name", FILES)
def test_the_shape_is_detected_and_every_call_found(name):
    manifest = json.loads(shared_path("transcripts/manifest.json").read_bytes())
    [entry] = [entry for entry in manifest if entry["file"] == name]
    assert {shapes.detect(record) for record in records_of(name)} == {FILES[name]}
    assert len(records_of(name)) == entry["conversations"]
    assert (
        sum(len(content(each)["calls"]) for each in conversations_of(name)) == entry["tool_calls"]
    )


@pytest.mark.parametrize("target", WRITABLE + CORE_FORMATS)
@pytest.mark.parametrize("name", FILES)
def test_content_survives_the_way_there_and_back(name, target):
    home = FILES[name] if FILES[name] in WRITABLE else "openai-chat"
    for conversation in conversations_of(name):
        try:
            record = shapes.dump(conversation, target)
        except LossError as error:
            assert "--drop media" in str(error) or "--drop hosted" in str(error)
            conversation = shapes.load(shapes.dump(conversation, home, drop="media,hosted"))
            record = shapes.dump(conversation, target)
        if record not in records_of(name):  # Some recorded requests hold nulls that types forbid.
            validate(record, target)
        there = shapes.load(json.loads(json.dumps(record)))
        assert content(there) == content(conversation)
        assert content(shapes.load(shapes.dump(there, home))) == content(conversation)


@pytest.mark.parametrize(
    "name", [name for name in FILES if FILES[name] in WRITABLE and not name.endswith(".traj")]
)
def test_a_shape_converted_to_itself_keeps_every_field(name):
    for record in records_of(name):
        written = shapes.dump(shapes.load(record), FILES[name])
        if FILES[name] == "langchain" and "tool_call_id" not in repr(record):
            written["messages"][0].pop("tool_call_id", None)  # LangChain cannot do without.
        assert written == record


def test_a_trajectory_keeps_its_fields_and_gets_ids_of_its_own():
    [record] = records_of("sweagent_marshmallow.traj")
    written = shapes.dump(shapes.load(record), "openai-chat")
    messages = written.pop("messages")
    assert written == {key: value for key, value in record.items() if key != "history"}
    assert all(
        old.keys() <= new.keys() for old, new in zip(record["history"], messages, strict=True)
    )
    ids = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    assert len(set(ids)) == 11
    assert [message["tool_call_id"] for message in messages if message["role"] == "tool"] == ids
