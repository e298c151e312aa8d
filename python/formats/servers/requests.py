"""What both plugins need to know of a request: its prompt, its tools and its grammar."""

from collections.abc import Iterable, Sequence
from typing import Any

from formats.codec import Codec
from formats.errors import UsageError

# What a format's name starts with in a server's flags.
PREFIX = "formats-"

Definitions = list[dict[str, Any]]

# Enough tokens to hold a generation prompt, or a marker that is spelled out.
TAIL = 32


def is_ours(parser_name: str | None) -> bool:
    return parser_name is not None and parser_name.startswith(PREFIX)


def check_flags(tool_parser: str | None, reasoning_parser: str | None) -> None:
    """Our reasoning parser leaves the reply in a form that only our tool parser reads."""
    if is_ours(reasoning_parser) and tool_parser not in (None, "", reasoning_parser):
        raise UsageError(
            f"--reasoning-parser {reasoning_parser} needs --tool-call-parser {reasoning_parser} "
            f"or none, not {tool_parser}"
        )


def decode(tokenizer: Any, ids: Sequence[int]) -> str:
    return str(tokenizer.decode(list(ids), skip_special_tokens=False))


def prompt_tail(codec: Codec, tokenizer: Any, ids: Sequence[int]) -> str:
    """The end of a prompt, back to at least the start of the turn that the model is to write."""
    channels = codec.format.reply.channels
    markers = (channels.start,) if channels else codec.format.turn_markers
    length = TAIL
    while True:
        tail = decode(tokenizer, ids[-length:])
        if length >= len(ids) or any(marker in tail for marker in markers):
            return tail
        length *= 8


def reasoning_markers(codec: Codec) -> tuple[str, str]:
    """What stands before reasoning, and between it and the answer. Empty if there is none."""
    if channels := codec.format.reply.channels:
        opener, answer = (
            channels.channel + names[0] + channels.body
            for names in (channels.reasoning, channels.text)
        )
        return opener, channels.end[0] + channels.start + channels.role + answer
    opener, closer = codec.format.reasoning_region
    return opener.strip(), closer.strip()


def definitions(tools: Iterable[Any]) -> Definitions:
    return [tool.model_dump(exclude_none=True) for tool in tools]


def limits_calls(tools: Definitions, parallel_calls: bool | None) -> bool:
    """Whether a request needs a grammar although the model may choose not to call."""
    return parallel_calls is False or any(
        tool.get("function", tool).get("strict") for tool in tools
    )


def structural_tag(
    codec: Codec, tools: Definitions, choice: Any, parallel_calls: bool | None, prompt: str | None
) -> str:
    """The grammar of the whole reply, reasoning included, as both servers take it."""
    return codec.grammar(
        tools,
        choice if isinstance(choice, str) else choice.model_dump(exclude_none=True),
        dialect="xgrammar",
        parallel_calls=parallel_calls is not False,
        prompt=prompt,
    )


def fitted_id(codec: Codec, id: str) -> str:
    """The id comes back in the next request, and some chat templates refuse another length."""
    length = codec.format.id_length
    return id[-length:] if length else id
