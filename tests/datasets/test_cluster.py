import os
import subprocess
import sys

import pytest

from tests.datasets.samples import WEATHER, numbered

pytestmark = pytest.mark.heavy

# A cluster of the test's own. It runs the command with its address, and then shuts down.
ON_A_CLUSTER = """
import subprocess, sys
from formats.datasets.cluster import Ray
with Ray("local").connected() as ray:
    address = ray.get_runtime_context().gcs_address
    assert address.startswith("127.0.0.1:")
    status = subprocess.call([*sys.argv[1:], "--address", address])
sys.exit(status)
"""


@pytest.mark.parametrize(
    ("command", "launcher"),
    [("convert", []), ("tokenize", []), ("convert", [sys.executable, "-c", ON_A_CLUSTER])],
    ids=["convert", "tokenize", "convert on a cluster"],
)
def test_ray_gives_the_same_records_in_the_same_order(tmp_path, command, launcher):
    pytest.importorskip("ray")
    (tmp_path / "in.jsonl").write_bytes(
        (WEATHER.read_bytes() * 50 + b"{broken\n") * 5 + numbered(500, padding=500)
    )
    environment = {key: value for key, value in os.environ.items() if key != "RAY_ADDRESS"}
    environment["HOME"] = str(tmp_path)  # Ray saves a token there.

    def run(engine, *launcher):
        arguments = [command, "in.jsonl", "--to", "harmony", "--rejects", "rejects.jsonl"]
        done = subprocess.run(
            [*launcher, sys.executable, "-m", "formats", *arguments, "--engine", engine],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
        )
        _, _, summary = done.stderr.partition(b"in.jsonl")
        return done.returncode, summary, (tmp_path / "rejects.jsonl").read_bytes(), done.stdout

    plain = run("local")
    assert plain[0] == 1
    assert plain[3].count(b"\n") >= 750
    assert run("ray", *launcher) == plain
