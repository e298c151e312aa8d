"""From records to conversations."""

import os
from collections.abc import Iterator

from msgspec import Struct

from formats import shapes
from formats.conversation import Conversation
from formats.datasets.files import find_files
from formats.datasets.reading import read_records
from formats.datasets.records import Record
from formats.errors import FormatsError, LoadError
from formats.report import Report
from formats.tools import Toolset


class Loader(Struct, frozen=True):
    """How to read records. `shape` is a shape or a format, and is detected if None."""

    shape: str | None = None
    tools: Toolset | None = None
    messages_key: str | None = None

    def load(self, record: Record, report: Report | None = None) -> list[Conversation]:
        return shapes.load_all(
            record.decode(),
            self.shape,
            tools=self.tools,
            messages_key=self.messages_key,
            report=report,
        )


def read(
    *paths: str | os.PathLike[str], shape: str | None = None, messages_key: str | None = None
) -> Iterator[Conversation]:
    """The conversations in files and folders. The first bad record raises, naming its place."""
    loader = Loader(shape, messages_key=messages_key)
    for record in read_records(find_files(paths)):
        try:
            yield from loader.load(record)
        except FormatsError as error:
            raise LoadError(f"{record.file}:{record.line}: {error}") from None
