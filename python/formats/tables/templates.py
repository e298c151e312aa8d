"""Cuts templates into the words that the engine matches, between which whitespace is free."""

from msgspec import Struct

from formats.errors import UsageError
from formats.families.reply import split


class Slot(Struct, frozen=True):
    name: str


Atom = str | Slot
Atoms = tuple[Atom, ...]


def words(text: str) -> list[str]:
    lines = text.replace("><", ">\n<").split("\n")
    return [line.strip() for line in lines if line.strip()]


def tag_name(word: str) -> str:
    """The start of a tag without its attribute: `<a` for `<a key="` or `<a=`."""
    name, equals, _ = word.partition("=")
    return (name.rpartition(" ")[0] or name) if equals else word


def atoms(template: str) -> Atoms:
    found: list[Atom] = []
    pieces = split(template)
    for position, piece in enumerate(pieces):
        if position % 2 == 0:
            found += words(piece)
        elif piece != "gap":
            # A key may hold spaces, so the one before it belongs to its tag.
            if piece == "key" and found and pieces[position - 1].endswith(" "):
                found[-1] = f"{found[-1]} "
            found.append(Slot(piece))
    return tuple(found)


def call_opener(section: str, call: str) -> str:
    """What a run of calls starts with. It is empty where that is a name."""
    first = atoms(section.replace("{calls}", call))[0]
    return first if isinstance(first, str) else "{" * (first.name == "arguments")


def cut(template: str, slot: str) -> tuple[str, str]:
    """A template before and after its one `slot`."""
    pieces = template.split("{" + slot + "}")
    if len(pieces) != 2:
        raise UsageError(f"the template {template!r} must hold {{{slot}}} once")
    return pieces[0], pieces[1]


def around(template: str, slot: str) -> tuple[list[str], list[str]]:
    """The words that open and close `slot`, in a template that has no other."""
    opener, closer = (words(side.replace("{gap}", "\n")) for side in cut(template, slot))
    if not opener or not closer:
        raise UsageError(f"the template {template!r} needs a marker on each side of {{{slot}}}")
    return opener, closer
