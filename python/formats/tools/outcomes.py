"""What checking and repairing a call yield."""

from typing import Any, Literal

from msgspec import Struct

from formats.tools.names import nearest
from formats.tools.values import Path, show, show_all, show_path

ViolationKind = Literal[
    "unknown_tool", "malformed", "unknown_key", "missing", "type", "enum", "constraint", "limit"
]
FixKind = Literal[
    "syntax",
    "escape",
    "repeated",
    "decoded",
    "listed",
    "scalar",
    "integer",
    "renamed",
    "unwrapped",
    "placeholder",
    "dropped",
]


class Violation(Struct, frozen=True):
    """One way in which a call breaks its schema. `nearest` is the valid name most like its own."""

    kind: ViolationKind
    steps: Path
    expected: str
    got: str
    nearest: str | None = None

    @property
    def path(self) -> str:
        return show_path(self.steps)

    @property
    def message(self) -> str:
        lead = _LEADS.get(self.kind, "")
        hint = f"; the nearest is {show(self.nearest)}" if self.nearest else ""
        place = "" if self.kind == "unknown_tool" else f"{self.path}: "
        return f"{place}{lead}expected {self.expected}, got {self.got}{hint}"

    def __str__(self) -> str:
        return self.message

    def under(self, steps: Path) -> "Violation":
        return Violation(self.kind, steps + self.steps, self.expected, self.got, self.nearest)


_LEADS = {
    "unknown_tool": "unknown tool: ",
    "unknown_key": "unknown key: ",
    "missing": "required key is missing: ",
}


class Fix(Struct, frozen=True):
    """One change that repair made."""

    kind: FixKind
    steps: Path
    change: str

    @property
    def path(self) -> str:
        return show_path(self.steps)

    @property
    def message(self) -> str:
        return f"{self.path}: {self.change}"

    def __str__(self) -> str:
        return self.message


class Repaired(Struct, frozen=True):
    """Arguments that validate, and every change that it took."""

    arguments: dict[str, Any]
    fixes: list[Fix]


def unknown_tool(name: str, names: list[str]) -> Violation:
    expected = f"one of {show_all(names)}" if names else "no call, as no tool is offered"
    return Violation("unknown_tool", (), expected, show(name), nearest(name, names))


def malformed(text: str | None) -> Violation:
    return Violation("malformed", (), "a JSON object", show(text))


def unknown_key(key: str, value: Any, keys: list[str]) -> Violation:
    expected = f"only {show_all(keys)}" if keys else "no keys"
    got = f"{show(key)}: {show(value)}"
    return Violation("unknown_key", (key,), expected, got, nearest(key, keys))
