"""Prompts equal the official renderings byte for byte, but for the exceptions in the docs."""

import json
from collections.abc import Callable
from typing import NamedTuple

import pytest
from hypothesis import settings

import formats
from tests.oracles import chats, encoders, harmony
from tests.oracles.templates import Refused, template

DEEPSEEK = {"bos_token": "<｜begin▁of▁sentence｜>"}
ON, OFF = {"thinking": True}, {"thinking": False}
ENABLED, DISABLED = {"enable_thinking": True}, {"enable_thinking": False}


def has_text_with_calls(messages):
    return any(message["content"] and "tool_calls" in message for message in messages)


def has_later_system(messages):
    return any(message["role"] == "system" for message in messages[1:])


def has_system_after_a_user(messages):
    roles = [message["role"] for message in messages]
    return "system" in roles[roles.index("user") :]


def ends_in_an_answer(messages):
    return messages[-1]["role"] == "assistant"


class Oracle(NamedTuple):
    format: str
    options: dict
    render: Callable
    # Tells the conversations on which the official rendering loses content or structure.
    excepts: Callable = lambda messages: False
    # The ids that the oracle is to be given.
    ids: Callable | None = None
    # The official template leaves tools to the caller.
    has_tools: bool = True


def nine_digits(number, name):
    return f"{number:09}"


def kimi_id(number, name):
    return f"functions.{name}:{number}"


def as_strings(render):
    return lambda messages, tools: render(encoders.with_string_arguments(messages), tools)


def without_reasoning(render):
    def hidden(message):
        return {key: value for key, value in message.items() if key != "reasoning_content"}

    return lambda messages, tools: render(list(map(hidden, messages)), tools)


def switched(format, name, **variables):
    return [
        Oracle(format, ON, template(name, **ENABLED, **variables)),
        Oracle(format, OFF, template(name, **DISABLED, **variables)),
    ]


def kimi_2_6(thinking):
    return encoders.reimplementation("kimi_k25", "KimiK25Renderer", thinking=thinking)


def mistral(version):
    render = encoders.mistral(version)
    return render if version in ("v13", "v15") else without_reasoning(render)


ORACLES = [
    Oracle("harmony", {}, harmony.prompt),
    *switched("json", "qwen3"),
    Oracle("qwen2.5", {}, template("qwen2_5")),
    Oracle("qwen3-instruct", {}, template("qwen3_instruct_2507")),
    Oracle("qwen3-thinking", {}, template("qwen3_thinking_2507")),
    Oracle("qwen3-xml", {}, template("qwen3_5_nothink")),
    Oracle("qwen3-coder", {}, template("qwen3_coder")),
    Oracle("qwen3-coder-next", {}, template("qwen3_coder_next")),
    Oracle("qwen3.5", {}, template("qwen3_5_think")),
    *switched("qwen3.6", "qwen3_6"),
    Oracle("qwen3.6", {"keep_reasoning": True}, template("qwen3_6", preserve_thinking=True)),
    *switched("qwen3.8", "qwen3_8"),
    Oracle("qwen3.8", {"reasoning_effort": "low"}, template("qwen3_8", reasoning_effort="low")),
    Oracle("deepseek-v3", {}, as_strings(template("deepseekv3_v4", **DEEPSEEK)), has_tools=False),
    *(
        Oracle(
            "deepseek-v3.1",
            o,
            as_strings(template("deepseekv3_v5", **DEEPSEEK, **o)),
            has_tools=False,
        )
        for o in (ON, OFF)
    ),
    *(
        Oracle(name, o, encoders.deepseek(version, **o), has_system_after_a_user)
        for name, version in (("deepseek-v3.2", "v32"), ("deepseek-v4", "v4"))
        for o in (ON, OFF)
    ),
    *switched("deepseek-v4.1", "deepseekv4_1_flash"),
    *switched("glm-4.5", "glm4moe"),
    *switched("glm-4.7", "glm4_7"),
    *switched("glm-5", "glm5"),
    *switched("glm-5.1", "glm5_1"),
    *switched("glm-5.2", "glm5_2"),
    Oracle("glm-5.3", {}, template("glm5_3")),
    Oracle("kimi-k2", {}, encoders.reimplementation("kimi_k2", "KimiK2Renderer"), ids=kimi_id),
    Oracle("kimi-k2.6", ON, kimi_2_6(True), ids=kimi_id),
    Oracle("kimi-k2.6", OFF, kimi_2_6(False), ids=kimi_id),
    Oracle("kimi-k2-thinking", {}, template("llama.cpp/Kimi-K2-Thinking"), has_tools=False),
    *(Oracle("kimi-k3", o, template("llama.cpp/Kimi-K3", **o)) for o in (ON, OFF)),
    Oracle("llama-3", {}, template("llama3_1", bos_token="<|begin_of_text|>"), has_text_with_calls),
    Oracle("mistral-v3", {}, without_reasoning(encoders.mistral_sentencepiece), ids=nine_digits),
    Oracle("mistral-nemo", {}, mistral("v3"), ids=nine_digits),
    Oracle("mistral-v7", {}, mistral("v7"), ids=nine_digits),
    Oracle("mistral-v11", {}, mistral("v11"), ids=nine_digits),
    Oracle("mistral-v13", {}, mistral("v13")),
    Oracle("mistral-v15", {}, mistral("v15")),
    *switched("gemma-4", "gemma4_v10", bos_token="<bos>"),
    *switched("gemma-4-edge", "gemma4_v5", bos_token="<bos>"),
    Oracle("minimax-m2", {}, template("llama.cpp/MiniMax-M2"), has_later_system),
    Oracle(
        "minimax-m2.5",
        {},
        encoders.reimplementation("minimax_m2", "MiniMaxM2Renderer"),
        has_later_system,
    ),
]
each_oracle = pytest.mark.parametrize(
    "oracle",
    ORACLES,
    ids=lambda o: "-".join([o.format, *(f"{k}={v}" for k, v in o.options.items())]),
)


def pairs(oracle, conversations, histories):
    """Our prompt and the official one, for each history that the oracle takes."""
    codec = formats.get(oracle.format, **oracle.options)
    for messages, tools in conversations:
        tools = tools if oracle.has_tools else []
        for history in histories(chats.with_ids(messages, oracle.ids) if oracle.ids else messages):
            ours = codec.render_prompt(formats.load({"messages": history, "tools": tools}))
            try:
                if not oracle.excepts(history):
                    yield ours, oracle.render(history, tools)
            except Refused:
                continue


def compare(oracle, conversations, histories=chats.histories):
    """How many prompts were compared."""
    count = 0
    for ours, official in pairs(oracle, conversations, histories):
        assert ours == official
        count += 1
    return count


@each_oracle
def test_each_kind_of_turn(oracle):
    assert compare(oracle, chats.OWN_CHATS.values()) >= 12


@each_oracle
def test_the_shared_chat_files(oracle):
    """The prompt for each conversation's last reply, or under the `thorough` profile for all."""
    is_thorough = settings.get_current_profile_name() == "thorough"
    histories = chats.histories if is_thorough else lambda turns: chats.histories(turns)[-2:][:1]
    for name in chats.CHAT_FILES:
        conversations = chats.shared_chats(name)
        assert compare(oracle, conversations, histories) >= len(conversations) * 0.5


@each_oracle
def test_the_github_tools(oracle):
    tools = chats.github_tools()
    if oracle.format == "harmony":
        # It lets all but the first line of a description out of its comment.
        tools = json.loads(json.dumps(tools).replace("\\n", " "))
    if oracle.format.startswith(("gemma", "kimi-k2.6")):  # They hide the parameters in a union.
        tools = [tool for tool in tools if "oneOf" not in json.dumps(tool)]
    assert compare(oracle, [([chats.user("Hi")], tools)]) == 1
