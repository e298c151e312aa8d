"""Output that appears whole or not at all, laid out as its name says."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path

import msgspec

from formats.datasets import compression
from formats.datasets.files import STANDARD_STREAM, display_name
from formats.errors import UsageError

# Writes chunks of JSON Lines to a file.
Layout = Callable[[Iterable[bytes], BufferedIOBase], None]

# JSON Lines under one of these names would mislead whatever opens the file.
_UNWRITTEN = (".arrow", ".bz2", ".csv", ".tar", ".tsv", ".xlsx", ".xz", ".zip")


def is_stream(path: str) -> bool:
    """Whether what is written leaves at once: to standard output, a pipe or a device."""
    return (
        path == STANDARD_STREAM
        or path.startswith(("/dev/fd/", "/dev/std", "/proc/"))
        or (os.path.exists(path) and not os.path.isfile(path))
    )


def check_targets(files: Sequence[str], *targets: str | None) -> None:
    """Refuses to write over an input or over another target, by whatever name or redirection."""
    taken = {_identity(path, 0): f"the input {display_name(path)}" for path in files}
    for path in filter(None, targets):
        name = "standard output" if path == STANDARD_STREAM else path
        if path != STANDARD_STREAM and (os.path.isdir(path) or path.endswith(os.sep)):
            raise UsageError(f"{name} is a folder: name a file to write")
        if not os.path.isdir(os.path.dirname(path) or "."):
            raise UsageError(f"{name}: the folder does not exist")
        identity = _identity(path, 1)
        if identity is not None and identity in taken:
            raise UsageError(f"{name} is also {taken[identity]}: write to another file")
        taken[identity] = "the output"


def _identity(path: str, standard_descriptor: int) -> object:
    """What is equal for two names of one file. Terminals and devices have none."""
    with suppress(OSError):
        status = os.stat(standard_descriptor if path == STANDARD_STREAM else path)
        is_shareable = stat.S_ISCHR(status.st_mode) or stat.S_ISSOCK(status.st_mode)
        return None if is_shareable else (status.st_dev, status.st_ino)
    return os.path.realpath(path)


@contextmanager
def open_output(path: str) -> Iterator[BufferedIOBase]:
    """A file takes its name when the block ends, and is removed if the block raises."""
    with (
        _stream(path) if is_stream(path) else _atomic(path) as file,
        compression.compressing(file, Path(path).suffix.lower()) as compressed,
    ):
        yield compressed


def _stream(path: str) -> BufferedIOBase:
    return open(1, "wb", closefd=False) if path == STANDARD_STREAM else open(path, "ab")


@contextmanager
def _atomic(path: str) -> Iterator[BufferedIOBase]:
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.part")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        os.replace(draft, target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = path
        raise
    finally:
        draft.unlink(missing_ok=True)


def layout_of(path: str) -> Layout:
    name = Path(path.lower())
    suffix = (name.with_suffix("") if name.suffix in compression.SUFFIXES else name).suffix
    if suffix in _UNWRITTEN:
        raise UsageError(
            f"{path}: {suffix} is not written; use .jsonl, .json, .parquet, .gz or .zst"
        )
    if suffix == ".parquet":
        from formats.datasets.parquet import write_rows

        return write_rows
    return write_array if suffix == ".json" else write_lines


def write_lines(chunks: Iterable[bytes], file: BufferedIOBase) -> None:
    for chunk in chunks:
        file.write(chunk)
        if not file.seekable():
            file.flush()


def write_array(chunks: Iterable[bytes], file: BufferedIOBase) -> None:
    file.write(b"[")
    for index, chunk in enumerate(chunks):
        file.write((b",\n" if index else b"\n") + chunk[:-1].replace(b"\n", b",\n"))
    file.write(b"\n]\n")


class Column(msgspec.Struct, frozen=True):
    """The layout of one text column, as it stands, with a blank line between rows."""

    key: str

    def __call__(self, chunks: Iterable[bytes], file: BufferedIOBase) -> None:
        write_lines(self._texts(chunks), file)

    def _texts(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for index, chunk in enumerate(chunks):
            texts = [row[self.key] for row in msgspec.json.Decoder().decode_lines(chunk)]
            yield "\n\n".join([""] * bool(index) + texts).encode()
