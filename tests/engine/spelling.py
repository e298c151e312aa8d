"""Calls in each family, spelled out by hand so that the tests do not lean on the renderer."""

import json
from dataclasses import dataclass

import formats

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "save",
            "parameters": {
                "type": "object",
                "properties": {"body": {"type": "string"}, "size": {"type": "integer"}},
            },
        },
    }
]


@dataclass(frozen=True)
class Spelling:
    """`call` has the places NAME, BODY (a string) and SIZE (any other value)."""

    format: str
    call: str
    quoting: str
    open: str = ""
    between: str = ""
    close: str = ""
    think: tuple[str, str] | None = ("<think>", "</think>")
    value_closer: str | None = None

    @property
    def codec(self):
        return formats.get(self.format)

    @property
    def options(self):
        """An empty prompt opens no reasoning, whatever the family's default does."""
        return {"tools": TOOLS, "prompt": ""}

    def one(self, body="x", size="1", name="save"):
        body = json.dumps(body, ensure_ascii=False) if self.quoting == "json" else body
        return self.call.replace("NAME", name).replace("SIZE", size).replace("BODY", body)

    def block(self, *calls):
        return self.open + self.between.join(calls or [self.one()]) + self.close


_OBJECT = '{"body": BODY, "size": SIZE}'
_ENVELOPE = '{"name": "NAME", "arguments": ' + _OBJECT + "}"
_INVOKE = (
    '<invoke name="NAME">\n<parameter name="body">BODY</parameter>\n'
    '<parameter name="size">SIZE</parameter>\n</invoke>'
)
_DEEPSEEK = {"open": "<｜tool▁calls▁begin｜>", "close": "<｜tool▁calls▁end｜>"}


def _dsml(name, section, tag="｜DSML｜"):
    call = (
        f'<{tag}invoke name="NAME">\n'
        f'<{tag}parameter name="body" string="true">BODY</{tag}parameter>\n'
        f'<{tag}parameter name="size" string="false">SIZE</{tag}parameter>\n</{tag}invoke>'
    )
    opener, closer = f"<{tag}{section}>\n", f"\n</{tag}{section}>"
    return Spelling(name, call, "inline", opener, "\n", closer, value_closer=f"</{tag}parameter>")


def _glm(name, gap):
    call = (
        f"<tool_call>NAME{gap}<arg_key>body</arg_key>{gap}<arg_value>BODY</arg_value>{gap}"
        f"<arg_key>size</arg_key>{gap}<arg_value>SIZE</arg_value>{gap}</tool_call>"
    )
    return Spelling(name, call, "inline", between=gap, value_closer="</arg_value>")


SPELLINGS = [
    Spelling("json", f"<tool_call>\n{_ENVELOPE}\n</tool_call>", "json", between="\n"),
    Spelling(
        "antml",
        _INVOKE,
        "inline",
        "<function_calls>\n",
        "\n",
        "\n</function_calls>",
        ("<thinking>", "</thinking>"),
        "</parameter>",
    ),
    Spelling(
        "minimax-m2",
        _INVOKE,
        "inline",
        "<minimax:tool_call>\n",
        "\n",
        "\n</minimax:tool_call>",
        value_closer="</parameter>",
    ),
    Spelling(
        "qwen3-xml",
        "<tool_call>\n<function=NAME>\n<parameter=body>\nBODY\n</parameter>\n"
        "<parameter=size>\nSIZE\n</parameter>\n</function>\n</tool_call>",
        "inline",
        between="\n",
        value_closer="</parameter>",
    ),
    _glm("glm-4.5", "\n"),
    _glm("glm-4.7", ""),
    Spelling(
        "deepseek-v3",
        f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>NAME\n```json\n{_OBJECT}\n```<｜tool▁call▁end｜>",
        "json",
        between="\n",
        **_DEEPSEEK,
    ),
    Spelling(
        "deepseek-v3.1",
        f"<｜tool▁call▁begin｜>NAME<｜tool▁sep｜>{_OBJECT}<｜tool▁call▁end｜>",
        "json",
        **_DEEPSEEK,
    ),
    _dsml("deepseek-v3.2", "function_calls"),
    _dsml("deepseek-v4", "tool_calls"),
    _dsml("deepseek-v4.1", "calls", "｜DSML｜ "),
    Spelling(
        "kimi-k2.6",
        f"<|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>{_OBJECT}<|tool_call_end|>",
        "json",
        open="<|tool_calls_section_begin|>",
        close="<|tool_calls_section_end|>",
    ),
    Spelling(
        "kimi-k3",
        '<|open|>call tool="NAME" index="1"<|sep|>'
        '<|open|>argument key="body" type="string"<|sep|>BODY<|close|>argument<|sep|>'
        '<|open|>argument key="size" type="number"<|sep|>SIZE<|close|>argument<|sep|>'
        "<|close|>call<|sep|>",
        "inline",
        open="<|open|>tools<|sep|>",
        close="<|close|>tools<|sep|>",
        think=("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
        value_closer="<|close|>argument<|sep|>",
    ),
    Spelling("llama-3", "<|python_tag|>" + _ENVELOPE, "json", think=None),
    Spelling(
        "llama-4",
        "NAME(body=BODY, size=SIZE)",
        "json",
        "<|python_start|>[",
        ", ",
        "]<|python_end|>",
        think=None,
    ),
    Spelling("mistral-v3", _ENVELOPE, "json", "[TOOL_CALLS][", ", ", "]", think=None),
    Spelling("mistral-v11", f"[TOOL_CALLS]NAME[CALL_ID]a1b2c3d4e[ARGS]{_OBJECT}", "json"),
    Spelling(
        "mistral-v13", f"[TOOL_CALLS]NAME[ARGS]{_OBJECT}", "json", think=("[THINK]", "[/THINK]")
    ),
    Spelling(
        "gemma-4",
        '<|tool_call>call:NAME{body:<|"|>BODY<|"|>,size:SIZE}<tool_call|>',
        "verbatim",
        think=("<|channel>thought\n", "<channel|>"),
    ),
]

HARMONY = Spelling(
    "harmony",
    "<|start|>assistant<|channel|>commentary to=functions.NAME <|constrain|>json"
    f"<|message|>{_OBJECT}<|call|>",
    "json",
    think=None,
)
