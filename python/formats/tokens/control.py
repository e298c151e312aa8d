"""Which of a tokenizer's tokens are structure in a format."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple

from formats.errors import UsageError
from formats.families.format import Format
from formats.tokens.added import AddedToken
from formats.tokens.tokenizer import Tokenizer


def control_tokens(format: Format, tokenizer: Tokenizer) -> dict[str, AddedToken]:
    """The tokens that content must never yield: special ones, and the format's markers and tags.

    Raises if one that frames the format's turns is missing.
    """
    turns = _fixed_text(
        (format.begin, format.heads[0], format.insert, format.system, format.user),
        (format.assistant, format.results, format.layout, format.reply.channels),
    )
    lacking = [
        each for each in format.turn_markers if each in turns and each not in tokenizer.added
    ]
    if lacking:
        raise UsageError(
            f"the tokenizer has no special or added token for {', '.join(lacking)}, with which"
            f" {format.name} frames its turns: use the tokenizer of a model of this format,"
            " or add those tokens to it"
        )
    markers, syntax = {*format.turn_markers, *format.markers}, _syntax(format)
    return {
        text: token
        for text, token in tokenizer.added.items()
        if token.special or text in markers or (text[0] + text[-1] == "<>" and text in syntax)
    }


def shielded_markers(format: Format, control: dict[str, AddedToken]) -> frozenset[str]:
    """The format's markers and tags that content can hold without becoming them."""
    markers, syntax = {*format.turn_markers, *format.markers}, _syntax(format)
    shielded = {text for text in control if text in markers or text in syntax}
    fragments = (text for text in format.reserved if any(text in each for each in shielded))
    return frozenset(shielded.union(fragments))


def _syntax(format: Format) -> str:
    return _fixed_text(format.reply, format.results)


def _fixed_text(*descriptions: object) -> str:
    return "\0".join(_strings(descriptions))


def _strings(description: object) -> Iterator[str]:
    if isinstance(description, str):
        yield description
    elif isinstance(description, Struct | tuple):
        for field in astuple(description) if isinstance(description, Struct) else description:
            yield from _strings(field)
