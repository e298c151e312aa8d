"""Tools from Python objects: typed functions, Pydantic models and LangChain tools."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

from formats.conversation import Tool
from formats.errors import ToolError
from formats.tools.definitions import read_tool

_Function = TypeVar("_Function", bound=Callable[..., Any])


@overload
def tool(function: _Function, /) -> _Function: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None
) -> Callable[[_Function], _Function]: ...
def tool(
    function: Any = None, /, *, name: str | None = None, description: str | None = None
) -> Any:
    """Marks a typed function as a tool. It stays the same function; `.tool` is its definition."""

    def decorate(function: Any) -> Any:
        from formats.tools.deriving import derive_tool

        function.tool = derive_tool(function, name, description)
        return function

    return decorate if function is None else decorate(function)


def as_tool(source: Any) -> Tool:
    """A definition of any shape, an SDK's object for one, or something to derive one from."""
    if isinstance(source, dict):
        return read_tool(source)
    if isinstance(source, Tool):
        return source
    # A class's own attribute only: a subclass is another tool.
    marked = vars(source).get("tool") if isinstance(source, type) else getattr(source, "tool", None)
    if isinstance(marked, Tool):
        return marked
    if callable(source) or hasattr(source, "tool_call_schema"):
        from formats.tools.deriving import derive_tool

        return derive_tool(source)
    if hasattr(source, "model_dump"):
        return read_tool(source.model_dump(mode="json", by_alias=True, exclude_none=True))
    raise ToolError(
        f"this {type(source).__name__} is no tool; give a definition, a typed function, "
        "a Pydantic model or a LangChain tool"
    )
