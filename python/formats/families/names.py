"""How a name or a key is spelled inside a tag, and read from one."""

import re
from contextlib import suppress

from formats._core import dumps, loads
from formats.families.reply import Notation, Tagged

_ESCAPES = {'\\"': r"\u0022", "<": r"\u003c"}


def spell_name(notation: Notation, name: str) -> str:
    if not isinstance(notation, Tagged):
        return name
    if notation.escapes_names:  # The inside of a JSON string that has no quote and no `<`.
        return re.sub(r"\\.|<", lambda found: _ESCAPES.get(found[0], found[0]), dumps(name)[1:-1])
    for character, entity in notation.entities:
        name = name.replace(character, entity)
    return name


def read_name(notation: Notation, written: str) -> str:
    if not isinstance(notation, Tagged):
        return written
    if notation.escapes_names and "\\" in written:
        with suppress(ValueError):
            return str(loads(f'"{written}"'))
    for character, entity in reversed(notation.entities):
        written = written.replace(entity, character)
    return written
