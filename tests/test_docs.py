"""Runs the examples of each page, in order, beside a copy of `examples/`.

A block whose fence has a title needs more than the tests have, and is passed over.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^(`{3,})([^\n]*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)


def pages(keep=lambda page: True):
    chosen = [page for page in PAGES if keep(page)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    found = FENCE.findall(page.read_text(encoding="utf-8"))
    return [code for _, label, code in found if label == language]


def commands(page):
    return [code for code in blocks(page, "sh") if re.search(r"(^|\| )formats ", code, re.M)]


def run(command, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(command, cwd=folder, env={**os.environ, "PATH": path}, **options)
    assert done.returncode == 0, done.stderr


@pages(lambda page: blocks(page, "python"))
def test_the_python_examples_run(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    run([sys.executable, "page.py"], tmp_path)


@pages(commands)
def test_the_commands_run(page, tmp_path):
    run(["bash", "-exc", "\n".join(commands(page))], tmp_path)


@pages()
def test_each_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
