import json
from pathlib import Path

import pytest

from formats.datasets.loader import read
from formats.losses import without
from tests.datasets.samples import rows
from tests.shapes.content import CORE_FORMATS, WRITABLE, content
from tests.shapes.test_real_files import FILES
from tests.shared import shared_path


@pytest.mark.parametrize("target", WRITABLE + CORE_FORMATS)
@pytest.mark.parametrize("name", FILES)
def test_a_real_file_goes_there_and_back_with_no_from(cli, name, target):
    manifest = json.loads(shared_path("transcripts/manifest.json").read_bytes())
    [entry] = [entry for entry in manifest if entry["file"] == name]
    path = shared_path(f"transcripts/{name}")
    home = FILES[name] if FILES[name] in WRITABLE else "openai-chat"
    drop = []
    if cli("convert", path, "--to", target, "-o", "there.jsonl", "-j", 1).status:
        causes = [row["cause"] for row in rows(Path("there.rejects.jsonl").read_bytes())]
        drop = sorted({cause.partition("--drop ")[2].split()[0] for cause in causes})
        assert set(drop) <= {"media", "hosted"}
        flags = ("--to", target, "--drop", ",".join(drop), "-o", "there.jsonl", "-j", 1)
        assert cli("convert", path, *flags).status == 0
    assert cli("convert", "there.jsonl", "--to", home, "-o", "back.jsonl", "-j", 1).status == 0
    back = [content(each) for each in read("back.jsonl")]
    assert back == [content(without(each, drop)) for each in read(path)]
    assert sum(len(each["calls"]) for each in back) == entry["tool_calls"]
