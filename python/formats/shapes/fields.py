"""Checked access to a record's JSON, and the fields that are left over for the envelope."""

from collections.abc import Callable, Container, Iterable
from typing import Any, TypeVar

from formats import _core
from formats.conversation import Envelope
from formats.errors import LoadError

Json = dict[str, Any]
_T = TypeVar("_T")

_TYPE_NAMES = {
    type(None): "null",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
}
_CONTENT_KEYS = frozenset(
    {"tool_calls", "function_call", "reasoning_content", "parts"}
    | {"toolCalls", "toolInvocations", "tool_call", "function_calls"}
)


def describe(value: object) -> str:
    return _TYPE_NAMES.get(type(value)) or f"a {type(value).__name__}"


def plain(value: Any) -> Any:
    """An SDK's or LangChain's object as its dictionary. Any other value is returned as it is."""
    if type(value) is not dict and hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True, exclude_none=True, warnings=False)
    return value


def as_object(value: Any) -> Json:
    value = plain(value)
    if not isinstance(value, dict):
        raise LoadError(f"expected an object, found {describe(value)}")
    return value


def from_json(text: str, key: str) -> Any:
    try:
        return _core.loads(text)
    except ValueError as error:
        raise LoadError(f"{key}: not valid JSON ({error})") from None


def to_json(value: Any, key: str) -> str:
    try:
        return _core.dumps(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise LoadError(f"{key}: not a JSON value ({error})") from None


def each(items: Any, key: str, read: Callable[[Json], _T]) -> list[_T]:
    """Reads each object of the list found under `key`. Errors gain its path.

    The list may be absent, or be saved as a JSON string.
    """
    if isinstance(items, str) and items:
        items = from_json(items, key)
    if not items:
        return []
    if not isinstance(items, (list, tuple)):
        raise LoadError(f"{key}: expected a list, found {describe(items)}")
    results: list[_T] = []
    try:
        for item in items:
            results.append(read(item if type(item) is dict else as_object(item)))
    except LoadError as error:
        raise LoadError(f"{key}[{len(results)}]: {error}") from None
    return results


def text_at(holder: Json, key: str) -> str:
    value = holder.get(key)
    if isinstance(value, str):
        return value
    found = describe(value) if key in holder else "no such key"
    raise LoadError(f"{key}: expected a string, found {found}")


def optional_text_at(holder: Json, key: str) -> str | None:
    return None if holder.get(key) is None else text_at(holder, key)


def label_at(holder: Json, key: str) -> str | None:
    """An id or a name. Datasets number them too, and pad absent ones with empty strings."""
    value = holder.get(key)
    if type(value) is str:
        return value or None
    return str(value) if type(value) is int else optional_text_at(holder, key)


def object_at(holder: Json, key: str) -> Json:
    try:
        return as_object(holder.get(key))
    except LoadError as error:
        raise LoadError(f"{key}: {error}") from None


def choice_at(holder: Json, key: str, choices: dict[str, _T]) -> _T:
    name = text_at(holder, key)
    if name not in choices:
        raise LoadError(f"{key}: {name!r} is none of {', '.join(choices)}")
    return choices[name]


def weight_at(holder: Json, key: str) -> float | None:
    value = holder.get(key)
    if value is None or isinstance(value, (int, float)):
        return value
    raise LoadError(f"{key}: expected a number, found {describe(value)}")


def leftover(holder: Json, used: Container[str]) -> Json:
    """The fields that were not read, and those read that were empty: the model cannot tell."""
    return {key: value for key, value in holder.items() if not value or key not in used}


def envelope_of(shape: str, holder: Json, used: Container[str]) -> Envelope | None:
    for key, value in holder.items():
        if not value or key not in used:
            return Envelope(shape, leftover(holder, used))
    return None


def refuse_content_in(fields: Json, shape: str) -> None:
    """A message's leftover fields must not be where another shape or library keeps content."""
    for key in _CONTENT_KEYS.intersection(fields):
        if fields[key]:
            raise LoadError(
                f"{key}: this {shape} message has no place for it, so it would be lost; "
                "name the right shape with --from"
            )


def restored(written: Json, envelope: Envelope | None, shape: str) -> Json:
    """`written`, with what an envelope of this shape holds put back."""
    if envelope is not None and envelope.shape == shape:
        _fill(written, envelope.fields)
    return written


def own(envelope: Envelope | None, shape: str) -> Envelope | None:
    return envelope if envelope is not None and envelope.shape == shape else None


def style_of(envelope: Envelope | None, shape: str) -> str | None:
    return envelope.style if envelope is not None and envelope.shape == shape else None


def flattened(groups: Iterable[Iterable[_T]]) -> list[_T]:
    return [item for group in groups for item in group]


def _fill(written: Json, fields: Json) -> None:
    for key, value in fields.items():
        present = written.setdefault(key, value)
        if present is not value and isinstance(present, dict) and isinstance(value, dict):
            _fill(present, value)
