"""What stands between any two turns: the closer of one and the opener of the next."""

from formats.families.format import Borders, Format
from formats.families.markup import Markup
from formats.families.templates import around

Border = tuple[Markup, Markup]


def compile_borders(format: Format, overrides: Borders) -> dict[str, dict[str, Border]]:
    """The borders by the role before, and then by the role after."""
    frames = {
        "system": around(format.system, "system"),
        "user": around(format.user, "user"),
        "assistant": around(format.assistant, "assistant"),
        "tool": around(format.results.section, "results"),
    }
    closers = {role: closer for role, (_, closer) in frames.items()}
    closers |= {"calls": closers["assistant"], "start": ""}
    openers = {role: opener for role, (opener, _) in frames.items()} | {"end": ""}
    given = {("tool", "tool"): ("", format.results.separator), **format.borders, **overrides}

    def border(before: str, after: str) -> Border:
        closer, opener = (
            given.get((before, after))
            or given.get(("assistant" if before == "calls" else before, after))
            or (closers[before], openers[after])
        )
        return Markup(closer), Markup(opener, "framing", "text")

    table = {before: {after: border(before, after) for after in openers} for before in closers}
    for row in table.values():
        row["developer"] = row["system"]
    return table | {"developer": table["system"]}
