"""Reads text that is nearly JSON, where it has exactly one reading. Nothing is ever completed."""

import re
from typing import Any, NoReturn

from formats._core import loads
from formats.errors import RepairError
from formats.tools import escapes
from formats.tools.limits import MAX_ARGUMENT_DEPTH
from formats.tools.outcomes import Fix, FixKind
from formats.tools.values import Path, fingerprint, show

_TOKEN = re.compile(
    r"""[ \t\r\n]*(
        "[^"\\]*(?:\\.[^"\\]*)*"
      | [{}\[\]:,]
      | '[^'\\]*(?:\\.[^'\\]*)*'
      | [\w$.+-]+
      | .?
    )""",
    re.VERBOSE | re.DOTALL,
)
_FENCE = re.compile(r"```(?:json|python)?(\s*[{\[].*)```", re.DOTALL | re.IGNORECASE)
_CONTROL = re.compile("[\0-\x1f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_PYTHON_WORDS = {"True": True, "False": False, "None": None}
_CLOSERS = {"[": "]", "(": ")"}


def read(text: str, path: Path, fixes: list[Fix]) -> Any:
    """The value of `text`, which stands at `path`. Adds to `fixes`, or raises `RepairError`."""
    try:
        return loads(text)
    except ValueError:
        reader = _Reader(text, path)
    value = reader.document()
    fixes += reader.fixes
    return value


class _Reader:
    def __init__(self, text: str, path: Path) -> None:
        self.fixes: list[Fix] = []
        self._path = path
        self._escaped: list[str] = []
        self._has_stray = False
        text = text.removeprefix("\ufeff")
        if not text.isascii() and _SURROGATE.search(text):
            raise RepairError("the text holds half of a surrogate pair, which cannot be restored")
        if fenced := _FENCE.fullmatch(text.strip()):
            text = fenced[1]
            self._fix("syntax", "removed a code fence")
        self._tokens = _TOKEN.finditer(text)

    def document(self) -> Any:
        value = self._value(self._next(), 0)
        while token := self._next():
            if token != "{" or not isinstance(value, dict):
                self._refuse("the end of the text")
            if fingerprint(self._value(token, 0)) != fingerprint(value):
                raise RepairError("two different objects follow each other; send one to a call")
            self._fix("repeated", "removed a second copy of the object")
        if self._has_stray:
            for body in filter(escapes.may_be_unescaped, self._escaped):
                raise escapes.doubt(body)
        return value

    def _next(self) -> str:
        """The next token; empty at the end, which every caller stops at."""
        self._match = next(self._tokens)
        return self._match[1]

    def _value(self, token: str, depth: int) -> Any:
        if _is_string(token):
            return self._string(token)
        if token == "{" or token in _CLOSERS:
            if depth >= MAX_ARGUMENT_DEPTH:
                raise RepairError(f"the text nests more than {MAX_ARGUMENT_DEPTH} deep")
            return self._object(depth + 1) if token == "{" else self._array(token, depth + 1)
        if token in _PYTHON_WORDS:
            self._fix("syntax", f"read Python's {token}")
            return _PYTHON_WORDS[token]
        try:
            return loads(token)
        except ValueError:
            self._refuse("a value")

    def _object(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        token = self._next()
        while token != "}":
            key = self._key(token)
            if self._next() != ":":
                self._refuse('":"')
            value = self._value(self._next(), depth)
            if key not in members:
                members[key] = value
            elif fingerprint(value) == fingerprint(members[key]):
                self._fix("repeated", f"removed a second copy of {show(key)}")
            else:
                raise RepairError(f"{show(key)} is given twice, with different values")
            token = self._after_member("}")
        return members

    def _array(self, opener: str, depth: int) -> list[Any]:
        items, closer = [], _CLOSERS[opener]
        token = self._next()
        while token != closer:
            items.append(self._value(token, depth))
            fix_count = len(self.fixes)
            token = self._after_member(closer)
            if token == ")" and len(items) == 1 and len(self.fixes) == fix_count:
                self._refuse('"," in a tuple of one item')
        if opener == "(":
            self._fix("syntax", "read a Python tuple as a list")
        return items

    def _after_member(self, closer: str) -> str:
        """The closer, or the first token of the next member."""
        token = self._next()
        if token == ",":
            if (token := self._next()) == closer:
                self._fix("syntax", "removed a trailing comma")
        elif token != closer:
            self._refuse(f'"," or "{closer}"')
        return token

    def _key(self, token: str) -> str:
        if _is_string(token):
            return self._string(token)
        if not token.isidentifier():
            self._refuse("a key")
        self._fix("syntax", f"quoted the key {token}")
        return token

    def _string(self, token: str) -> str:
        text = body = token[1:-1]
        if token[0] == "'":
            self._fix("syntax", "read a string in single quotes")
        if not body.isprintable() and _CONTROL.search(body):
            self._fix("escape", "kept a raw line break or control character in a string")
        if "\\" in body:
            text, mend = escapes.decode(body, token[0])
            if mend:
                self._fix("escape", mend)
            if mend == escapes.KEPT:
                self._has_stray = True
            else:
                self._escaped.append(body)
        return text

    def _fix(self, kind: FixKind, change: str) -> None:
        self.fixes.append(Fix(kind, self._path, change))

    def _refuse(self, expected: str) -> NoReturn:
        start, text = self._match.start(1), self._match.string
        if not self._match[1]:
            raise RepairError("the text is cut off before its end")
        if self._match[1] in ('"', "'"):
            raise RepairError(
                f"the string at character {start} never ends: the text is cut off, or a quote "
                "inside a string is not escaped"
            )
        raise RepairError(f"expected {expected} at character {start}, got {show(text[start:])}")


def _is_string(token: str) -> bool:
    return len(token) > 1 and token[0] in "\"'"
