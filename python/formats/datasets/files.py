"""Finds and opens input files."""

import os
import re
from collections.abc import Iterable
from io import BufferedReader
from pathlib import Path

from formats.datasets.records import saved_text
from formats.errors import LoadError, UsageError

STANDARD_STREAM = "-"

_DATA_FILE = re.compile(r"\.(jsonl?|ndjson|traj|parquet)(\.(gz|zstd?))?$", re.IGNORECASE)
_REJECTS_FILE = re.compile(r"\.rejects(\.\d+)?\.jsonl$")


def find_files(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """The files named, with each folder replaced by the data files under it, in name order."""
    files = []
    for path in [os.fspath(each) for each in paths]:
        if path != STANDARD_STREAM and os.path.isdir(path):
            files += _files_under(path)
        elif path == STANDARD_STREAM or os.path.exists(path):
            files.append(path)
        else:
            raise UsageError(f"{path}: no such file or folder")
    return files


def _files_under(folder: str) -> list[str]:
    def fail(error: OSError) -> None:
        raise error

    found = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [
            Path(parent, name)
            for name in names
            if _DATA_FILE.search(name) and not (name.startswith(".") or _REJECTS_FILE.search(name))
        ]
    if not found:
        raise UsageError(f"{folder}: the folder holds no JSON, JSON Lines or Parquet file")
    return [str(path) for path in sorted(found)]


def open_input(path: str) -> BufferedReader:
    return open(0, "rb", closefd=False) if path == STANDARD_STREAM else open(path, "rb")


def display_name(path: str) -> str:
    return "<stdin>" if path == STANDARD_STREAM else os.fsencode(path).decode(errors="replace")


def read_text(path: str) -> str:
    with open_input(path) as file:
        try:
            return saved_text(file.read())
        except LoadError as error:
            raise LoadError(f"{display_name(path)}: {error}") from None
