"""Derives a tool's schema with Pydantic, and its descriptions from its docstring."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, get_type_hints

import docstring_parser
from pydantic import (
    Field,
    PydanticUndefinedAnnotation,
    PydanticUserError,
    TypeAdapter,
    create_model,
)
from pydantic.json_schema import GenerateJsonSchema

from formats.conversation import Tool
from formats.errors import ToolError
from formats.tools.schema import Json


class _Untitled(GenerateJsonSchema):
    """Titles made from field names would only lengthen the prompt."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def derive_tool(source: Any, name: str | None = None, description: str | None = None) -> Tool:
    """The tool for a function, a LangChain tool, or a model, dataclass or `TypedDict` class."""
    named = source.func if isinstance(source, partial) else source
    is_langchain = not isinstance(source, type) and hasattr(source, "tool_call_schema")
    name = name or (source.name if is_langchain else getattr(named, "__name__", None))
    if not name or name == "<lambda>":
        raise ToolError(f"{source!r} has no name; give it one with formats.tool(name=...)")
    try:
        if is_langchain:
            model = source.tool_call_schema
            schema = dict(model) if isinstance(model, dict) else _schema_of(model)
            schema.pop("description", None)
            return Tool(name, description or source.description, schema)
        schema = _schema_of(source if isinstance(source, type) else _model_of(source, named))
    except (
        PydanticUserError,
        PydanticUndefinedAnnotation,
        NameError,
        TypeError,
        ValueError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise ToolError(f"tool {name!r}: no schema can be derived: {cause}") from error
    of_class = schema.pop("description", "")
    docstring = docstring_parser.parse(
        of_class if isinstance(source, type) else named.__doc__ or ""
    )
    for parameter in docstring.params:
        if parameter.description and parameter.arg_name in schema.get("properties", ()):
            schema["properties"][parameter.arg_name].setdefault(
                "description", parameter.description
            )
    return Tool(name, description or (docstring.description or "").strip() or None, schema)


def _schema_of(model: Any) -> Json:
    schema = TypeAdapter(model).json_schema(schema_generator=_Untitled)
    if "$ref" in schema:  # A recursive model; APIs want its properties at the top.
        schema |= schema["$defs"][schema.pop("$ref").rpartition("/")[2]]
    for node in (schema, *schema.get("$defs", {}).values()):
        node.pop("title", None)
    return schema


def _model_of(function: Callable[..., Any], annotated: Any) -> Any:
    if not inspect.isroutine(annotated):
        annotated = annotated.__call__
    hints = get_type_hints(annotated, include_extras=True)
    bound = function.keywords if isinstance(function, partial) else {}
    fields: dict[str, Any] = {}
    extra: Any = "ignore"
    for index, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD:
            extra = "allow"
        elif parameter.kind is parameter.VAR_POSITIONAL:
            raise TypeError(f"*{name} has no name to be called by; take a list")
        elif name not in bound and (index or name not in ("self", "cls")):
            default = ... if parameter.default is parameter.empty else parameter.default
            # Under an alias, a parameter may be called `schema`, `model_name` or `_id`.
            hint = Annotated[hints.get(name, Any), Field(alias=name)]  # type: ignore[valid-type]
            fields[f"field_{index}"] = (hint, default)
    return create_model("Arguments", __config__={"extra": extra}, **fields)
