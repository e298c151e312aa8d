"""Parsing undoes rendering, and the transcript grammars read what is rendered."""

import json
import re
from dataclasses import replace
from functools import cache

from hypothesis import event, given, note
from hypothesis import strategies as st

from formats import Conversation, LossError
from tests.reference.agreement import check_agreement
from tests.reference.conversations import (
    arguments,
    changes,
    conversation,
    rendered_reply,
    texts,
    undeclared_arguments,
)
from tests.reference.grammar import Rejected
from tests.reference.references import every_format, examples
from tests.reference.tools import OPTIONS, types_of
from tests.reference.transcripts import read_transcript, turns_of, visible

# The grammars in which a string has no escape, and those in which a key has none.
RAW_STRINGS = {"qwen_xml", "glm", "glm_45", "minimax", "gemma", "kimi_k3"}
RAW_KEYS = RAW_STRINGS | {"dsml", "dsml_v32", "dsml_v41", "llama4"}

NO_REASONING = {"llama3", "llama4", "mistral_v3", "mistral_nemo", "mistral_v7"}
# These join the system text to a user's.
NO_SYSTEM_TURN = {"mistral_v3", "mistral_nemo"}


@cache
def marked_arguments(reference):
    text = texts(reference.markers)
    return arguments(text) | undeclared_arguments(text)


@cache
def marked_changes(reference):
    return changes(texts(reference.markers))


def exactly(value):
    """Tells 1 from 1.0 and True. Gemma sorts keys, so their order does not count."""
    return json.dumps(value, sort_keys=True, default=vars)


@every_format
@examples(10)
@given(data=st.data())
def test_parse_undoes_render_for_any_arguments(reference, codec, data):
    values = data.draw(marked_arguments(reference))
    try:
        reply = rendered_reply(codec, values)
    except LossError:
        event("refused")
        assert any(_is_unwritable(reference, key, value) for key, value in values.items())
        return
    note(repr(reply))
    completion = codec.parse(reply, **OPTIONS)
    assert (completion.content.strip(), completion.problems) == ("On it.", [])
    assert exactly([call.arguments for call in completion.tool_calls]) == exactly([values])
    check_agreement(reference, reply, completion)


def _is_unwritable(reference, key, value):
    """Whether a format with no escapes has cause to refuse this argument."""
    if reference.grammar in RAW_KEYS and not re.fullmatch(r"\w+", key):
        return True
    written = json.dumps(value, ensure_ascii=False)
    has_marker = any(marker.strip()[:4] in written for marker in reference.markers)
    is_ambiguous = isinstance(value, str) and types_of("save", key) != {"string"}
    return reference.grammar in RAW_STRINGS and (has_marker or is_ambiguous)


@every_format
@examples(8)
@given(changes=changes(texts()), has_tools=st.booleans(), length=st.sampled_from([10, 7, 5, 3, 2]))
def test_a_transcript_is_accepted_and_read_the_same(reference, codec, changes, has_tools, length):
    original = conversation(changes, has_tools=has_tools, length=length)
    try:
        text = _round_trip(reference, codec, original)
    except LossError:
        event("refused")
        opens_code = re.search("`|~~~", changes.get("preamble", ""))
        is_untyped = "argument" in changes and not has_tools and reference.grammar in RAW_STRINGS
        assert opens_code or is_untyped
        return
    _check_reading(reference, codec, text)


@every_format
@examples(8)
@given(data=st.data())
def test_markers_in_content_forge_no_structure(reference, codec, data):
    original = conversation(data.draw(marked_changes(reference)))
    try:
        _check_reading(reference, codec, _round_trip(reference, codec, original))
    except LossError:
        event("refused")
    except Rejected:
        event("the grammar has no room for a marker that stands as text")


def _round_trip(reference, codec, original):
    """The transcript, once it has read back as the conversation."""
    turns, drop = turns_of(original), []
    if reference.grammar in NO_REASONING:
        turns, drop = visible([replace(turn, reasoning="") for turn in turns]), ["reasoning"]
    if reference.grammar in NO_SYSTEM_TURN and original.messages[0].role == "system":
        original, turns = Conversation(original.messages[1:], original.tools), turns[1:]
    text = codec.render(original, drop=drop)
    note(repr(text))
    assert list(map(exactly, turns_of(codec.parse_transcript(text)))) == list(map(exactly, turns))
    return text


def _check_reading(reference, codec, text):
    tools, turns = read_transcript(reference.strict, text)
    read = codec.parse_transcript(text)
    assert turns == turns_of(read)
    assert list(tools) == [tool.name for tool in read.tools]
    assert all(tools[tool.name] in (None, tool.parameters) for tool in read.tools)
