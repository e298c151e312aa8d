"""Reads each file by what it holds, whatever it is named."""

from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader

from formats.datasets import compression
from formats.datasets.files import display_name, open_input
from formats.datasets.records import Piece, Record
from formats.datasets.splitting import split
from formats.errors import LoadError

_PARQUET_MAGIC = b"PAR1"


def read_records(files: Iterable[str]) -> Iterator[Record]:
    for piece in read_pieces(files):
        yield from piece.records()


def read_pieces(
    files: Iterable[str], on_read: Callable[[int], object] = lambda count: None
) -> Iterator[Piece]:
    """The records of the files, in order. `on_read` is told each count of bytes read from disk.

    Where a file is damaged, a record with a fault stands for the rest of it.
    """
    for path in files:
        name, piece = display_name(path), None
        try:
            with open_input(path) as file:
                position = 0
                for piece in _pieces(name, file):
                    reached = file.tell() if file.seekable() else position + len(piece.data)
                    on_read(max(reached - position, 0))
                    position = reached
                    yield piece
        except (*compression.READ_ERRORS, LoadError) as error:
            line = piece.line + piece.data.count(b"\n") if piece else 1
            cause, extent = getattr(error, "strerror", None) or error, " from here on" * bool(piece)
            yield Record(name, line, b"", f"the file cannot be read{extent}: {cause}")


def _pieces(name: str, file: BufferedReader) -> Iterator[Piece]:
    if file.peek(4).startswith(_PARQUET_MAGIC):
        from formats.datasets.parquet import read_rows

        return read_rows(name, file)
    return split(name, compression.decompressing(file))
