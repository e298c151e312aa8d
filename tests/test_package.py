"""Imports run one way, and a program that only parses loads little."""

import ast
import subprocess
import sys
from pathlib import Path

import formats

PACKAGE = Path(formats.__file__).parent
# Each imports only those before it.
ORDER = """
    _core errors report conversation completion events losses pairing tools settings families
    tables parsing transcripts render tokens grammar codec models registry shapes streams wire
    datasets servers cli __init__ __main__
""".split()  # noqa: SIM905


def imported(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (f"{alias.name}.__init__" for alias in node.names)


def test_imports_run_one_way():
    backwards = []
    for file in PACKAGE.rglob("*.py"):
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        allowed = ORDER[: ORDER.index(own) + 1]
        names = [name for name in imported(file) if name.startswith("formats.")]
        backwards += [(file.name, name) for name in names if name.split(".")[1] not in allowed]
    assert backwards == []


def test_every_public_name_can_be_had():
    assert all(hasattr(formats, name) for name in dir(formats))


def test_parsing_imports_no_library_of_another_job():
    code = "import formats, sys; formats.get('antml').parse('Hi', []); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"click", "jsonschema", "pydantic", "rich", "formats.render"}.isdisjoint(loaded)
