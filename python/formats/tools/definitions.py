"""Reads and writes tool definitions in the shapes of the APIs."""

from collections.abc import Callable
from typing import Any

from formats.conversation import Envelope, Tool
from formats.errors import ToolError, UsageError
from formats.report import Report
from formats.tools.schema import Json, Schema
from formats.tools.values import show

_SCHEMA_KEYS = {
    "input_schema": "anthropic",
    "inputSchema": "mcp",
    "args_schema": "langchain",
    "parameters": "openai-responses",
}
_CLIENT_TYPES = (None, "function", "custom")
_READ_KEYS = frozenset(("type", "name", "description", "strict", "required", *_SCHEMA_KEYS))


def is_hosted(definition: Json) -> bool:
    """Whether a provider runs this tool, as it does `{"type": "web_search"}`."""
    return definition.get("type") not in _CLIENT_TYPES and "function" not in definition


def is_definition(value: Any) -> bool:
    """Whether a record is a tool's definition, rather than a conversation or a message."""
    if not isinstance(value, dict) or not value.keys().isdisjoint(("role", "messages", "input")):
        return False
    body = _body(value)
    has_schema = not body.keys().isdisjoint(_SCHEMA_KEYS)
    is_bare = "name" in body and (body.keys() <= _READ_KEYS or "type" in body)
    return body is not value or has_schema or is_bare


def name_of(definition: Json) -> Any:
    return _body(definition).get("name")


def read_tool(definition: Any) -> Tool:
    """A definition of any shape. Its schema is kept as written, and is not judged here.

    An OpenAI Chat definition is kept in `Tool.definition`, a bare legacy function wrapped. Any
    other is kept whole in `Tool.envelope`.
    """
    if not isinstance(definition, dict):
        raise ToolError(f"a tool definition must be an object, got {show(definition)}")
    if is_hosted(definition):
        raise ToolError(
            f"a tool of type {show(definition['type'])} is no function and has no parameters "
            'to read; give a definition with a "name" and a schema'
        )
    if (kind := definition.get("type")) not in _CLIENT_TYPES:
        raise ToolError(f'the "type" beside a "function" must be "function", not {show(kind)}')
    body = _body(definition)
    name, description = body.get("name"), body.get("description")
    if not name or not isinstance(name, str):
        raise ToolError(f'a tool definition needs a "name": {show(definition)}')
    for key in _SCHEMA_KEYS:
        if key in body:
            break
    parameters = body.get(key)
    if parameters and not isinstance(parameters, dict):
        raise ToolError(f"tool {show(name)}: {key} must be an object, got {show(parameters)}")
    if description is not None and not isinstance(description, str):
        raise ToolError(f"tool {show(name)}: description must be a string, got {show(description)}")
    chat = envelope = None
    if body is not definition:
        chat = definition
    elif kind is None and key == "parameters":
        chat = {"type": "function", "function": definition}
    else:
        envelope = Envelope(_SCHEMA_KEYS[key], definition)
    return Tool(
        name,
        description,
        parameters if isinstance(parameters, dict) else None,
        body.get("strict"),
        kind == "custom" and key not in body,
        chat,
        envelope,
    )


def write_tool(tool: Tool, shape: str, report: Report | None = None) -> Json:
    """A tool as `shape` defines one. `report` counts what had to change or be left out.

    The shapes are openai-chat, openai-legacy (a bare function), openai-responses, anthropic, mcp
    and langchain (the dictionary that `bind_tools` takes).
    """
    if shape not in _WRITERS:
        raise UsageError(f"tools have no shape {show(shape)}; choose from {', '.join(_WRITERS)}")
    if tool.envelope and tool.envelope.shape == shape:
        return tool.envelope.fields
    if tool.definition and shape in ("openai-chat", "langchain"):
        return tool.definition
    if tool.definition and shape == "openai-legacy" and not tool.freeform:
        return _body(tool.definition)
    report = Report() if report is None else report
    stays_freeform = tool.freeform and shape in ("openai-chat", "openai-responses")
    left_out = _other_fields(tool) - ({"format"} if stays_freeform else set())
    if left_out or (tool.strict and shape == "mcp"):
        report["tools with provider fields left out"] += 1
    if shape != "mcp" and not _is_api_name(tool.name):
        report["tool names kept that the API may refuse"] += 1
    if stays_freeform:
        return _custom_chat(tool) if shape == "openai-chat" else _custom_responses(tool)
    return _WRITERS[shape](tool, _api_schema(tool, report))


def chat_definition(tool: Tool) -> Json:
    """The OpenAI Chat dictionary that prompts show, with the schema as it was written."""
    if tool.definition:
        return tool.definition
    return _custom_chat(tool) if tool.freeform else _chat(tool, tool.parameters)


def _body(definition: Json) -> Json:
    """Chat nests the fields that every other shape has at the top."""
    body = definition.get("function") or definition.get("custom")
    return body if isinstance(body, dict) else definition


def _source(tool: Tool) -> Json:
    return tool.definition or (tool.envelope.fields if tool.envelope else {})


def _other_fields(tool: Tool) -> set[str]:
    source = _source(tool)
    body = _body(source)
    fields = {**source, **body}
    others = fields.keys() - _READ_KEYS
    return others and {key for key in others if fields[key] is not None and fields[key] is not body}


def _is_api_name(name: str) -> bool:
    return len(name) <= 64 and name.isascii() and name.replace("_", "a").replace("-", "a").isalnum()


def _api_schema(tool: Tool, report: Report) -> Json:
    read = Schema(tool)
    schema = read.root if "type" in read.root else {"type": "object", **read.root}
    if tool.freeform:
        report['free-form tools given an "input" parameter'] += 1
    elif read.faults:
        report["tool schemas with unreadable keywords"] += 1
    elif tool.parameters and schema != tool.parameters:
        report["tool schemas rewritten as standard JSON Schema"] += 1
    return schema


def _fields(tool: Tool, **others: Any) -> Json:
    fields = {"name": tool.name, "description": tool.description, **others}
    return {key: value for key, value in fields.items() if value is not None}


def _function(tool: Tool, schema: Json | None) -> Json:
    return _fields(tool, parameters=schema, strict=tool.strict)


def _chat(tool: Tool, schema: Json | None) -> Json:
    return {"type": "function", "function": _function(tool, schema)}


def _responses(tool: Tool, schema: Json) -> Json:
    # Unlike Chat, Responses is strict unless told otherwise.
    return {"type": "function", **_fields(tool, parameters=schema, strict=bool(tool.strict))}


def _custom_chat(tool: Tool) -> Json:
    form = _body(_source(tool)).get("format")
    if isinstance(form, dict) and "definition" in form:
        form = {"type": "grammar", "grammar": {k: v for k, v in form.items() if k != "type"}}
    return {"type": "custom", "custom": _fields(tool, format=form)}


def _custom_responses(tool: Tool) -> Json:
    form = _body(_source(tool)).get("format")
    if isinstance(form, dict) and isinstance(form.get("grammar"), dict):
        form = {"type": "grammar", **form["grammar"]}
    return {"type": "custom", **_fields(tool, format=form)}


_WRITERS: dict[str, Callable[[Tool, Json], Json]] = {
    "openai-chat": _chat,
    "openai-legacy": _function,
    "openai-responses": _responses,
    "anthropic": lambda tool, schema: _fields(
        tool, input_schema=schema, strict=tool.strict or None
    ),
    "mcp": lambda tool, schema: _fields(tool, inputSchema=schema),
    "langchain": _chat,
}
