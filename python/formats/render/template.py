"""A template compiled into the `Markup` that stands around its slots."""

from collections.abc import Iterable, Sequence

from formats.families.markup import Kind, Markup
from formats.families.templates import cut

Pieces = Sequence[str]
Frame = tuple[tuple[str, ...], tuple[str, ...]]

_CONTENT: dict[str, Kind] = {"system": "text", "user": "text", "tools": "tools"}


class Template:
    def __init__(self, text: str, slots: Iterable[str], kind: Kind) -> None:
        fixed, self.slots = cut(text, slots)
        follows = [_CONTENT.get(slot, kind) for slot in self.slots] + [kind]
        self._fixed = [Markup(each, kind, then) for each, then in zip(fixed, follows, strict=True)]

    def fill(self, **values: str | Pieces) -> list[str]:
        out: list[str] = [self._fixed[0]]
        for slot, fixed in zip(self.slots, self._fixed[1:], strict=True):
            value = values[slot]
            out += (value, fixed) if isinstance(value, str) else (*value, fixed)
        return out

    def frame(self, slot: str, **values: str) -> Frame:
        """The pieces before `slot` and after it, with the other slots filled."""
        values[slot] = ""
        pieces: list[str] = [""] * (2 * len(self.slots) + 1)
        pieces[::2] = self._fixed
        pieces[1::2] = map(values.__getitem__, self.slots)
        at = 2 * self.slots.index(slot) + 1
        return tuple(pieces[:at]), tuple(pieces[at + 1 :])
