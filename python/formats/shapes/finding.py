"""Finds the messages in a record: in a request, a response, a wrapper, or under any key."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from formats.errors import LoadError
from formats.shapes.detection import is_log_line, is_message
from formats.shapes.fields import Json, as_object, describe, from_json, plain
from formats.tools.definitions import is_definition

USUAL_KEYS = ("messages", "conversations", "conversation", "input")
# Batch files and request logs nest the API's own objects under these.
_WRAPPERS = ("body", "params", "request", "response", "result", "message")
_RESPONSES_KEYS = ("model", "instructions", "tools")


class Found(Struct, frozen=True):
    """The messages under `key`, and a copy of the record's other keys, for a reader to take."""

    items: Sequence[Any]
    rest: Json
    key: str


def find(record: Json, messages_key: str | None) -> list[Found]:
    """The conversations in `record`: none, one, or one for each choice of a response."""
    if messages_key is not None:
        return [_under_path(record, messages_key)]
    if type(record.get("messages")) is list and "choices" not in record and "role" not in record:
        return [_under(record, "messages")]
    if found := _in_request_or_response(record):
        return found
    if is_log_line(record):
        raise LoadError("this is one line of an agent's log; load all of its lines as one list")
    return [] if message_keys(record) else _in_request_or_response(_hoisted(record))


def search(record: Json) -> Found:
    """The last resort: the one key that holds messages, whatever its name."""
    keys = message_keys(record)
    if sorted(keys) == ["completion", "prompt"]:
        prompt, completion = _under(record, "prompt"), _under(record, "completion")
        del prompt.rest["completion"]
        return Found([*prompt.items, *completion.items], prompt.rest, "prompt")
    if len(keys) == 1:
        return _under(record, keys[0])
    if keys:
        raise LoadError(
            f"messages stand under {' and '.join(map(repr, keys))}; choose one with "
            "--messages-key (messages_key= in Python)"
        )
    if is_definition(record) or (record.get("tools") and record.keys() <= {"tools", "nextCursor"}):
        raise LoadError("this defines tools and has no messages; give such a file to --tools")
    for key, value in record.items():
        if isinstance(value, list) and value and type(value[0]) is dict and message_keys(value[0]):
            raise LoadError(f"{key!r} holds a list of records; save that list as a file of its own")
    listed = ", ".join(map(repr, list(record)[:8])) or "none"
    raise LoadError(
        f"no messages or transcript in this record, whose keys are {listed}; "
        "name its shape with --from or its messages with --messages-key"
    )


def message_keys(record: Json) -> list[str]:
    return [key for key, value in record.items() if holds_messages(value)]


def _in_request_or_response(record: Json) -> list[Found]:
    request = _request(record)
    earlier, rest, key = (
        (request.items, request.rest, request.key) if request else ([], dict(record), "messages")
    )
    match rest:
        case {"choices": [{"message": _}, *_] as choices}:
            del rest["choices"]
            rest.pop("object", None)
            return [_with_choice(earlier, rest, as_object(choice)) for choice in choices]
        case {"output": list(output)} if rest.get("object") == "response" or _are_items(output):
            del rest["output"]
            rest.pop("object", None)
            prompt = [{"role": "user", "content": earlier}] if isinstance(earlier, str) else earlier
            return [Found([*prompt, *output], rest, "input")]
        case {"type": "message", "role": "assistant", "content": _, "model": _}:
            del rest["type"]
            reply = {"role": rest.pop("role"), "content": rest.pop("content")}
            return [Found([*earlier, reply], rest, key)]
    if request is None and is_message(record):
        return [Found([record], {}, "messages")]
    return [request] if request else []


def _request(record: Json) -> Found | None:
    for key in USUAL_KEYS:
        if key in record and holds_messages(record[key]):
            return _under(record, key)
    if record.get("messages") is not None:
        return _under(record, "messages")
    match record:
        case {"question": [[*_], *_]} | {"question": _, "function": _}:
            key = "question"
        # Instruction datasets have an `input` too, with an `instruction` or an `output`.
        case {"input": str()} if (
            len(record) == 1 or any(key in record for key in _RESPONSES_KEYS)
        ) and not ("instruction" in record or isinstance(record.get("output"), str)):
            key = "input"
        case _:
            return None
    rest = dict(record)
    items = rest.pop(key)
    return Found(items, rest, key) if isinstance(items, str) else _under(record, key)


def _with_choice(earlier: Sequence[Any], rest: Json, choice: Json) -> Found:
    others = {key: value for key, value in choice.items() if key != "message"}
    return Found([*earlier, choice.get("message")], {**rest, "choice": others}, "choices")


def _hoisted(record: Json) -> Json:
    """`record` with the keys of its wrappers beside its own, which win."""
    for _ in range(2):
        for wrapper in _WRAPPERS:
            if isinstance(inner := plain(record.get(wrapper)), dict):
                outer = {key: value for key, value in record.items() if key != wrapper}
                record = {**inner, **outer}
                if inner.get("type") == "message":  # Over a batch result's "succeeded".
                    record["type"] = "message"
    return record


def _under_path(record: Json, path: str) -> Found:
    """A key of the record, or with dots one of an object in it."""
    while path not in record:
        key, _, path_left = path.partition(".")
        if not isinstance(record.get(key), dict) or not path_left:
            raise LoadError(f"no key {path!r}; the keys here are {', '.join(map(repr, record))}")
        outer = {name: value for name, value in record.items() if name != key}
        record, path = {**outer, **record[key]}, path_left
    return _under(record, path)


def _under(record: Json, key: str) -> Found:
    rest = dict(record)
    items = rest.pop(key)
    if isinstance(items, str):
        items = from_json(items, key)
    if not isinstance(items, (list, tuple)):
        raise LoadError(f"{key}: expected a list of messages, found {describe(items)}")
    # LangSmith's traces hold a batch of one.
    if len(items) == 1 and type(items[0]) is list and holds_messages(items[0]):
        items = items[0]
    return Found(items, rest, key)


def holds_messages(value: Any) -> bool:
    if isinstance(value, str) and value.lstrip()[:1] == "[" and value.rstrip()[-1] == "]":
        try:
            value = from_json(value, "")
        except LoadError:
            return False
    return isinstance(value, (list, tuple)) and any(map(is_message, value[:3]))


def _are_items(output: list[Any]) -> bool:
    return holds_messages(output) and all("type" in as_object(item) for item in output)
