"""Hypothesis strategies for arguments and conversations, made of a given kind of text."""

from hypothesis import strategies as st

import formats
from tests.reference.tools import PARAMETERS, TOOLS
from tests.reference.writing import BLANKS, NEAR_JSON, NUMBERS, PUNCTUATION, WORDS

_PLACES = {
    place: f"The {place}."
    for place in (
        *("system", "question", "thought", "preamble", "argument", "item", "result", "answer"),
        *("last result", "last question", "last thought", "last answer"),
    )
}


def texts(markers=()):
    """Any Unicode, rich in punctuation, padding and what looks like JSON, and in `markers`."""
    pools = [WORDS, BLANKS, PUNCTUATION, NUMBERS + NEAR_JSON, *[markers] * 3]
    pieces = st.one_of(st.text(max_size=3), *[st.sampled_from(pool) for pool in pools if pool])
    return st.lists(pieces, max_size=4).map("".join)


def arguments(text):
    """Each value fits the schema of its key."""
    by_type = _by_type(text)
    pairs = [
        st.tuples(st.just(key), st.one_of([by_type[each] for each in sorted(types or by_type)]))
        for key, (_, types) in PARAMETERS.items()
    ]
    return st.lists(st.one_of(pairs), max_size=3).map(dict)


def undeclared_arguments(text):
    return st.dictionaries(text, st.one_of(*_by_type(text).values()), max_size=2)


def _by_type(text):
    scalars = {
        "string": text,
        "integer": st.integers(),
        "number": st.floats(allow_nan=False, allow_infinity=False),
        "boolean": st.booleans(),
        "null": st.none(),
    }
    values = st.deferred(lambda: st.one_of(*scalars.values(), *containers.values()))
    containers = {
        "array": st.lists(values, max_size=2),
        "object": st.dictionaries(text, values, max_size=2),
    }
    return scalars | containers


def changes(text):
    """New texts for a few of the places in `conversation`."""
    return st.dictionaries(st.sampled_from(list(_PLACES)), text, min_size=1, max_size=3)


def conversation(changes, *, has_tools=True, length=None):
    """Parallel calls, one more, an answer and another round; or the first `length` messages."""
    said = _PLACES | changes
    first = {"text": said["argument"], "count": 1}
    second = {"items": [said["item"], {"k": None}]}
    messages = [
        {"role": "system", "content": said["system"]},
        {"role": "user", "content": said["question"]},
        _assistant(said["thought"], said["preamble"], {"call00001": first, "call00002": second}),
        {"role": "tool", "tool_call_id": "call00001", "content": said["result"]},
        {"role": "tool", "tool_call_id": "call00002", "content": said["last result"]},
        _assistant("", "", {"call00003": {}}),
        {"role": "tool", "tool_call_id": "call00003", "content": "Done."},
        _assistant("", said["answer"], {}),
        {"role": "user", "content": said["last question"]},
        _assistant(said["last thought"], said["last answer"], {}),
    ]
    start = 0 if said["system"] else 1
    return formats.load({"messages": messages[start:length], "tools": TOOLS if has_tools else []})


def rendered_reply(codec, arguments):
    """What a model would write to say a sentence and call `save`."""
    messages = [
        {"role": "user", "content": "Go."},
        _assistant("", "On it.", {"call00001": arguments}),
    ]
    segments = codec.segments(formats.load({"messages": messages, "tools": TOOLS}))
    return "".join(segment.text for segment in segments if segment.trained)


def _assistant(thought, text, calls):
    return {
        "role": "assistant",
        "reasoning_content": thought,
        "content": text,
        "tool_calls": [
            {"id": id, "type": "function", "function": {"name": "save", "arguments": arguments}}
            for id, arguments in calls.items()
        ],
    }
