import gzip
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats import LoadError, UsageError
from formats.datasets import splitting
from formats.datasets.compression import zstd
from formats.datasets.files import find_files
from formats.datasets.loader import read
from formats.datasets.reading import read_records
from formats.datasets.records import BOM
from tests.datasets.samples import WEATHER, chat, jsonl

RECORDS = [chat("Où?"), chat('a "quote", a ] and\u2028a }\r\n'), chat("三", id=2**70)]
A, B, C = LINES = jsonl(RECORDS).splitlines(keepends=True)
CLEAN = A + B + C
INDENTED = json.dumps(RECORDS, indent=2).encode()
MESSAGES = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


@pytest.fixture(params=[7, 2**20], ids=["tiny chunks", "one chunk"])
def reading(request, tmp_path, monkeypatch):
    """Gives the line of each record of a file, with its value or else what is wrong with it."""
    monkeypatch.setattr(splitting, "CHUNK_BYTES", request.param)

    def outcome(record):
        try:
            return record.line, record.decode()
        except LoadError as error:
            return record.line, str(error)

    def read_file(data, name="in.jsonl"):
        (tmp_path / name).write_bytes(data)
        return [outcome(record) for record in read_records([str(tmp_path / name)])]

    return read_file


SAVED_FORMS = {
    "clean": (CLEAN, [1, 2, 3]),
    "byte-order mark": (BOM + CLEAN, [1, 2, 3]),
    "joined files": (BOM + A + BOM + B + C, [1, 2, 3]),
    "CRLF": (CLEAN.replace(b"\n", b"\r\n"), [1, 2, 3]),
    "CR": (CLEAN.replace(b"\n", b"\r"), [1, 1, 1]),
    "blank lines": (b"\n \n" + A + b"\t\r\n" + B + C + b"\n\n", [3, 5, 6]),
    "no last newline": (CLEAN[:-1], [1, 2, 3]),
    "array on one line": (json.dumps(RECORDS).encode(), [1, 1, 1]),
    "array of lines": (b"[\n" + b",".join(LINES) + b"]", [2, 3, 4]),
    "trailing comma": (b"[" + CLEAN.replace(b"\n", b",\n") + b"]", [1, 2, 3]),
    "indented array": (BOM + INDENTED.replace(b"\n", b"\r\n"), [2, 10, 18]),
    "indented records": ("\n".join(json.dumps(r, indent=1) for r in RECORDS).encode(), [1, 9, 17]),
    "gzip": (gzip.compress(A) + gzip.compress(B + C), [1, 2, 3]),
    "zstd": (zstd.compress(A) + zstd.compress(B + C), [1, 2, 3]),
    "compressed array": (zstd.compress(INDENTED), [2, 10, 18]),
}


@pytest.mark.parametrize(("data", "lines"), SAVED_FORMS.values(), ids=SAVED_FORMS)
@pytest.mark.parametrize("name", ["in.jsonl", "IN.TXT"])
def test_every_way_of_saving_gives_the_same_records(reading, data, lines, name):
    assert reading(data, name) == list(zip(lines, RECORDS, strict=True))


DAMAGED = {
    "cut-off last line": (A + B + C[:-9], [0, 1, "cut off"]),
    "cut-off character": (A + B + C[:-6], [0, 1, "cut off"]),
    "cut-off first line": (A[:14] + b"\n" + B + C, ["cut off", 1, 2]),
    "broken line": (A + b'{"a": NaN}\n' + C, [0, "on line 2, near '{\"a\": NaN}'", 2]),
    "repeated key": (A + b'{"a": 1, "a": 2}\n' + C, [0, "given twice", 2]),
    "half a character": (A + b'{"a": "\\ud83d"}\n' + C, [0, "broken \\u escape", 2]),
    "comment": (b"// exported\n" + CLEAN, ["// exported", 0, 1, 2]),
    "code fence": (b"```json\n" + CLEAN + b"```\n", ["```json", 0, 1, 2, "```"]),
    "Latin-1": (A.decode().encode("latin-1") + B, ["save it as UTF-8", 1]),
    "UTF-16": (CLEAN.decode().encode("utf-16"), ["save it as UTF-8"]),
    "deep nesting": (A + b"[" * 100_000 + b"]" * 100_000 + b"\n" + C, [0, "deep", 2]),
    "broken item": (INDENTED.replace(b'"a ', b"a "), [0, "on line 14", 2]),
    "cut-off item": (INDENTED[:-20], [0, 1, "cut off"]),
    "unclosed array": (INDENTED[:-1], [0, 1, 2, "before its array ends"]),
    "cut-off gzip": (gzip.compress(CLEAN)[:-8], [0, 1, 2, "cannot be read from here on"]),
    "cut-off zstd": (zstd.compress(A) + zstd.compress(B)[:-3], [0, "cannot be read from here on"]),
    "cut-off Parquet": (b"PAR1\x15\x04", ["cannot be read"]),
    "gzipped Parquet": (gzip.compress(b"PAR1\x15\x04"), ["unpack it"]),
    "xz": (b"\xfd7zXZ\0\0\4", ["unpack it"]),
    "zip": (b"PK\3\4\x14\0", ["unpack it"]),
    "Arrow": (b"ARROW1\0\0", ["save it as Parquet"]),
}


@pytest.mark.parametrize(("data", "expected"), DAMAGED.values(), ids=DAMAGED)
def test_damage_is_named_and_the_other_records_are_read(reading, data, expected):
    for (_, found), wanted in zip(reading(data), expected, strict=True):
        assert found == RECORDS[wanted] if isinstance(wanted, int) else wanted in found


@pytest.mark.parametrize(
    ("data", "count"),
    [
        (jsonl(MESSAGES), 1),
        (json.dumps(MESSAGES, indent=1).encode(), 1),
        (jsonl([MESSAGES, MESSAGES]), 2),
        (json.dumps([MESSAGES, MESSAGES]).encode(), 2),
        (json.dumps(MESSAGES, indent=1).encode() * 2, 2),
    ],
)
def test_messages_in_a_row_are_one_conversation(reading, data, count):
    assert [value for _, value in reading(data)] == [MESSAGES] * count


def test_a_log_still_being_written_loses_only_its_last_line(reading):
    whole, (line, cause) = reading(jsonl(MESSAGES) + b'{"role": "us')
    assert (whole, line) == ((1, MESSAGES), 3)
    assert "cut off" in cause


def test_a_log_with_a_hole_is_refused_whole(reading):
    [(_, cause)] = reading(jsonl(MESSAGES) + b'{"role": "us\n' + jsonl(MESSAGES))
    assert cause.startswith("line 3 of this conversation is broken")


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (BOM + b"<|im_start|>user\r\nHi<|im_end|>\r\n", "<|im_start|>user\nHi<|im_end|>\n"),
        (b"<|im_start|>user\na\r\nb<|im_end|>", "<|im_start|>user\na\r\nb<|im_end|>"),
        (b"[INST]Hi[/INST]", "[INST]Hi[/INST]"),
    ],
)
def test_plain_text_is_one_transcript(reading, data, text):
    assert reading(data, "chat.txt") == [(1, {"text": text})]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(VALUES, max_size=4), st.sampled_from([None, 0, 2]), st.booleans())
def test_any_array_splits_into_its_items(reading, values, indent, ensure_ascii):
    records = [{"value": value} for value in values]
    data = json.dumps(records, indent=indent, ensure_ascii=ensure_ascii).encode()
    assert [value for _, value in reading(data)] == records


@pytest.mark.parametrize("write", [jsonl, lambda records: json.dumps(records).encode()])
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, write):
    monkeypatch.setattr(splitting, "CHUNK_BYTES", 2**14)
    (path := tmp_path / "in.json").write_bytes(write([chat("x" * 4000)] * 1000))
    tracemalloc.start()
    count = sum(1 for _ in read_records([str(path)]))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 1000
    assert peak < path.stat().st_size / 10


def test_a_folder_gives_its_data_files_in_name_order(tmp_path):
    wanted = ["a/z.JSON", "b.jsonl.zst", "c.parquet"]
    for name in [*wanted, "README.md", ".git/x.json", "._b.json", "b.rejects.2.jsonl"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_files([tmp_path]) == [str(tmp_path / name) for name in wanted]


@pytest.mark.parametrize(("name", "cause"), [("absent", "no such file"), (".", "holds no JSON")])
def test_a_path_with_nothing_to_read_is_an_error(tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause):
        find_files([tmp_path / name])


def test_read_gives_conversations_and_names_the_first_bad_record(tmp_path):
    assert next(read(WEATHER)).metadata == {"id": "one-call"}
    (tmp_path / "in.jsonl").write_bytes(A + b'{"colour": "red"}')
    with pytest.raises(LoadError, match=r"in\.jsonl:2: "):
        list(read(tmp_path))
