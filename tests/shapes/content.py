"""What must survive any conversion, and the checks that the SDKs make of a record."""

from collections.abc import Iterator
from functools import cache

from anthropic.types import MessageCreateParams
from anthropic.types.beta import message_create_params as beta
from langchain_core.messages import convert_to_messages, messages_from_dict
from openai.types.chat import CompletionCreateParams
from openai.types.responses import ResponseCreateParams
from pydantic import TypeAdapter

from formats import shapes
from formats.conversation import Media
from formats.pairing import pair
from formats.tools.schema import Schema

WRITABLE = [name for name, shape in shapes.names().items() if shape.is_writable]
CORE_FORMATS = ["antml", "harmony", "json"]


def content(conversation):
    """The content, without what a target may change: ids, borders and the order of results."""
    messages = conversation.messages
    results = [result for message in messages for result in message.results]
    answered = list(zip(pair(messages).calls, results, strict=True))
    answers = {id(call): result.text for call, result in answered}
    orphans = [result.text for call, result in answered if not call]

    def text_of(*roles):
        return "".join(message.text for message in messages if message.role in roles)

    return {
        "instructions": text_of("system", "developer"),
        "user": text_of("user"),
        "assistant": text_of("assistant"),
        "reasoning": "".join(message.reasoning for message in messages),
        "calls": [
            (
                call.name,
                call.raw if call.form == "malformed" else call.arguments,
                answers.get(id(call)),
            )
            for message in messages
            for call in message.tool_calls
        ],
        "orphans": orphans,
        "media": [
            part.url
            for holder in (*messages, *results)
            for part in holder.parts
            if isinstance(part, Media)
        ],
        "tools": [
            (tool.name, tool.description or "", parameter_names(tool))
            for tool in conversation.tools
        ],
    }


def parameter_names(tool):
    return list(Schema(tool).root.get("properties", ()))


def validate(record, shape):
    """Raises unless the official library takes `record`. A dataset need not name a model."""
    request = {"model": "m", "max_tokens": 1, **record}
    if shape == "langchain":
        is_wrapped = "data" in record["messages"][0]
        (messages_from_dict if is_wrapped else convert_to_messages)(record["messages"])
    elif shape == "anthropic" and needs_beta(record):
        exhaust(adapter(beta.MessageCreateParams).validate_python(request))
    elif shape in REQUEST_TYPES:
        exhaust(adapter(REQUEST_TYPES[shape]).validate_python(request))


REQUEST_TYPES = {
    "openai-chat": CompletionCreateParams,
    "openai-responses": ResponseCreateParams,
    "anthropic": MessageCreateParams,
}
adapter = cache(TypeAdapter)


def needs_beta(record):
    return any(kind in repr(record) for kind in ("'mcp_tool_use'", "'advisor'", "'tool_addition'"))


def exhaust(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict | list | Iterator):
        for item in value.values() if isinstance(value, dict) else value:
            exhaust(item)
