"""Reads the Python, Java and TypeScript type names that datasets put in a schema's `type`."""

from typing import Any

MAX_TYPE_CHARACTERS = 200

_SPELLINGS = {
    "string": "string str text char character bytes date datetime time uuid",
    "integer": "integer int long short byte bigint biginteger int32 int64",
    "number": "number float double decimal bigdecimal float32 float64",
    "boolean": "boolean bool",
    "null": "null none nonetype",
    "array": "array list tuple set frozenset sequence iterable collection arraylist linkedlist "
    "hashset queue stack",
    "object": "object dict dictionary mapping map hashmap hashtable record",
}
_JSON_TYPE = {word: name for name, words in _SPELLINGS.items() for word in words.split()}
_UNCONSTRAINED = ("any", "callable", "")


def read_type(written: Any) -> dict[str, Any] | None:
    """The schema that `List[int]`, `str, optional` or `["str", "None"]` means; None if unknown."""
    if isinstance(written, list) and written:
        names = ["null" if name is None else name for name in written]
        return _union(names) if all(isinstance(name, str) for name in names) else None
    if not isinstance(written, str) or len(written) > MAX_TYPE_CHARACTERS:
        return None
    # What follows a comma is a remark: "int, optional", "str, default='a'".
    text = _split(written, ",")[0]
    if len(members := _split(text.replace(" or ", "|"), "|")) > 1:
        return _union(members)
    if text.endswith("[]"):
        return _container("array", "items", text[:-2])
    head, _, inside = text.replace("<", "[").replace(">", "]").partition("[")
    head = head.strip().lower().removeprefix("typing.")
    arguments = _split(inside.removesuffix("]"), ",") if inside else []
    if head in ("optional", "union") and arguments:
        return _union([*arguments, "null"] if head == "optional" else arguments)
    name = _JSON_TYPE.get(head)
    if name == "array" and len(set(arguments) - {"..."}) == 1:
        return _container(name, "items", arguments[0])
    if name == "object" and len(arguments) == 2:
        return _container(name, "additionalProperties", arguments[1])
    if name:
        return {"type": name}
    return {} if head in _UNCONSTRAINED else None


def _container(name: str, keyword: str, member: str) -> dict[str, Any]:
    schema = read_type(member)
    return {"type": name, keyword: schema} if schema else {"type": name}


def _union(members: list[str]) -> dict[str, Any] | None:
    schemas = [schema for schema in map(read_type, members) if schema is not None]
    if len(schemas) < len(members):
        return None
    if {} in schemas:
        return {}
    if all(len(schema) == 1 and isinstance(schema.get("type"), str) for schema in schemas):
        return {"type": list(dict.fromkeys(schema["type"] for schema in schemas))}
    return {"anyOf": schemas}


def _split(text: str, separator: str) -> list[str]:
    """Splits outside brackets."""
    pieces, depth = [""], 0
    for character in text:
        depth += (character in "[<") - (character in "]>")
        if character == separator and not depth:
            pieces.append("")
        else:
            pieces[-1] += character
    return [piece.strip() for piece in pieces]
