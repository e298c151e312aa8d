"""A request's settings. They are envelope, but those that two APIs share are translated."""

from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec import Struct

Json = dict[str, Any]

# Keys that a dataset would use for itself (model, seed, user, metadata) are not listed: they are
# a record's own keys, and pass through.
_OPENAI_KEYS = """
    moderation parallel_tool_calls prompt_cache_key prompt_cache_options prompt_cache_retention
    safety_identifier service_tier store stream stream_options tool_choice top_logprobs
"""
_KEYS = {
    "openai-chat": f"""{_OPENAI_KEYS}
        frequency_penalty function_call logit_bias max_completion_tokens max_tokens modalities n
        prediction presence_penalty reasoning_effort response_format stop verbosity
        web_search_options
    """,
    "openai-responses": f"""{_OPENAI_KEYS}
        background context_management include max_output_tokens max_tool_calls
        previous_response_id reasoning text truncation
    """,
    "anthropic": """
        anthropic_version betas cache_control container context_management inference_geo
        max_tokens mcp_servers output_config output_format service_tier stop_sequences stream
        thinking tool_choice top_k
    """,
}
_SETTINGS = {shape: frozenset(keys.split()) for shape, keys in _KEYS.items()}
# As a string, one of these is a dataset's own column.
_NEVER_TEXT = ("background", "include", "prediction", "reasoning", "store", "text", "thinking")
# Left empty, one of these says nothing to another shape.
_CONTENT_KEYS = ("tools", "functions", "system", "instructions")


def take_settings(rest: Json, shape: str) -> Json:
    """Removes a request's settings from `rest`, which leaves the record's own keys."""
    known = _SETTINGS.get(shape, ())
    keys = [
        key
        for key, value in rest.items()
        if (key in known and not (type(value) is str and key in _NEVER_TEXT))
        or (not value and key in _CONTENT_KEYS)
    ]
    return {key: rest.pop(key) for key in keys}


def _same(value: Any) -> Any:
    return value


class _Spelling(Struct, frozen=True):
    """How an API spells a setting of OpenAI Chat. A conversion gives None for what it cannot."""

    key: str
    to_chat: Callable[[Any], Any] = _same
    from_chat: Callable[[Any], Any] = _same


def _named_choice(name: str) -> Json:
    return {"type": "function", "function": {"name": name}}


def _choice_from_responses(choice: Any) -> Any:
    match choice:
        case {"type": "function", "name": str(name)}:
            return _named_choice(name)
    return choice if isinstance(choice, str) else None


def _choice_to_responses(choice: Any) -> Any:
    match choice:
        case {"function": {"name": str(name)}}:
            return {"type": "function", "name": name}
    return choice if choice in ("auto", "none", "required") else None


def _choice_from_anthropic(choice: Any) -> Any:
    match choice:
        case {"type": "tool", "name": str(name)}:
            return _named_choice(name)
        case {"type": "any"}:
            return "required"
        case {"type": "auto" | "none" as mode}:
            return mode
    return None


def _choice_to_anthropic(choice: Any) -> Any:
    match choice:
        case {"function": {"name": str(name)}}:
            return {"type": "tool", "name": name}
        case "required":
            return {"type": "any"}
        case "auto" | "none":
            return {"type": choice}
    return None


def _format_from_responses(text: Any) -> Any:
    match text:
        case {"format": {"type": "json_schema", **json_schema}}:
            return {"type": "json_schema", "json_schema": json_schema}
        case {"format": {"type": str()} as response_format}:
            return response_format
    return None


def _format_to_responses(response_format: Any) -> Any:
    match response_format:
        case {"json_schema": dict(json_schema)}:
            return {"format": {"type": "json_schema", **json_schema}}
        case {"type": "json_object" | "text"}:
            return {"format": response_format}
    return None


def _format_from_anthropic(config: Any) -> Any:
    match config:
        case {"format": {"schema": schema}}:
            return {"type": "json_schema", "json_schema": {"name": "response", "schema": schema}}
    return None


def _format_to_anthropic(response_format: Any) -> Any:
    match response_format:
        case {"json_schema": {"schema": schema}}:
            return {"format": {"type": "json_schema", "schema": schema}}
    return None


def _effort_from_responses(reasoning: Any) -> Any:
    return reasoning.get("effort") if isinstance(reasoning, dict) else None


_SPELLINGS = {
    "openai-chat": {key: _Spelling(key) for key in _SETTINGS["openai-chat"]},
    "openai-responses": {
        **{key: _Spelling(key) for key in ("parallel_tool_calls", "store", "stream")},
        "max_completion_tokens": _Spelling("max_output_tokens"),
        "max_tokens": _Spelling("max_output_tokens"),
        "reasoning_effort": _Spelling(
            "reasoning", _effort_from_responses, lambda effort: {"effort": effort}
        ),
        "response_format": _Spelling("text", _format_from_responses, _format_to_responses),
        "tool_choice": _Spelling("tool_choice", _choice_from_responses, _choice_to_responses),
    },
    "anthropic": {
        "max_completion_tokens": _Spelling("max_tokens"),
        "max_tokens": _Spelling("max_tokens"),
        "response_format": _Spelling("output_config", _format_from_anthropic, _format_to_anthropic),
        "stop": _Spelling(
            "stop_sequences", _same, lambda stop: [stop] if isinstance(stop, str) else stop
        ),
        "stream": _Spelling("stream"),
        "tool_choice": _Spelling("tool_choice", _choice_from_anthropic, _choice_to_anthropic),
    },
}


@cache
def _shared(source: str, target: str) -> dict[str, tuple[_Spelling, _Spelling]]:
    """The two spellings of each setting that both shapes have, by the source's key."""
    ours, theirs = _SPELLINGS.get(source, {}), _SPELLINGS.get(target, {})
    shared = [(ours[name], theirs[name]) for name in ours if name in theirs]
    return {spellings[0].key: spellings for spellings in reversed(shared)}


def translate(settings: Json, source: str, target: str) -> tuple[Json, Json]:
    """The settings that `target` has too, in its spelling, and the rest."""
    if source == target:
        return settings, {}
    shared = _shared(source, target)
    translated: Json = {}
    rest: Json = {}
    for key, value in settings.items():
        if key in shared:
            ours, theirs = shared[key]
            as_chat = ours.to_chat(value)
            if as_chat is not None and (converted := theirs.from_chat(as_chat)) is not None:
                translated[theirs.key] = converted
                continue
        rest[key] = value
    return translated, rest
