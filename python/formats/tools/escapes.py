r"""Decodes a string whose backslashes may be wrong, if it has just one reading.

A backslash that starts no escape (`\d`) is kept as text. It also shows that the writer was not
escaping, so the same string's `\n` or `\\` could be an escape or could be text, and is refused.
"""

import re
from contextlib import suppress

from formats._core import loads
from formats.errors import RepairError
from formats.tools.values import show

# H stands for a hexadecimal digit. `\u` before a word, as in `\usepackage`, starts no escape.
_ESCAPE = re.compile(
    r"""\\(?:
        (?P<quote>")
      | (?P<simple>[\\/bfnrt])
      | (?P<pair>u[dD][89abAB]HH\\u[dD][c-fC-F]HH)
      | (?P<split_pair>u[dD][89abAB]HH(?:\\\\)?u[dD][c-fC-F]HH)
      | (?P<unit>uHHHH)
      | (?P<respelled>u\{H{1,6}\} | U00HHHHHH | uuHHHH)
      | (?P<byte>xHH)
      | (?P<apostrophe>')
      | (?P<broken>u(?![g-z][a-z]) | U\+?H)
      | (?P<stray>)
    )""".replace("H", "[0-9a-fA-F]"),
    re.VERBOSE,
)
_SIMPLE = dict(zip("\"'\\/bfnrt", "\"'\\/\b\f\n\r\t", strict=True))
_BEYOND_DOUBT = frozenset(("quote", "stray", "byte"))
_MAX_CODE_POINT = 0x10FFFF

# No path holds a control character, so its `\temp` is a folder. With a space or a capital in it,
# `\nAll good` may be a new line.
_WINDOWS_PATH = re.compile(
    r'[A-Za-z]:(?:\\(?:[bfnrt][a-z][^\\/:*?"<>|\s]*|(?![bfnrt\']|u[0-9a-fA-F]{4})[^\\/:*?"<>|\x00-\x1f]+))+'
)
_PATH_START = re.compile(r"[A-Za-z]:\\[bfnrt]|\.\.?\\[bfnrt]|[^\s\\]*\\[bfnrt]\S*\.\w{1,5}\Z")
_RARE_ESCAPE = re.compile(r"(?<!\\)\\[bf]")

KEPT = "kept a stray backslash as text"


def decode(body: str, quote: str) -> tuple[str, str | None]:
    """The text that stands between two `quote`s, and the mend that it took, if any."""
    with suppress(ValueError):
        return loads(f'"{body}"'), None
    kinds: set[str | None] = set()

    def unescape(escape: re.Match[str]) -> str:
        kinds.add(kind := escape.lastgroup)
        written = escape[0]
        if kind in ("simple", "quote", "apostrophe"):
            return _SIMPLE[written[1]]
        if kind in ("pair", "split_pair"):
            return bytes.fromhex(written[2:6] + written[-4:]).decode("utf-16-be")
        if kind in ("stray", "broken"):
            return written
        code = int(written.strip("\\uUx{}"), 16)
        if code <= _MAX_CODE_POINT and not 0xD800 <= code <= 0xDFFF:
            return chr(code)
        kinds.add("broken")
        return written

    text = _ESCAPE.sub(unescape, body)
    if not kinds.isdisjoint(("stray", "broken", "byte")) and _WINDOWS_PATH.fullmatch(body):
        return body, KEPT
    if "broken" in kinds:
        raise RepairError(f"a Unicode escape in {show(body)} is broken and cannot be restored")
    if "stray" in kinds:
        if kinds <= _BEYOND_DOUBT:
            return body.replace('\\"', '"'), KEPT
        raise doubt(body)
    if quote == "'":  # Python's own escapes need no mending.
        kinds -= {"byte", "apostrophe", "respelled"}
    # In code, `\x1b` and the inner quote of `'it\'s'` are meant as they stand.
    if "byte" in kinds or ("apostrophe" in kinds and body.count("'") > body.count("\\'")):
        raise doubt(body)
    if "respelled" in kinds or "split_pair" in kinds:
        return text, "restored a Unicode escape"
    return text, "read \\' as an apostrophe" if "apostrophe" in kinds else None


def may_be_unescaped(body: str) -> bool:
    r"""Whether valid escapes look like a path or a regular expression: `C:\temp`, `\bword\b`."""
    return bool(_PATH_START.match(body) or _RARE_ESCAPE.search(body))


def doubt(body: str) -> RepairError:
    shown = show(body.replace("\\", "\0")).replace("\\u0000", "\\")
    return RepairError(
        f"the backslashes in {shown} could be escapes or text; double those that are text"
    )
