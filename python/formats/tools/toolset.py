"""A set of tools, and everything that is derived from it once."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar, overload

from msgspec.json import decode, encode

from formats.completion import Problem
from formats.conversation import Tool, ToolCall, ToolResult
from formats.errors import RepairError, ToolError
from formats.report import Report
from formats.tools.definitions import chat_definition, name_of, write_tool
from formats.tools.functions import as_tool
from formats.tools.parameters import ANYTHING, Parameters, read_parameters
from formats.tools.schema import Json, Schema
from formats.tools.values import show

if TYPE_CHECKING:
    from formats._core import Signature
    from formats.tools.checking import Checker
    from formats.tools.outcomes import Repaired, Violation
    from formats.tools.repairing import Repairer

_T = TypeVar("_T")
_RECALLED_BYTES = 2**15

# What every `tools=` takes.
Tools = Iterable[Any] | None


class Toolset(Sequence[Tool]):
    """Tools, compiled once. A set pickles, and threads can share it.

    `tools` holds definitions of any shape, typed functions, Pydantic models or LangChain tools,
    or is an MCP `tools/list` result. The definitions are not copied: leave them unchanged.
    `aliases` gives `repair` other names for keys, by tool: `{"edit": {"file": "path"}}`. With
    `closed=False` an object admits keys that it does not list, as in plain JSON Schema.
    """

    closed = True
    aliases: Mapping[str, Mapping[str, str]] = {}

    def __init__(
        self,
        tools: Iterable[Any] = (),
        *,
        aliases: Mapping[str, Mapping[str, str]] | None = None,
        closed: bool = True,
    ) -> None:
        self._hold([_read_entry(entry, index) for index, entry in enumerate(_entries(tools))])
        self.closed = closed
        self.aliases = {name: dict(keys) for name, keys in (aliases or {}).items()}
        self._validate()

    def _hold(self, entries: Sequence[Any]) -> None:
        self.signatures = _Signatures(entries)
        self._entries = entries
        self._cache: dict[Hashable, Any] = {}

    def _validate(self) -> None:
        seen = set()
        for tool in self:
            if tool.name in seen:
                raise ToolError(f"two tools are named {show(tool.name)}; rename or remove one")
            seen.add(tool.name)
            if faults := self.faults(tool.name):
                raise ToolError(f"tool {show(tool.name)} has a bad schema: {faults[0]}")
        if unknown := self.aliases.keys() - seen:
            raise ToolError(f"aliases are given for {show(min(unknown))}, which is not in the set")

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools)

    @overload
    def __getitem__(self, key: int | str) -> Tool: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[Tool]: ...
    def __getitem__(self, key: int | str | slice) -> Tool | Sequence[Tool]:
        """A tool by position or by name."""
        if not isinstance(key, str):
            return self._tools[key]
        if (tool := self.get(key)) is None:
            raise ToolError(f"no tool is named {show(key)}")
        return tool

    def __contains__(self, item: object) -> bool:
        return item in self.signatures.entries if isinstance(item, str) else item in self._tools

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Toolset | tuple | list):
            return NotImplemented
        return self._tools == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self.names))

    def __repr__(self) -> str:
        return f"Toolset({self.names})"

    def __reduce__(self) -> tuple[Any, ...]:
        return as_toolset, (list(self._entries),), {"closed": self.closed, "aliases": self.aliases}

    @cached_property
    def _tools(self) -> tuple[Tool, ...]:
        return tuple([_read_entry(entry, index) for index, entry in enumerate(self._entries)])

    @property
    def names(self) -> list[str]:
        return list(self.signatures.entries)

    @cached_property
    def definitions(self) -> list[Json]:
        """The OpenAI Chat dictionaries, exactly as written if they came in that form."""
        return [chat_definition(tool) for tool in self._tools]

    def get(self, name: str) -> Tool | None:
        entry = self.signatures.entries.get(name)
        return None if entry is None else as_tool(entry)

    def dump(self, shape: str = "openai-chat", report: Report | None = None) -> list[Json]:
        """The definitions for openai-chat, openai-responses, anthropic, mcp or langchain."""
        return [write_tool(tool, shape, report) for tool in self]

    def check(self, call: ToolCall) -> list["Violation"]:
        """Each way in which `call` breaks its tool's schema; empty if it is valid."""
        from formats.tools import outcomes

        if call.name not in self.signatures.entries:
            return [outcomes.unknown_tool(call.name, self.names)]
        if call.form == "malformed":
            return [outcomes.malformed(call.raw)]
        return self._checker(call.name).check(call.arguments)

    def feedback(self, call: ToolCall | Problem) -> ToolResult | None:
        """A failed result that tells the model what to change; None for a valid call."""
        from formats.tools import feedback

        if isinstance(call, Problem):
            return feedback.of_problem(call, self.check(call.candidate) if call.candidate else [])
        violations = self.check(call)
        return feedback.of_call(call, violations) if violations else None

    def repair(self, name: str, arguments: str | Json, drop_unknown: bool = False) -> "Repaired":
        """Valid arguments and the fixes that they took. Raises `RepairError` rather than guess.

        `drop_unknown` drops an invented key that holds a value, unless it looks like payload.
        """
        return self.cached(("repair", name), lambda: self._repairer(name))(arguments, drop_unknown)

    def cached(self, key: Hashable, build: Callable[[], _T]) -> _T:
        """What `build()` gives, kept under `key` for the life of the set. It is not pickled."""
        if key not in self._cache:
            # Two threads may both build; both get the one that was stored first.
            self._cache.setdefault(key, build())
        value: _T = self._cache[key]
        return value

    def schema(self, name: str) -> Json:
        """A tool's parameters as standard JSON Schema."""
        return self._schema(name).root

    def enforced_schema(self, name: str) -> Json:
        """The schema that check, repair and grammars enforce: closed, unless `closed=False`.

        It is draft 2020-12, without `nullable`, and each `$ref` in it is `#/$defs/NAME`.
        """
        from formats.tools.closing import closed_schema, open_schema

        rewrite = closed_schema if self.closed else open_schema
        return self.cached(("enforced", name), lambda: rewrite(self._schema(name)))

    def parameters(self, name: str) -> Parameters:
        """The JSON types that each of a tool's top-level parameters admits."""
        return self.cached(("parameters", name), lambda: read_parameters(self._schema(name)))

    def faults(self, name: str) -> list[str]:
        """What is wrong with a tool's schema. Only a set made by `as_toolset` can have any."""
        try:
            schema = self._schema(name)
            if schema.targets:  # Only references can make a schema expand.
                self.enforced_schema(name)
        except ToolError as error:
            return [str(error).removeprefix(f"tool {show(name)}: ")]
        if not schema.patterns:
            return schema.faults
        from formats.tools.patterns import compile_pattern

        broken = [pattern for pattern in schema.patterns if compile_pattern(pattern) is None]
        cause = "is no regular expression, or repeats too much"
        return schema.faults + [f"pattern {show(pattern)} {cause}" for pattern in broken]

    def _checker(self, name: str) -> "Checker":
        def build() -> "Checker":
            from formats.tools.checking import Checker

            return Checker(self.enforced_schema(name))

        return self.cached(("checker", name), build)

    def _repairer(self, name: str) -> "Repairer":
        from formats.tools.outcomes import unknown_tool
        from formats.tools.repairing import Repairer

        if self.get(name) is None:
            raise RepairError(unknown_tool(name, self.names).message)
        return Repairer(self[name], self._checker(name), self.aliases.get(name, {}))

    def _schema(self, name: str) -> Schema:
        return self.cached(("schema", name), lambda: Schema(self[name]))


def as_toolset(tools: Tools) -> Toolset:
    """A `Toolset` as it is, or a plain list wrapped without being read or validated."""
    if type(tools) is not list and isinstance(tools, Toolset):
        return tools
    toolset = Toolset.__new__(Toolset)
    toolset._hold(tools if type(tools) is list else _entries(tools or ()))
    return toolset


class _Signatures(dict[str, "Signature | None"]):
    """Each tool's signature, built on first lookup; None for a tool that was not offered."""

    def __init__(self, entries: Sequence[Any]) -> None:
        self._listed = entries

    @cached_property
    def entries(self) -> dict[str, Any]:
        """The definitions by name. The first of a name counts, and the nameless are skipped."""
        entries: dict[str, Any] = {}
        for entry in self._listed:
            name = name_of(entry) if isinstance(entry, dict) else _derived_name(entry)
            if isinstance(name, str) and name not in entries:
                entries[name] = entry
        return entries

    def __missing__(self, name: str) -> "Signature | None":
        entry = self.entries.get(name)
        # Unknown names are not kept, since a model can invent them without end.
        return None if entry is None else self.setdefault(name, _signature(entry))


def _signature(entry: Any) -> "Signature":
    """Clients send the same definitions with every request, so they are recalled by content."""
    with suppress(TypeError, ValueError, RecursionError):
        if isinstance(entry, dict) and len(text := encode(entry)) <= _RECALLED_BYTES:
            return _recall_signature(text)
    return _build_signature(entry)


@lru_cache(maxsize=1024)
def _recall_signature(text: bytes) -> "Signature":
    return _build_signature(decode(text))


def _build_signature(entry: Any) -> "Signature":
    from formats._core import Signature

    try:
        tool = as_tool(entry)
        parameters = read_parameters(Schema(tool))
    except ToolError:
        return Signature({})
    # A parameter that admits nothing is a slip in the schema, and no guide to reading a value.
    declared = {
        n: (a.spelled_types or ANYTHING.types, a.strings) for n, a in parameters.declared.items()
    }
    other = None if parameters.other == ANYTHING else parameters.other.spelled_types
    return Signature(declared, other or None, tool.freeform)


def _derived_name(entry: Any) -> str | None:
    try:
        return as_tool(entry).name
    except ToolError:
        return None


def _read_entry(entry: Any, index: int) -> Tool:
    try:
        return as_tool(entry)
    except ToolError as error:
        raise ToolError(f"tools[{index}]: {error}") from error.__cause__


def _entries(tools: Any) -> list[Any]:
    """Finds the list in an MCP `tools/list` result, or in the JSON-RPC response around one."""
    if isinstance(tools, Mapping):
        result = tools.get("result", tools)
        tools = result.get("tools") if isinstance(result, Mapping) else None
    else:
        tools = getattr(tools, "tools", tools)
    if not isinstance(tools, Iterable) or isinstance(tools, str | bytes | Mapping):
        raise ToolError("tools must be a list or an MCP tools/list result; put one tool in a list")
    return list(tools)
