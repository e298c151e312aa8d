"""The part of the graph that spells calls."""

from formats.errors import UsageError
from formats.families.reply import Channels, JsonEnvelope, Reply, Tagged, is_marker, spellings
from formats.tables.graph import END, Graph, Path, Table, edges
from formats.tables.templates import Atoms, Slot, around, atoms, cut, tag_name, words

_ARGUMENTS = Slot("arguments")

Entry = dict[str, int]


def _markers(candidates: list[object]) -> list[str]:
    return [str(word) for word in dict.fromkeys(candidates) if is_marker(word)]


class CallGraph:
    """`cues` are the markers that open calls in text, and `bare` the way in without a marker."""

    def __init__(self, graph: Graph, reply: Reply) -> None:
        self._graph = graph
        self._calls = calls = reply.calls
        self._stop = reply.stop
        self.cues: Table = []
        self.bare: Entry | None = None
        if reply.channels:
            return

        self._shapes = [self._shape(template) for template in spellings(calls.call)]
        self._sections = [around(section, "calls") for section in spellings(calls.section)]
        self._separators = [word for each in spellings(calls.separator) for word in words(each)]
        self._call_openers = _markers([header[0] for header, _ in self._shapes if header])
        self._call_closers = _markers([closer[-1] for _, closer in self._shapes if closer])
        self._section_openers = _markers([opener[0] for opener, _ in self._sections])
        self._section_closers = _markers([closer[-1] for _, closer in self._sections])

        self._enter(self._call_paths(END), "LeakedCall" if self._sections else "Call", self._exit())
        for opener, closer in self._sections:
            first, recovery = self._section(closer)
            self._enter([Path(tuple(opener), first)], "Call", recovery)

    def message_bodies(self, channels: Channels) -> tuple[Entry, Entry]:
        """A call's body in a channel message, as JSON and as free text."""
        graph, commit = self._graph, self._graph.add({"Commit": END})
        ends, starts = [*channels.end, *self._stop], [channels.start, channels.channel]
        # The call waits for its end, so that text after its JSON cannot be taken for nothing.
        close = graph.expect(edges(ends, commit) + edges(starts, commit, peeks=True), at_end=commit)
        recovery = graph.add({"Recover": edges(ends, END) + edges(starts, END, peeks=True)})
        json = graph.add({"Arguments": close})
        freeform = graph.add({"Freeform": edges(ends, close)})
        return {"node": json, "recovery": recovery}, {"node": freeform, "recovery": recovery}

    def _shape(self, template: str) -> tuple[Atoms, Atoms | None]:
        """A call's header and closer. A spelling with no place for arguments has no closer."""
        found = atoms(template)
        if Slot("name") not in found and not isinstance(self._calls.arguments, JsonEnvelope):
            raise UsageError(f"the template {template!r} must hold {{name}}")
        if _ARGUMENTS not in found:
            return found, None
        middle = found.index(_ARGUMENTS)
        return found[:middle], found[middle + 1 :]

    def _enter(self, paths: list[Path], cue: str, recovery: int) -> None:
        marked = [path for path in paths if path.atoms and is_marker(path.atoms[0])]
        for word, node in self._graph.branches(marked)[0].items():
            self.cues.append((word, {cue: {"node": node, "recovery": recovery}}))
        bare = [path for path in paths if path not in marked]
        if bare and cue == "Call":
            separated = [
                Path((word, *path.atoms), path.node) for word in self._separators for path in bare
            ]
            self.bare = {"node": self._graph.choice(bare + separated), "recovery": recovery}

    def _exit(self) -> int:
        """After an unreadable call with no section around it, the text goes on."""
        starts = [*self._call_openers, *self._section_openers, *self._stop]
        ends = edges(self._call_closers, END)
        return self._graph.add({"Recover": ends + edges(starts, END, peeks=True)})

    def _section(self, closer: list[str]) -> tuple[int, int]:
        """The node before a section's first call, and the one for recovery inside it."""
        graph = self._graph
        between = graph.add()
        calls = self._call_paths(between)
        rest = graph.choice([Path(tuple(closer[1:]), END)], at_end=END) if closer[1:] else END
        close = Path((closer[0],), rest)
        first = graph.choice([*calls, close])

        separated = [Path((separator,), first) for separator in self._separators]
        after_words, _ = graph.branches([close, *separated])
        ways = [edge for word, node in after_words.items() for edge in edges([word], node)]
        ways += edges(self._call_openers, first, peeks=True) + edges(self._stop, END, peeks=True)
        graph.expect(ways, at_end=END, place=between)

        recovery = edges(self._call_closers, between) + edges(self._call_openers, first, peeks=True)
        recovery += edges(_markers([closer[0]]), between, peeks=True)
        recovery += edges(_markers([*closer[1:]]), END)
        recovery += edges([*self._section_openers, *self._stop], END, peeks=True)
        return first, graph.add({"Recover": recovery})

    def _call_paths(self, after: int) -> list[Path]:
        """Each spelling of a call, leading on to the node `after`."""
        graph = self._graph
        commit = graph.add({"Commit": after})
        any_call = graph.add()
        bodies: dict[Atoms | None, int] = {None: commit}
        for closer in dict.fromkeys(closer for _, closer in self._shapes if closer is not None):
            if isinstance(self._calls.arguments, Tagged):
                bodies[closer] = self._parameters(self._calls.arguments, closer, commit, any_call)
            else:
                bodies[closer] = graph.add({"Arguments": graph.choice([Path(closer, commit)])})
        paths = [
            Path(header, graph.add({"Named": bodies[closer]})) for header, closer in self._shapes
        ]
        graph.choice(paths, place=any_call)
        return paths

    def _parameters(self, tagged: Tagged, call_closer: Atoms, commit: int, any_call: int) -> int:
        graph = self._graph
        parameters = graph.add()
        typings = (("Schema", tagged.inline), ("String", tagged.string), ("Json", tagged.json))
        templates = [
            (typing, *cut(each, "value")) for typing, all_ in typings for each in spellings(all_)
        ]
        if not call_closer or not all(
            words(before) and words(after) for _, before, after in templates
        ):
            raise UsageError("tagged values need a marker on each side, and their call a closer")
        headers = [Path(atoms(before), graph.add()) for _, before, _ in templates]
        graph.choice([*headers, Path(call_closer, commit)], place=parameters)

        # Each lookout gives the node from which to read its own marker and what must follow.
        calls: Table = [(word, ("CallOpener", any_call)) for word in self._call_openers]
        sequel = self._after_call(any_call, tagged.recovers_closers)
        calls.append(
            (str(call_closer[0]), ("CallCloser", graph.choice([Path(call_closer, sequel)])))
        )
        for (typing, before, after), header in zip(templates, headers, strict=True):
            closer = Path(atoms(after), parameters)
            close = graph.choice([closer])
            broken = [str(closer.atoms[0])[:-1]] if tagged.recovers_closers else []
            value = {
                "typing": typing,
                "lead": before[len(before.rstrip()) :] or None,
                "trail": after[: len(after) - len(after.lstrip())] or None,
                "close": graph.choice([closer, Path((), parameters)])
                if tagged.recovers_closers
                else close,
                "parameters": parameters,
                "lookouts": [
                    (closer.atoms[0], ("ValueCloser", close)),
                    *((word, ("BrokenCloser", END)) for word in broken),
                    (tag_name(str(header.atoms[0])), ("ParameterOpener", parameters)),
                    *calls,
                ],
            }
            graph.put(header.node, {"Value": value})
        return parameters

    def _after_call(self, any_call: int, may_end: bool) -> int:
        """What shows that a call's closer inside an open value was meant as one."""
        place = self._graph.add()
        framing = [*self._section_closers, *self._section_openers, *self._separators, *self._stop]
        ways = edges(framing, place) + edges(self._call_openers, any_call, peeks=True)
        return self._graph.expect(ways, at_end=END if may_end else None, place=place)
