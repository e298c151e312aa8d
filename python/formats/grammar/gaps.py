"""What a grammar cannot enforce."""

from msgspec import Struct

from formats.tools.values import show

_SHOWN = 5


class Gap(Struct, frozen=True):
    """A schema keyword that sampling may break at `path` in a tool's arguments."""

    tool: str
    path: str
    keyword: str

    def __str__(self) -> str:
        return f"tool {show(self.tool)}: `{self.keyword}` at {self.path}"


class GrammarWarning(UserWarning):
    """A grammar admits calls that `Toolset.check` refuses. `gaps` lists each cause."""

    def __init__(self, gaps: list[Gap]) -> None:
        super().__init__(gaps)
        self.gaps = gaps

    def __str__(self) -> str:
        listed = "; ".join(map(str, self.gaps[:_SHOWN]))
        more = f"; and {len(self.gaps) - _SHOWN} more" if self.gaps[_SHOWN:] else ""
        return f"the grammar cannot enforce these keywords, so check each call: {listed}{more}"
