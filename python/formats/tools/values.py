"""JSON values: their types, their equality, and how messages show them and their paths."""

from collections.abc import Hashable, Iterable
from typing import Any

Path = tuple[str | int, ...]

TYPE_NAMES: dict[type, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}
JSON_TYPES = frozenset(TYPE_NAMES.values())
SHOWN_CHARACTERS = 80


def fingerprint(value: Any) -> tuple[str, Hashable]:
    """A value's type, and what makes it equal to another in JSON: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return "object", frozenset([(key, fingerprint(item)) for key, item in value.items()])
    if isinstance(value, list | tuple):
        return "array", tuple(map(fingerprint, value))
    if isinstance(value, float) and value.is_integer():
        return "integer", value
    if type(value) in TYPE_NAMES:
        return TYPE_NAMES[type(value)], value
    return "string", value if isinstance(value, str) else repr(value)


def is_deeper(value: Any, limit: int) -> bool:
    """Whether arrays and objects nest more than `limit` deep in `value`."""
    # By identity, since a value built in Python may hold one container many times.
    level = {id(value): value} if isinstance(value, (dict, list)) else {}
    while level and limit:
        holders, level, limit = level.values(), {}, limit - 1
        for holder in holders:
            for item in holder.values() if isinstance(holder, dict) else holder:
                if isinstance(item, (dict, list)):
                    level[id(item)] = item
    return bool(level)


def show(value: Any) -> str:
    """A value as short JSON, in which nothing is a marker to a prompt or a code to a terminal."""
    import json

    try:
        text = json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        return f"a Python {type(value).__name__}"
    if len(text) > SHOWN_CHARACTERS:
        text = text[:SHOWN_CHARACTERS] + "…"
    if "<" not in text and text.isprintable():
        return text
    return "".join([c if c.isprintable() and c != "<" else _escape(c) for c in text])


def show_all(values: Iterable[Any], most: int = 30) -> str:
    listed = list(values)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(map(show, listed[:most])) + rest


def show_path(path: Path) -> str:
    """A JSON path, such as `$.edits[0].oldText`."""
    text = "$"
    for step in path:
        if isinstance(step, int):
            text += f"[{step}]"
        elif step.isidentifier() and len(step) <= SHOWN_CHARACTERS:
            text += f".{step}"
        else:
            text += f"[{show(step)}]"
    return text


def _escape(character: str) -> str:
    return f"\\u{ord(character):04x}"
