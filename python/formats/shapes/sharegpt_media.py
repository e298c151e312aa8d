"""Media in ShareGPT: a tag such as `<image>` in the text, for each entry of a record's list."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from formats.conversation import Envelope, Media, Message, Part, Text, ToolResult
from formats.losses import cannot_hold, refusal
from formats.shapes import blocks
from formats.shapes.fields import Json, own

_SHAPE = "sharegpt"
_KINDS: dict[str, blocks.MediaKind] = {"image": "image", "audio": "audio", "video": "file"}
_TAG = re.compile("<(image|audio|video)>")


def with_media(messages: list[Message], rest: Json) -> list[Message]:
    """Takes each list of media that has as many entries as the texts have tags."""
    listed = {tag: rest[key] for tag in _KINDS for key in (tag, f"{tag}s") if rest.get(key)}
    if not listed:
        return messages
    found = _TAG.findall(" ".join(_texts(messages)))
    entries: dict[str, Iterator[Any]] = {}
    for tag, value in listed.items():
        values = value if isinstance(value, list) else [value]
        if found.count(tag) == len(values):
            entries[tag] = iter(values)

    def split(parts: Sequence[Any]) -> Iterator[Any]:
        for part in parts:
            if isinstance(part, ToolResult):
                yield replace(part, parts=tuple(split(part.parts)))
            elif isinstance(part, Text):
                yield from _split_text(part.text, entries)
            else:
                yield part

    for key in [key for key in rest if key.removesuffix("s") in entries]:
        del rest[key]
    return [replace(message, parts=tuple(split(message.parts))) for message in messages]


def tagged_text(parts: Sequence[Part], index: int, lists: Json) -> str:
    """The text of `parts`, with a tag for each of their media, which are added to `lists`."""
    pieces = []
    for part in parts:
        if isinstance(part, Text):
            pieces.append(part.text)
            continue
        if not isinstance(part, Media):
            raise cannot_hold(_SHAPE, index, part)
        envelope = own(part.envelope, _SHAPE)
        tag = envelope.style if envelope else part.kind
        entry = part.url or (envelope and envelope.source)
        if tag not in _KINDS or not entry:
            raise cannot_hold(_SHAPE, index, part, "" if tag == "file" else blocks.IN_THIS_FORM)
        lists.setdefault(f"{tag}s", []).append(entry)
        pieces.append(f"<{tag}>")
    return "".join(pieces)


def refuse_forged_tags(messages: Sequence[Message], lists: Json) -> None:
    for index, message in enumerate(messages if lists else ()):
        for tag in _TAG.findall(" ".join(_texts([message]))):
            if f"{tag}s" in lists:
                cause = f"{_SHAPE} would read <{tag}> in this text as one of the record's media"
                raise refusal(index, cause, "leave those out with --drop media")


def _split_text(text: str, entries: dict[str, Iterator[Any]]) -> Iterator[Part]:
    start = 0
    for match in _TAG.finditer(text):
        if (tag := match[1]) in entries:
            if start < match.start():
                yield Text(text[start : match.start()])
            yield read_media(tag, next(entries[tag]))
            start = match.end()
    if start < len(text) or not text:
        yield Text(text[start:])


def read_media(tag: str, entry: Any) -> Media:
    url = entry if isinstance(entry, str) else None
    return Media(_KINDS[tag], url, None, Envelope(_SHAPE, {}, tag, entry))


def _texts(messages: Sequence[Message]) -> Iterator[str]:
    for message in messages:
        yield message.text
        yield from (result.text for result in message.results)
