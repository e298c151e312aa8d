"""Renders prompts with `openai-harmony`, from chat messages mapped as the docs say."""

import json
import os
from base64 import b64encode
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import openai_harmony as oh

from formats._core import o200k_tokens


@cache
def encoding():
    """The library reads its vocabulary from a file, and checks it by its hash."""
    lines = (b"%b %d\n" % (b64encode(token), id) for id, token in enumerate(o200k_tokens()))
    with TemporaryDirectory() as folder, patch.dict(os.environ, TIKTOKEN_ENCODINGS_BASE=folder):
        Path(folder, "o200k_base.tiktoken").write_bytes(b"".join(lines))
        return oh.load_harmony_encoding(oh.HarmonyEncodingName.HARMONY_GPT_OSS)


def conversation(messages, tools, system=None):
    """`system` is the library's `SystemContent`."""
    out = [oh.Message.from_role_and_content(oh.Role.SYSTEM, system or oh.SystemContent.new())]
    count = next((i for i, m in enumerate(messages) if m["role"] != "system"), len(messages))
    developer = oh.DeveloperContent.new()
    if count:
        developer = developer.with_instructions("\n\n".join(m["content"] for m in messages[:count]))
    if tools:
        developer = developer.with_function_tools([_tool(tool["function"]) for tool in tools])
    if count or tools:
        out.append(oh.Message.from_role_and_content(oh.Role.DEVELOPER, developer))
    names = {}
    for message in messages[count:]:
        role, text = message["role"], message["content"]
        if role == "assistant":
            out += _assistant(message)
            names |= {c["id"]: c["function"]["name"] for c in message.get("tool_calls", ())}
        elif role == "tool":
            author = oh.Author.new(oh.Role.TOOL, "functions." + names[message["tool_call_id"]])
            result = oh.Message.from_author_and_content(author, text)
            out.append(result.with_channel("commentary").with_recipient("assistant"))
        elif role == "system":
            instructions = oh.DeveloperContent.new().with_instructions(text)
            out.append(oh.Message.from_role_and_content(oh.Role.DEVELOPER, instructions))
        else:
            out.append(oh.Message.from_role_and_content(oh.Role.USER, text))
    return oh.Conversation.from_messages(out)


def prompt_ids(messages, tools, system=None):
    given = conversation(messages, tools, system)
    return encoding().render_conversation_for_completion(given, oh.Role.ASSISTANT)


def prompt(messages, tools, system=None):
    return encoding().decode(prompt_ids(messages, tools, system))


def _tool(function):
    description = function.get("description") or ""
    return oh.ToolDescription.new(function["name"], description, function.get("parameters"))


def _assistant(message):
    def on(channel, text):
        return oh.Message.from_role_and_content(oh.Role.ASSISTANT, text).with_channel(channel)

    calls = message.get("tool_calls", ())
    if reasoning := message.get("reasoning_content"):
        yield on("analysis", reasoning)
    if message["content"] or not (calls or reasoning):
        yield on("commentary" if calls else "final", message["content"])
    for function in (call["function"] for call in calls):
        arguments = json.dumps(function["arguments"], separators=(",", ":"), ensure_ascii=False)
        call = on("commentary", arguments).with_recipient("functions." + function["name"])
        yield call.with_content_type("<|constrain|>json")
