"""The event streams of the standard APIs: written from parser events, and folded back."""

from collections.abc import Iterable, Mapping
from typing import Any

from formats.completion import Completion
from formats.errors import UsageError
from formats.wire.anthropic import MessagesReader, MessagesWriter
from formats.wire.delivery import Usage
from formats.wire.folding import Reader
from formats.wire.openai_chat import ChatReader, ChatWriter
from formats.wire.openai_responses import ResponsesReader, ResponsesWriter
from formats.wire.sse import EventDecoder, objects
from formats.wire.writing import Writer

__all__ = ["EventDecoder", "Reader", "Usage", "Writer", "fold", "objects", "reader", "writer"]

_PROTOCOLS: dict[str, tuple[type[Writer], type[Reader]]] = {
    "openai-chat": (ChatWriter, ChatReader),
    "openai-responses": (ResponsesWriter, ResponsesReader),
    "anthropic": (MessagesWriter, MessagesReader),
}


def writer(
    protocol: str,
    model: str,
    *,
    stream_arguments: bool = False,
    request: Mapping[str, Any] | None = None,
) -> Writer:
    """A writer for one reply.

    No protocol can withdraw a call, so each is sent when it is complete, unless
    `stream_arguments` is set. `request` is the request's body: `openai-responses` repeats its
    settings, and learns from it which tools are custom.
    """
    return _lookup(protocol)[0](model, stream_arguments, request)


def reader(protocol: str) -> Reader:
    """A reader to feed one stream, for async code, or for the finish reason and usage."""
    return _lookup(protocol)[1]()


def fold(protocol: str, stream: bytes | str | Iterable[object]) -> Completion:
    """The completion that a stream adds up to. If it is cut, `problems` says so.

    `stream` is the whole text, its chunks, or its events as dictionaries or a client's objects.
    """
    folder = reader(protocol)
    for chunk in [stream] if isinstance(stream, (bytes, bytearray, str)) else stream:
        folder.feed(chunk)
    return folder.finish()


def _lookup(protocol: str) -> tuple[type[Writer], type[Reader]]:
    if protocol not in _PROTOCOLS:
        raise UsageError(f"unknown protocol {protocol!r}; use one of {', '.join(_PROTOCOLS)}")
    return _PROTOCOLS[protocol]
