"""Access to the inputs in `../shared`. A test that needs one skips when it is absent."""

import json
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_path(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is absent")
    return path


def shared_records(name):
    lines = shared_path(name).read_text(encoding="utf-8").split("\n")
    return [json.loads(line) for line in lines if line.strip()]
