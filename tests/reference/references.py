"""The reference grammar of each format, ready to read text."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

import pytest
from hypothesis import settings

import formats
from tests.reference.conversations import rendered_reply
from tests.reference.grammar import Grammar
from tests.reference.reading import Reader
from tests.reference.tools import types_of

PREFIX = "antml:"
TOLERANCES = "// TOLERANCES\n"
TAG = r"<[^<>]+>|\[/?[A-Z_]+]"
WHITESPACE = " \t\n\r\f"


@dataclass(eq=False)
class Reference:
    """A grammar, the formats that it describes, and which texts of a completion they trim.

    `respell` holds substitutions on the grammar's source, for formats that differ only in how a
    marker is spelled. `options` go to `formats.get`.
    """

    grammar: str
    formats: tuple[str, ...]
    trims: tuple[str, ...] = ("reasoning", "content")
    respell: dict[str, str] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)

    def __repr__(self):
        return "-".join([self.formats[0], *self.options])

    def codec(self, name):
        return formats.get(name, **self.options)

    @cached_property
    def strict(self):
        return Grammar(self.grammar, lambda source: self._respelled(source.split(TOLERANCES)[0]))

    @cached_property
    def lenient(self):
        return Grammar(self.grammar, self._respelled)

    @cached_property
    def markers(self):
        """The literals of both grammars, and a call with each of its tags."""
        literals = {
            terminal.pattern.value
            for rule in ("completion", "transcript")
            for terminal in self.strict.parser(rule).terminals
            if terminal.pattern.type == "str" and len(terminal.pattern.value) > 3
        }
        call = rendered_reply(self.codec(self.formats[0]), {"text": "x"})
        tags = re.findall(TAG, call + "".join(sorted(literals)))
        return sorted({*literals, *tags, call})

    def _respelled(self, source):
        for old, new in self.respell.items():
            source = re.sub(old, new, source)
        return source

    def read(self, text):
        """The reply that `text` is by the strict grammar."""
        reply = Reader(self.strict, types_of).reply(text)
        return replace(
            reply, **{part: getattr(reply, part).strip(WHITESPACE) for part in self.trims}
        )


_ANTML_TAGS = r"(?<=[</])(?=function_calls|invoke|parameter|thinking)"

REFERENCES = [
    Reference("antml", ("antml",)),
    Reference("antml", ("antml",), respell={_ANTML_TAGS: PREFIX}, options={"prefix": PREFIX}),
    Reference("harmony", ("harmony",), trims=()),
    Reference("hermes", ("json", "qwen2.5", "qwen3-instruct", "qwen3-thinking")),
    Reference(
        "qwen_xml",
        ("qwen3-xml", "qwen3-coder", "qwen3-coder-next", "qwen3.5", "qwen3.6", "qwen3.8"),
    ),
    Reference("deepseek_v3", ("deepseek-v3",)),
    Reference("deepseek_v31", ("deepseek-v3.1",)),
    Reference("dsml_v32", ("deepseek-v3.2",), respell={"tool_calls": "function_calls"}),
    Reference("dsml", ("deepseek-v4",)),
    Reference("dsml_v41", ("deepseek-v4.1",), respell={"DSML｜(tool_)?": "DSML｜ "}),
    Reference("glm_45", ("glm-4.5",)),
    Reference("glm", ("glm-4.7", "glm-5", "glm-5.1", "glm-5.2", "glm-5.3")),
    Reference("kimi_k2", ("kimi-k2", "kimi-k2-thinking", "kimi-k2.6"), trims=()),
    Reference("kimi_k3", ("kimi-k3",), trims=()),
    Reference("llama3", ("llama-3",), trims=()),
    Reference("llama4", ("llama-4",), trims=()),
    Reference("mistral_v3", ("mistral-v3",), trims=()),
    Reference("mistral_nemo", ("mistral-nemo",), trims=()),
    Reference("mistral_v7", ("mistral-v7",), trims=()),
    Reference("mistral", ("mistral-v11",), trims=(), respell={r"\[(/?)THINK]": r"<\1think>"}),
    Reference("mistral", ("mistral-v13", "mistral-v15"), trims=()),
    Reference("gemma", ("gemma-4", "gemma-4-edge"), trims=("reasoning",)),
    Reference("minimax", ("minimax-m2", "minimax-m2.5")),
]

BY_FORMAT = {name: each for each in REFERENCES if not each.options for name in each.formats}

every_format = pytest.mark.parametrize(
    ("reference", "codec"),
    [
        pytest.param(each, each.codec(name), id="-".join([name, *each.options]))
        for each in REFERENCES
        for name in each.formats
    ],
)


def examples(percent):
    """A property runs once for each format, so each run takes a part of the profile's examples."""
    return settings(max_examples=settings.default.max_examples * percent // 100)
