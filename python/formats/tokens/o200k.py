"""`o200k_harmony`, the tokenizer of gpt-oss, which is built in."""

from binascii import b2a_base64
from collections.abc import Iterable
from os import PathLike
from os.path import join

from formats._core import encode_o200k, o200k_tokens
from formats.tokens.added import AddedToken
from formats.tokens.tokenizer import Tokenizer

NAME = "o200k_harmony"

_SPECIAL_IDS = range(199998, 201088)
_NAMED = {
    199998: "startoftext",
    199999: "endoftext",
    200002: "return",
    200003: "constrain",
    200005: "channel",
    200006: "start",
    200007: "end",
    200008: "message",
    200012: "call",
}


class O200kHarmony(Tokenizer):
    encode_plain = staticmethod(encode_o200k)  # type: ignore[assignment]

    def __init__(self) -> None:
        added = {f"<|{_NAMED.get(id) or f'reserved_{id}'}|>": AddedToken(id) for id in _SPECIAL_IDS}
        super().__init__(NAME, added | {"<|endofprompt|>": AddedToken(200018)})

    def _ordinary_bytes(self) -> Iterable[tuple[int, bytes]]:
        return enumerate(o200k_tokens())


def write_o200k_base(folder: str | PathLike[str]) -> None:
    """Writes `o200k_base.tiktoken`, byte for byte the file that OpenAI publishes.

    With `TIKTOKEN_ENCODINGS_BASE` set to `folder`, the `openai-harmony` package runs offline.
    """
    with open(join(folder, "o200k_base.tiktoken"), "wb") as file:
        for rank, token in enumerate(o200k_tokens()):
            file.write(b"%s %d\n" % (b2a_base64(token, newline=False), rank))
