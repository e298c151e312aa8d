"""Renders prompts with the models' own Jinja templates, set up as transformers sets them up."""

import json
import sys
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import pytest
from jinja2.ext import loopcontrols
from jinja2.sandbox import SandboxedEnvironment


class Refused(Exception):
    """The official renderer does not take this conversation."""


def needs_python_3_11():
    if sys.version_info < (3, 11):
        pytest.skip("trl and renderers need Python 3.11")


def source(name):
    """A template from trl, or with the prefix `llama.cpp/` one that `make oracles` fetches."""
    if name.startswith("llama.cpp/"):
        path = Path(sys.prefix) / "oracles" / f"{name.removeprefix('llama.cpp/')}.jinja"
        if not path.exists():
            pytest.skip("run `make oracles` to fetch this template")
    else:
        needs_python_3_11()
        path = distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja")
    return path.read_text(encoding="utf-8")


def template(name, **variables):
    """A function from normalised messages and tools to the prompt."""

    def render(messages, tools):
        return _compiled(name).render(
            messages=messages, tools=tools or None, add_generation_prompt=True, **variables
        )

    return render


@cache
def _compiled(name):
    environment = SandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols]
    )
    environment.filters["tojson"] = _to_json
    environment.globals["raise_exception"] = _refuse
    return environment.from_string(source(name))


def _to_json(value, ensure_ascii=False, **options):
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _refuse(message):
    raise Refused(message)
