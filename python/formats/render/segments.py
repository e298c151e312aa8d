"""A rendering in labelled pieces, for showing it to people."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from msgspec import Struct

from formats.conversation import Conversation, Message, Role
from formats.families.markup import Kind, Markup
from formats.families.templates import any_of
from formats.render.writer import Starts, Writer


class Segment(Struct, frozen=True):
    """`is_marker` tells the format's own text from content, and `is_token` picks out its markers.

    `message` is the index of the message that it was made from, and `role` that message's. They
    are None in a head with no system text, and in the generation prompt.
    """

    text: str
    is_marker: bool
    kind: Kind
    # Whether the model generates it, in a turn whose weight is not 0.
    trained: bool
    message: int | None
    role: Role | None
    is_token: bool = False


def segments(
    writer: Writer, conversation: Conversation, drop: Iterable[str] | str
) -> list[Segment]:
    format = writer.format
    starts: Starts = []
    pieces = writer.write(conversation, None, drop, None, frozenset(), starts)
    given = conversation.messages
    places = {id(each): at for at, turn in enumerate(given) for each in (turn, *turn.parts)}
    tokens = re.compile(f"({any_of((*format.turn_markers, *format.markers)).pattern})")
    bounds: list[tuple[int, Message | None]] = [(0, None), *starts[:-1], (starts[-1][0], None)]
    out: list[Segment] = []
    awaits_stop = False
    index = -1
    for (start, message), (end, _) in pairwise([*bounds, (len(pieces), None)]):
        role = message.role if message else None
        if message:
            # A message that was rebuilt, as for its ids, follows the one before it.
            known = (places[id(x)] for x in (message, *message.parts) if id(x) in places)
            index = next(known, index + 1)
        generates = bool(message and role == "assistant" and message.weight != 0)
        kind: Kind = "text"
        for position in range(start, end):
            piece = pieces[position]
            is_markup = isinstance(piece, Markup)
            is_closer = position == end - 1
            is_body = (
                generates
                and position > start
                and not (is_markup and _is_blank(piece, position - start))
            )
            awaits_stop = awaits_stop or (is_body and is_closer and not format.reply.channels)
            for text, is_token in _split(piece, tokens):
                trained = awaits_stop or (is_body and not is_closer)
                own = piece.kind if isinstance(piece, Markup) else kind
                out.append(
                    Segment(
                        text, is_markup, own, trained, index if message else None, role, is_token
                    )
                )
                awaits_stop = awaits_stop and text not in format.reply.stop
            kind = piece.then if isinstance(piece, Markup) else kind
            awaits_stop = awaits_stop and is_closer
    return out


def _is_blank(piece: str, position: int) -> bool:
    return position == 1 and isinstance(piece, Markup) and piece.kind == "framing"


def _split(piece: str, tokens: re.Pattern[str]) -> Iterator[tuple[str, bool]]:
    texts = tokens.split(piece) if isinstance(piece, Markup) else [piece]
    return ((str(text), position % 2 == 1) for position, text in enumerate(texts) if text)
