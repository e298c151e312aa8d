"""Compressed files: known by their first bytes when read, and by their names when written."""

import gzip
import sys
import zlib
from io import BufferedIOBase, BufferedReader

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIXES = (".gz", ".zst", ".zstd")
READ_ERRORS = (OSError, EOFError, zlib.error, zstd.ZstdError)

_GZIP_MAGIC = b"\x1f\x8b"
# A frame of data, and the skippable frame that pzstd starts with.
_ZSTD_MAGIC = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")


def decompressing(file: BufferedReader) -> BufferedIOBase:
    head = file.peek(4)
    if head.startswith(_GZIP_MAGIC):
        return gzip.GzipFile(fileobj=file)
    return zstd.ZstdFile(file) if head.startswith(_ZSTD_MAGIC) else file


def compressing(file: BufferedIOBase, suffix: str) -> BufferedIOBase:
    if suffix == ".gz":  # With no name or time in the header, equal data gives equal files.
        return gzip.GzipFile("", "wb", 6, file, mtime=0)
    return zstd.ZstdFile(file, "w") if suffix in SUFFIXES else file
