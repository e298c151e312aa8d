import datetime

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from formats.datasets.parquet import write_rows
from formats.datasets.reading import read_records
from tests.datasets.samples import WEATHER, rows


def read_back(path):
    return [record.decode() for record in read_records([str(path)])]


def test_the_nulls_that_arrow_pads_in_are_not_parameters(tmp_path):
    records = rows(WEATHER.read_bytes())
    pq.write_table(pa.Table.from_pylist(records), path := tmp_path / "in.parquet")
    assert [row["tools"] for row in read_back(path)] == [row["tools"] for row in records]


@pytest.mark.parametrize(
    ("cell", "kind", "value"),
    [
        ([("city", "Oslo")], pa.map_(pa.string(), pa.string()), {"city": "Oslo"}),
        ('{"default": null}', pa.json_(), {"default": None}),
        ([1, None], pa.list_(pa.int8()), [1, None]),
        (datetime.date(2026, 1, 2), pa.date32(), "2026-01-02"),
    ],
)
def test_cells_are_read_as_json(tmp_path, cell, kind, value):
    pq.write_table(pa.table({"cell": pa.array([cell], kind)}), path := tmp_path / "in.parquet")
    assert read_back(path) == [{"cell": value}]


def test_rows_of_any_mix_read_back_unchanged(tmp_path):
    written = [
        {"id": 1, "text": "a", "input_ids": [1, 2], "extra": {"default": None}, "score": 0.5},
        {"id": "two", "text": "b", "input_ids": [3], "extra": {}, "late": 2**70, "ok": True},
        {"labels": [2**70], "ok": False, "text": "é\n"},
        {"labels": [1], "input_ids": [-100, 0]},
    ]
    with (path := tmp_path / "out.parquet").open("wb") as file:
        write_rows([msgspec.json.encode(row) + b"\n" for row in written], file)
    assert read_back(path) == written
    schema = pq.read_schema(path)
    assert schema.field("text").type == pa.string()
    assert schema.field("input_ids").type == pa.list_(pa.int64())
