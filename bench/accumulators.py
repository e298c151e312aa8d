"""The official clients' own ways to fold a stream. Each gives the arguments of its last call."""

import json
from typing import Any

from anthropic.lib.streaming._messages import accumulate_event
from anthropic.types import RawMessageStreamEvent
from openai import omit
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.lib.streaming.responses import ResponseStreamState
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent


def official_chat(events: list[Any]) -> Any:
    state = ChatCompletionStreamState()
    for event in events:
        state.handle_chunk(event)
    (call,) = state.get_final_completion().choices[0].message.tool_calls
    return json.loads(call.function.arguments)


def official_responses(events: list[Any]) -> Any:
    state = ResponseStreamState(input_tools=omit, text_format=omit)
    for event in events:
        handled = state.handle_event(event)
    return json.loads(handled[-1].response.output[-1].arguments)


def official_messages(events: list[Any]) -> Any:
    message, buffers = None, {}
    for event in events:
        message = accumulate_event(event=event, current_snapshot=message, json_bufs=buffers)
    return message.content[-1].input


OFFICIAL = {
    "openai-chat": ("openai", ChatCompletionChunk, official_chat),
    "openai-responses": ("openai", ResponseStreamEvent, official_responses),
    "anthropic": ("anthropic", RawMessageStreamEvent, official_messages),
}
