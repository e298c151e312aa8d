"""Files of tool definitions."""

from typing import Any

import msgspec

from formats.datasets.files import display_name, find_files
from formats.datasets.reading import read_records
from formats.errors import LoadError, ToolError
from formats.tools import Toolset


def read_tools(path: str) -> Toolset:
    """Reads definitions, lists of them, MCP `tools/list` results, or records that offer tools."""
    definitions: dict[bytes, Any] = {}
    for record in read_records(find_files([path])):
        try:
            definitions |= {msgspec.json.encode(each): each for each in _listed(record.decode())}
        except (LoadError, msgspec.DecodeError) as error:
            raise LoadError(f"{record.file}:{record.line}: {error}") from None
    if not definitions:
        raise LoadError(f"{display_name(path)}: no tools found")
    try:
        return Toolset(definitions.values())
    except ToolError as error:
        raise ToolError(f"{display_name(path)}: {error}") from None


def _listed(value: Any) -> list[Any]:
    match value:
        case list():
            return value
        case {"tools": str(encoded)}:
            return _listed(msgspec.json.decode(encoded))
        case {"tools": list(found)} | {"functions": list(found)} | {"function": list(found)}:
            return found
        case {"result": {"tools": list(found)}}:
            return found
        case {"messages": _} | {"conversations": _}:
            return []
    return [value]
