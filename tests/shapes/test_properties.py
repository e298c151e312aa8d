import copy
import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

import formats
from formats import (
    Conversation,
    FormatsError,
    LossError,
    Message,
    Reasoning,
    Text,
    ToolCall,
    shapes,
)
from formats.report import Report
from tests.shapes import test_logs, test_reading, test_writing
from tests.shapes.content import WRITABLE, content
from tests.shapes.records import result

PIECES = ["a", " ", "\n", "é", "<think>", "</think>", "<tool_call>", "</tool_call>", "<image>"]
PIECES += ["<tool_response>", "\n</tool_response>\n<tool_response>\n", "</tool_response>"]
PIECES += ['{"name": "f", "arguments": {}}']
texts = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
ids = st.sampled_from([None, "a", "b", "call_1", "x:y", "z" * 70])
names = st.sampled_from("fg")
calls = st.builds(ToolCall, names, st.dictionaries(st.just("x"), texts), ids)
reply_parts = st.lists(st.builds(Text, texts) | st.builds(Reasoning, texts) | calls, max_size=4)
messages = st.one_of(
    st.builds(Message, st.sampled_from(["system", "user"]), st.tuples(st.builds(Text, texts))),
    st.builds(Message, st.just("assistant"), reply_parts.map(tuple)),
    st.builds(result, texts, ids, st.none() | names),
)


@settings(max_examples=200)
@given(st.lists(messages, max_size=6))
def test_any_conversation_keeps_its_content_in_every_shape(turns):
    conversation = Conversation((Message("user", (Text("hi"),)), *turns))
    for shape in WRITABLE:
        try:
            record = formats.dump(conversation, shape)
        except LossError as error:
            assert "sharegpt has no call ids" in str(error)
            continue
        read = formats.load(json.loads(json.dumps(record)))
        assert content(read) == content(conversation)
        assert formats.dump(formats.load(record, shape), shape) == record


def is_plain(record):
    with suppress(TypeError):
        return bool(json.dumps(record))


SAMPLES = [record for _, record, _ in test_reading.ALL_CASES if is_plain(record)]
SAMPLES += [*test_writing.REQUESTS.values(), *(case[1] for case in test_logs.CASES.values())]


def damaged(value):
    """Copies of `value` in which one member is missing or of another type."""
    yield from (None, 1, "x", [], [1], {"type": []})
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            shorter = copy.copy(value)
            del shorter[key]
            yield shorter
            for member in damaged(value[key]):
                changed = copy.copy(value)
                changed[key] = member
                yield changed


def test_a_damaged_record_converts_or_raises_our_own_error():
    converted = 0
    for record in (each for sample in SAMPLES for each in damaged(json.loads(json.dumps(sample)))):
        try:
            conversation = shapes.load_all(record)[0]
        except FormatsError:
            continue
        for shape in WRITABLE:
            with suppress(FormatsError):
                json.dumps(formats.dump(conversation, shape, report=Report()))
                converted += 1
    assert converted > 1000
