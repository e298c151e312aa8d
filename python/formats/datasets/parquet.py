"""Parquet, in and out."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import BufferedIOBase, BufferedReader, BytesIO
from typing import Any

import msgspec

from formats.datasets.records import Record
from formats.errors import LoadError, UsageError

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
except ImportError:
    raise UsageError("Parquet needs pyarrow: pip install 'toolcall-formats[parquet]'") from None

_ROWS_PER_READ = 128
_READ_BUFFER_BYTES = 2**20
_ROW_GROUP_BYTES = 4 * 2**20

_SCALARS = {type(None): pa.null(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_ID_COLUMNS = ("input_ids", "labels")
_ID_LIST = pa.list_(pa.int64())
_INTEGERS = re.compile(rb"\[[-\d,]+\]")
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def read_rows(name: str, file: BufferedReader) -> Iterator[Record]:
    source = file if file.seekable() else BytesIO(file.read())  # The index is at the end.
    try:
        table = pq.ParquetFile(source, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)
        columns = pa.struct(table.schema_arrow)
        batches = table.iter_batches(_ROWS_PER_READ, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield Record(name, number, msgspec.json.encode(_restore(row, columns)))
    except pa.ArrowException as error:
        raise LoadError(str(error)) from None


def _restore(value: Any, kind: pa.DataType) -> Any:
    """A cell as the JSON that it was made from. Arrow gives every row every key, as a null."""
    if value is None:
        return None
    if isinstance(kind, pa.JsonType):
        return msgspec.Raw(value)
    if isinstance(value, dict):
        return {k: _restore(v, kind.field(k).type) for k, v in value.items() if v is not None}
    if isinstance(kind, pa.MapType):
        return {key: _restore(item, kind.item_type) for key, item in value}
    if isinstance(value, list):
        return [_restore(item, kind.value_type) for item in value]
    return value


def write_rows(chunks: Iterable[bytes], file: BufferedIOBase) -> None:
    """Writes JSON Lines as a table, in two passes, since any row may bring a new column.

    A column that is not of one plain type is stored as JSON: as a struct it would be padded.
    """
    kinds: defaultdict[str, set[pa.DataType]] = defaultdict(set)
    decoder = msgspec.json.Decoder(dict[str, msgspec.Raw])
    with tempfile.TemporaryFile() as spool:
        for chunk in chunks:
            spool.write(chunk)
            for row in decoder.decode_lines(chunk):
                for key, cell in row.items():
                    kinds[key].add(_kind(key, cell))
        schema = pa.schema([(key, _common(found)) for key, found in kinds.items()])
        spool.seek(0)
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            while lines := spool.readlines(_ROW_GROUP_BYTES):
                rows = [decoder.decode(line) for line in lines]
                columns = [_column(rows, field) for field in schema]
                writer.write_table(pa.table(columns, schema=schema))


def _kind(key: str, cell: msgspec.Raw) -> pa.DataType:
    opener = bytes(memoryview(cell)[:1])
    if opener == b'"':
        return pa.string()
    if opener in (b"[", b"{"):
        return _ID_LIST if key in _ID_COLUMNS and _are_ids(bytes(cell)) else pa.json_()
    value = msgspec.json.decode(cell)
    return pa.json_() if type(value) is int and abs(value) >= 2**63 else _SCALARS[type(value)]


def _are_ids(cell: bytes) -> bool:
    """Whether this is a list of integers, none with too many digits for 64 bits."""
    return bool(_INTEGERS.fullmatch(cell)) and b"0" * 19 not in cell.translate(_DIGITS_AS_ZEROS)


def _common(kinds: set[pa.DataType]) -> pa.DataType:
    first, *others = kinds - {pa.null()} or kinds
    return pa.json_() if others else first


def _column(rows: list[dict[str, msgspec.Raw]], field: pa.Field) -> pa.Array:
    """Nested cells go to Arrow as text: as Python objects they would cost most of the time."""
    cells = [bytes(row.get(field.name, b"null")) for row in rows]
    if isinstance(field.type, pa.JsonType):
        return pa.array([None if cell == b"null" else cell for cell in cells], field.type)
    if field.type == _ID_LIST:
        texts = pa.array([None if cell == b"null" else cell[1:-1] for cell in cells], pa.string())
        return pc.split_pattern(texts, ",").cast(_ID_LIST)
    return pa.array(list(map(msgspec.json.decode, cells)), field.type)
