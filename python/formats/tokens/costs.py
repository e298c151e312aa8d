"""How many tokens it takes to offer tools."""

from collections.abc import Iterable
from itertools import count

from msgspec import Struct

from formats.conversation import Conversation, Message, Text
from formats.render import Renderer
from formats.tokens.added import AddedToken
from formats.tokens.encoder import Encoder
from formats.tokens.tokenizer import Tokenizer
from formats.tools import Toolset

_REQUEST = Conversation((Message("system", (Text("Hi."),)), Message("user", (Text("Hi."),))))


class Cost(Struct, frozen=True):
    """`total` is what the tools add to a prompt: those of `tools`, and the `preamble` with which
    the format introduces them."""

    format: str
    total: int
    preamble: int
    tools: dict[str, int]


def cost(renderer: Renderer, tools: Toolset, tokenizer: Tokenizer) -> Cost:
    """A turn marker that `tokenizer` lacks counts as one token, so that formats can be compared."""
    format = renderer.format
    encoder = Encoder(format, _WithMarkers(tokenizer, format.turn_markers))

    def tokens(offered: Toolset) -> int:
        return len(
            encoder.encode(renderer.prompt(_REQUEST, offered, control=encoder.safe_in_prompt))
        )

    # A tool is counted after another one, which has paid for the preamble.
    first = {"name": "_" * (1 + max((len(tool.name) for tool in tools), default=0))}
    before = tokens(Toolset([first]))
    each = {tool.name: tokens(Toolset([first, tool])) - before for tool in tools}
    total = tokens(tools) - tokens(Toolset([]))
    return Cost(format.name, total, total - sum(each.values()), each)


class _WithMarkers(Tokenizer):
    """Good only for counting: the ids of the markers that it adds are made up."""

    def __init__(self, inner: Tokenizer, markers: Iterable[str]) -> None:
        made_up = dict(zip(markers, map(AddedToken, count(-1, -1)), strict=False))
        super().__init__(inner.name, made_up | dict(inner.added))
        self.prefix = inner.prefix
        self._inner = inner

    def encode_plain(self, text: str) -> list[int]:
        return self._inner.encode_plain(text)

    def _ordinary_bytes(self) -> Iterable[tuple[int, bytes]]:
        return self._inner._ordinary_bytes()
