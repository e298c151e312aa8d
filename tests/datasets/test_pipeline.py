import errno
import gzip
import json
import os
from pathlib import Path

import pytest

import formats
from formats.datasets import splitting, task, workers
from formats.datasets.compression import zstd
from formats.datasets.jobs import Render
from formats.datasets.loader import Loader
from formats.datasets.pipeline import run
from formats.datasets.task import Task
from formats.datasets.workers import Workers
from tests.datasets.failing import Failing
from tests.datasets.samples import IMAGE, chat, jsonl, numbered, rows

TO_HARMONY = Task(Loader(), Render(formats.get("harmony")))
MIXED = jsonl([chat("a", id=1), chat([IMAGE], id=2)]) + b'{"caf\xe9\n' + jsonl([chat("b", id=4)])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.jsonl").write_bytes(MIXED)


def test_refused_records_are_kept_whole_and_the_rest_go_on():
    summary = run(TO_HARMONY, ["in.jsonl"], "out.jsonl")
    assert (summary.done, summary.refused, summary.rejects) == (2, 2, "out.rejects.jsonl")
    assert [row["id"] for row in rows(Path("out.jsonl").read_bytes())] == [1, 4]
    image, broken = rows(Path("out.rejects.jsonl").read_bytes())
    assert (image["file"], image["line"], image["record"]) == ("in.jsonl", 2, chat([IMAGE], id=2))
    assert "--drop media" in image["cause"]
    assert (broken["line"], broken["raw"].encode(errors="surrogateescape")) == (3, b'{"caf\xe9')


def test_rejects_of_a_pipe_go_to_a_file_and_never_over_an_older_one(capfdbinary):
    Path("in.rejects.jsonl").write_text("older")
    assert run(TO_HARMONY, ["in.jsonl"]).rejects == "in.rejects.2.jsonl"
    assert len(rows(capfdbinary.readouterr().out)) == 2
    assert Path("in.rejects.jsonl").read_text() == "older"


def test_a_named_rejects_file_is_never_stale():
    Path("in.jsonl").write_bytes(jsonl([chat("a")]))
    Path("bad.jsonl").write_text("older")
    run(TO_HARMONY, ["in.jsonl"], "out.jsonl", rejects="bad.jsonl")
    assert Path("bad.jsonl").read_text() == ""


@pytest.mark.parametrize(
    ("name", "decode"),
    [
        ("out.json", json.loads),
        ("out.jsonl.gz", lambda data: rows(gzip.decompress(data))),
        ("OUT.JSON.ZST", lambda data: json.loads(zstd.decompress(data))),
    ],
)
def test_the_name_of_the_output_sets_its_layout(name, decode):
    run(TO_HARMONY, ["in.jsonl", "in.jsonl"], name)
    assert [row["id"] for row in decode(Path(name).read_bytes())] == [1, 4, 1, 4]


@pytest.mark.parametrize(
    ("output", "rejects", "cause"),
    [
        ("./in.jsonl", None, "is also the input"),
        ("link.jsonl", None, "is also the input"),
        ("out.jsonl", "in.jsonl", "is also the input"),
        ("out.jsonl", "./out.jsonl", "is also the output"),
        (".", None, "is a folder"),
        ("absent/out.jsonl", None, "does not exist"),
    ],
)
def test_a_target_that_would_lose_data_is_refused(output, rejects, cause):
    os.symlink("in.jsonl", "link.jsonl")
    with pytest.raises(formats.UsageError, match=cause):
        run(TO_HARMONY, ["in.jsonl"], output, rejects=rejects)
    assert Path("in.jsonl").read_bytes() == MIXED


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_failed_run_leaves_the_folder_as_it_was(failure):
    def layout(chunks, file):
        file.write(next(chunks))
        raise failure

    Path("out.jsonl").write_text("older")
    with pytest.raises(type(failure)):
        run(TO_HARMONY, ["in.jsonl"], "out.jsonl", layout=layout)
    assert sorted(os.listdir()) == ["in.jsonl", "out.jsonl"]
    assert Path("out.jsonl").read_text() == "older"


def test_a_run_that_converts_nothing_keeps_the_older_output():
    Path("in.jsonl").write_bytes(jsonl([chat([IMAGE])]))
    Path("out.jsonl").write_text("older")
    assert not run(TO_HARMONY, ["in.jsonl"], "out.jsonl").is_written
    assert Path("out.jsonl").read_text() == "older"


@pytest.mark.parametrize("data", [b"", b"\n\n", b"[]"])
def test_input_with_no_records_is_an_error(data):
    Path("in.jsonl").write_bytes(data)
    with pytest.raises(formats.LoadError, match=r"in\.jsonl: no records"):
        run(TO_HARMONY, ["in.jsonl"], "out.jsonl")
    assert os.listdir() == ["in.jsonl"]


def test_a_private_output_stays_private():
    Path("out.jsonl").touch(0o600)
    run(TO_HARMONY, ["in.jsonl"], "out.jsonl")
    assert Path("out.jsonl").stat().st_mode & 0o777 == 0o600


def test_a_job_that_fails_midway_leaves_no_rows_and_no_counts():
    def job(conversation, report):
        report["things seen"] += 1
        yield {"first": True}
        yield {"second": 1 / (conversation.metadata["id"] - 2)}

    summary = run(Task(Loader(), job), ["in.jsonl"], "out.jsonl")
    assert (summary.done, summary.rows, summary.report["things seen"]) == (2, 4, 2)
    assert "ZeroDivisionError" in Path("out.rejects.jsonl").read_text()


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(workers, "SOLO_SECONDS", 0)
    monkeypatch.setattr(splitting, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(task, "BATCH_BYTES", 2000)


def test_workers_give_the_same_output_in_the_same_order(small_batches):
    Path("in.jsonl").write_bytes(numbered(1000))
    one, two = (run(TO_HARMONY, ["in.jsonl"], f"{n}.jsonl", engine=Workers(n)) for n in (1, 2))
    assert (two.done, two.refused, two.report) == (990, 10, one.report)
    for name in ("{}.jsonl", "{}.rejects.jsonl"):
        assert Path(name.format(2)).read_bytes() == Path(name.format(1)).read_bytes()


@pytest.mark.parametrize(
    ("how", "cause"), [("killed", "a worker died"), ("raising", "no such option")]
)
def test_a_failing_worker_ends_the_run_with_its_cause(small_batches, how, cause):
    Path("in.jsonl").write_bytes(numbered(500))
    with pytest.raises(formats.FormatsError, match=cause):
        run(Task(Loader(), Failing(how)), ["in.jsonl"], "out.jsonl", engine=Workers(2))
    assert os.listdir() == ["in.jsonl"]
