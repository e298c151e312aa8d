"""The markers that free text and inline strings cannot spell."""

from collections.abc import Iterable

from formats.families.format import Format
from formats.families.reply import Spellings, Tagged, is_marker, spellings
from formats.tables.templates import atoms, call_opener


def in_text(format: Format) -> tuple[str, ...]:
    """Everything that frames turns, reasoning or calls."""
    reply = format.reply
    templates = [reply.calls.call, reply.calls.section, reply.ignored]
    if reply.thinking:
        templates += [reply.thinking.region, reply.thinking.also_closed_by]
    return _with_turns(format, _tags(templates))


def in_values(format: Format, tagged: Tagged) -> tuple[str, ...]:
    """The tags of parameters and of their call."""
    templates = [format.reply.calls.call, tagged.inline, tagged.string, tagged.json]
    return _with_turns(format, _tags(templates))


def in_quotes(format: Format) -> tuple[str, ...]:
    return _with_turns(format, [])


def _with_turns(format: Format, tags: list[str]) -> tuple[str, ...]:
    """A word that holds another needs no ruling out of its own."""
    tokens = [marker for marker in format.markers if any(marker in tag for tag in tags)]
    # A word that ends as it starts could be finished by its own next occurrence.
    words = [w.removesuffix(w[0]) or w for w in (*format.turn_markers, *format.reply.stop, *tags)]
    distinct = dict.fromkeys([*words, *tokens])
    return tuple(w for w in distinct if not any(other in w for other in distinct if other != w))


def _tags(groups: Iterable[Spellings]) -> list[str]:
    """The word that opens each template, and its others if they are tags."""
    return [
        atom
        for group in groups
        for template in spellings(group)
        for position, atom in enumerate(atoms(template))
        if isinstance(atom, str) and is_marker(atom) and (atom[0] in "<[" or position == 0)
    ]


def bare_openers(format: Format) -> str:
    """The characters that open or join calls that have no marker. No text can start with one."""
    calls = format.reply.calls
    opener = call_opener(spellings(calls.section or "{calls}")[0], spellings(calls.call)[0])
    if format.reply.channels or not opener or is_marker(opener):
        return ""
    separators = () if calls.section else spellings(calls.separator)
    return opener + "".join(separator.strip()[:1] for separator in separators)
