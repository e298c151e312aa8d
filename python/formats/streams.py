"""Runs a parser over a plain or an async iterator of chunks."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator, Sequence

from formats._core import Parser
from formats.events import Event

# Text, bytes, or token ids for a parser that has a tokenizer.
Chunk = str | bytes | Sequence[int]
# A back end gives its reason last, so this may be a function, called when the chunks have ended.
FinishReason = str | Callable[[], str | None] | None


def parse_stream(
    parser: Parser, chunks: Iterable[Chunk], finish_reason: FinishReason = "stop"
) -> Iterator[Event]:
    """Yields each event as soon as it is known. Afterwards `parser.completion` is ready."""
    for chunk in chunks:
        yield from _feed(parser, chunk)
    yield from _finish(parser, finish_reason)


async def parse_async_stream(
    parser: Parser, chunks: AsyncIterable[Chunk], finish_reason: FinishReason = "stop"
) -> AsyncIterator[Event]:
    """As `parse_stream`, for `async for`."""
    async for chunk in chunks:
        for event in _feed(parser, chunk):
            yield event
    for event in _finish(parser, finish_reason):
        yield event


def _feed(parser: Parser, chunk: Chunk) -> list[Event]:
    if isinstance(chunk, (str, bytes)):
        return parser.feed(chunk)
    if isinstance(chunk, (bytearray, memoryview)):  # These would pass for token ids.
        return parser.feed(bytes(chunk))
    return parser.feed_tokens(chunk)


def _finish(parser: Parser, finish_reason: FinishReason) -> list[Event]:
    return parser.finish(finish_reason() if callable(finish_reason) else finish_reason)
