"""What the content blocks of all shapes have in common."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from formats.conversation import Envelope, Hosted, Media, Message, Part, Text
from formats.errors import LoadError
from formats.losses import cannot_hold
from formats.shapes.fields import Json, each, leftover, own, plain, text_at, to_json

MediaKind = Literal["image", "audio", "file"]
Content = Text | Media | Hosted

IN_THIS_FORM = "of this type, or given in this way"

_TEXT_KEYS = frozenset({"type", "text"})
# Dropping `hosted` must never take a call or a result with it.
_CALLS_AND_RESULTS = frozenset(
    {"tool_use", "tool_result", "tool_call", "tool-call", "tool-result", "toolCall"}
    | {"function_call", "function_call_output"}
)


def read_text(shape: str, block: Json) -> Text:
    """A text block. Having an envelope, even an empty one, tells it from a bare string."""
    fields = {} if len(block) == 2 and "type" in block else leftover(block, _TEXT_KEYS)
    return Text(text_at(block, "text"), Envelope(shape, fields))


def read_media(shape: str, block: Json, kind: MediaKind, url: Any, filename: Any = None) -> Media:
    return Media(
        kind,
        url if isinstance(url, str) else None,
        filename if isinstance(filename, str) else None,
        Envelope(shape, {}, source=block),
    )


def read_hosted(shape: str, block: Json) -> Hosted:
    """A block of any type that the shape's reader does not know, kept whole."""
    kind = text_at(block, "type")
    if kind in _CALLS_AND_RESULTS:
        raise LoadError(f"a `{kind}` block does not belong here in the {shape} shape")
    return Hosted(kind, Envelope(shape, {}, source=block))


def read_output(output: Any, key: str, read: Callable[[Json], Content]) -> tuple[Content, ...]:
    """A tool's output: a string, content blocks, or any other JSON, which becomes its text."""
    if isinstance(output, str):
        return (Text(output),)
    if output is None:
        return ()
    if isinstance(output, (list, tuple)) and all(_is_block(plain(item)) for item in output):
        return tuple(each(output, key, read))
    return (Text(to_json(output, key)),)


def source_of(part: Part, shape: str, read: Callable[[Json], Part]) -> Json | None:
    """The block that `part` was read from, if that was in this shape and it is unchanged."""
    envelope = own(part.envelope, shape)
    if envelope is None or envelope.source is None or read(envelope.source) != part:
        return None
    return dict(envelope.source)


def only_text(parts: Sequence[Part], listing_shapes: tuple[str, ...]) -> str | None:
    """`parts` as a bare string, unless that loses something, or one of these shapes had a list."""
    if len(parts) == 1 and type(text := parts[0]) is Text:
        envelope = text.envelope
        if envelope is None or envelope.shape not in listing_shapes:
            return text.text
    return None


def bare_text(message: Message) -> str | None:
    """The text of the usual message, which has nothing else to it. Writers take these first."""
    parts = message.parts
    if len(parts) == 1 and type(part := parts[0]) is Text:
        has_more = part.envelope or message.envelope or message.name or message.weight is not None
        return None if has_more else part.text
    return None


def portable_media(part: Part, index: int, target: str) -> Media:
    """`part`, if it is media that another shape than its own can refer to."""
    if not isinstance(part, Media):
        raise cannot_hold(target, index, part)
    if not part.url:
        raise cannot_hold(target, index, part, "that is given only by a provider's id")
    return part


def data_url(media_type: Any, data: Any) -> str | None:
    if not isinstance(data, str):
        return None
    if data.startswith("data:"):
        return data
    return f"data:{media_type or 'application/octet-stream'};base64,{data}"


def inline_data(media: Media) -> tuple[str, str] | None:
    """The media type and base64 data of inline media."""
    header, _, data = (media.url or "").partition(",")
    if header.startswith("data:") and header.endswith(";base64"):
        return header.removeprefix("data:").partition(";")[0], data
    return None


def filename(media: Media) -> str:
    """OpenAI's APIs want a name with inline data, and tell the file's type by it."""
    from mimetypes import guess_extension

    media_type, _ = inline_data(media) or ("", "")
    return media.filename or f"file{guess_extension(media_type) or ''}"


def _is_block(item: Any) -> bool:
    """Tells a content block from a tool's own data, which may well have a `type` too."""
    if not isinstance(item, dict) or not isinstance(kind := item.get("type"), str):
        return False
    if kind.endswith("text"):
        return isinstance(item.get("text"), str)
    if kind in ("image", "audio", "video", "file", "document", "search_result"):
        return not item.keys().isdisjoint(("source", "data", "base64", "url", "file_id", kind))
    return kind.startswith(("input_", "tool_")) or kind.endswith(("_url", "_state", "-plain"))
