"""The graph of nodes that the engine walks."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct

from formats.tables.templates import Atom, Atoms, Slot

# Words, each with its meaning.
Table = list[tuple[str, Any]]

END = 0

# A field ends at these even if no marker stands there, so a broken header fails early.
_FIELD_STOPS = "<\n"
_BARE_NAME_STOPS = " \t\r>[]{}()\"'`,="


class Path(Struct, frozen=True):
    """What must be read to get to `node`."""

    atoms: Atoms
    node: int


def edges(words: Iterable[str], to: int, *, peeks: bool = False) -> Table:
    return [(word, {"to": to, "peeks": peeks}) for word in dict.fromkeys(words)]


class Graph:
    def __init__(self) -> None:
        self.nodes: list[object] = ["End"]

    def add(self, node: object = None) -> int:
        """Without a node, reserves a place for one that leads back to itself."""
        self.nodes.append(node)
        return len(self.nodes) - 1

    def put(self, place: int | None, node: object) -> int:
        if place is None:
            return self.add(node)
        self.nodes[place] = node
        return place

    def expect(
        self,
        words: Table,
        *,
        otherwise: int | None = None,
        at_end: int | None = None,
        place: int | None = None,
    ) -> int:
        node = {"words": words, "otherwise": otherwise, "at_end": at_end}
        return self.put(place, {"Expect": node})

    def until_end(self, words: Iterable[str]) -> int:
        """Accepts any run of `words` that lasts to the end of the input."""
        place = self.add()
        return self.expect(edges(words, place), at_end=END, place=place)

    def branches(
        self, paths: Sequence[Path], is_quoted: bool = False
    ) -> tuple[dict[str, int], int | None]:
        """Merges paths into a tree: a node after each first word, and one for all the rest."""
        groups: dict[Atom | None, list[Path]] = {}
        for path in paths:
            first = path.atoms[0] if path.atoms else None
            groups.setdefault(first, []).append(Path(path.atoms[1:], path.node))
        after_words, otherwise = {}, None
        for first, rests in groups.items():
            if isinstance(first, str):
                after_words[first] = self.choice(rests, is_quoted=first.endswith('"'))
            elif otherwise is None:
                otherwise = self._field(first, rests, is_quoted) if first else rests[0].node
        return after_words, otherwise

    def choice(
        self,
        paths: Sequence[Path],
        *,
        at_end: int | None = None,
        place: int | None = None,
        is_quoted: bool = False,
    ) -> int:
        """A node from which any of `paths` can be taken."""
        after_words, otherwise = self.branches(paths, is_quoted)
        if not after_words and otherwise is not None and at_end is None and place is None:
            return otherwise
        words = [edge for word, node in after_words.items() for edge in edges([word], node)]
        return self.expect(words, otherwise=otherwise, at_end=at_end, place=place)

    def _field(self, slot: Slot, rests: list[Path], is_quoted: bool) -> int:
        sequels = [rest.atoms[0] for rest in rests if rest.atoms]
        stops = _FIELD_STOPS + "".join(word[0] for word in sequels if isinstance(word, str))
        is_bare = slot.name != "key" and not is_quoted
        field = {
            "slot": slot.name.title(),
            "stops": stops + _BARE_NAME_STOPS * is_bare,
            "next": self.choice(rests),
        }
        node = self.add({"Field": field})
        # Whitespace before a field is padding, unless quotes say that it is not.
        return self.expect([], otherwise=node) if is_bare else node
