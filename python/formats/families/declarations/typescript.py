"""Reads the TypeScript declarations of Harmony and Kimi, and spells names so that they read."""

import re
from typing import Any

from formats._core import dumps, loads
from formats.families.declarations import Definition, declared
from formats.families.declarations.schemas import Json
from formats.families.markup import Unwritable

# Patterns are compiled on first use: most programs never read a declaration.
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_BARE_KEY = r'(?!//)[^\s"\[}|,](?:[^\n:]|:(?! ))*?'
_MEMBER = rf"\s*({_STRING}|\[k: string\]|{_BARE_KEY})(\??):(?=[ \n])"
_COMMENTS = r"\s*(//[^\n]*\n(?:\n* *//[^\n]*\n)*)"
_LITERAL = rf"{_STRING}|-?\d[\d.eE+-]*|true\b|false\b"
_LIMIT = r"(?:max|min)(?:Length|imum|Items): -?[\d.eE+-]+"
_TYPES = ("string", "number", "boolean", "null", "object", "array")


def tool_name(name: str) -> str:
    if "\n" in name or " = (" in name:
        raise Unwritable(f"TypeScript cannot declare the name {name!r}", "rename the tool")
    return name


def key(name: str) -> str:
    """A parameter's name, in quotes if it would not read back without."""
    if name.isidentifier():
        return name
    found = re.match(_MEMBER, name + ": ")
    return name if found and found[1] == name and name[0] not in '"[' else dumps(name)


def quoted(text: str) -> str:
    """A string in quotes, escaped only if it would not read back as it is."""
    plain = f'"{text}"'
    return plain if re.fullmatch(_STRING, plain) and _unquoted(plain) == text else dumps(text)


def read_tools(text: str) -> list[Definition]:
    try:
        return _Reader(text).tools()
    except RecursionError:
        raise ValueError("the declarations nest too deeply") from None


def _unquoted(text: str) -> Any:
    try:
        return loads(text)
    except ValueError:
        return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    def tools(self) -> list[Definition]:
        tools: list[Definition] = []
        defined: Json = {}
        while not self._take(r"\s*\Z"):
            description = "\n".join(line or "" for line in self._comments()) or None
            if found := self._take(r"\s*interface (\S+) "):
                defined[found[1]] = _described(self._type(), description)
                continue
            found = self._expect(r"\s*type ([^\n]+?) = \((_: )?")
            schema = self._type() if found[2] else None
            self._expect(r"(?:\s*\) => any;)?")
            if schema == {"type": "string"}:
                body = declared(found[1], description, None)["function"]
                tools.append({"type": "custom", "custom": body})
            else:
                schema = {**schema, "$defs": defined} if schema and defined else schema
                tools.append(declared(found[1], description, schema))
            defined = {}
        return tools

    def _type(self) -> Json:
        """A union on one line, or Harmony's, whose variants have a line each."""
        if not (first := self._take(r"(?: ?\n)( *) \| ")):
            return self._line()
        variants = []
        is_array = False
        while True:
            variant = self._line()
            if remark := self._take(r" // ([^\n]*)"):
                # Whatever follows the last variant on its line ends up in its comment.
                ending = re.search(
                    r"(\[\])(?: \| null)?,(?: // default: .*)?$|\) => any;$", remark[1]
                )
                is_array = bool(ending and ending[1])
                note = remark[1][: ending.start()] if ending else remark[1]
                description, _, default = (" " + note).partition(" default: ")
                variant = _defaulted(_described(variant, description[1:]), default)
            variants.append(variant)
            if not self._take(rf"\n{first[1]} \| "):
                break
        # A member's own union starts right after its colon. One after a space is an array's.
        if not is_array and first[0][0] == " " and "items" in variants[-1]:
            variants[-1], is_array = variants[-1]["items"], True
        return {"type": "array", "items": {"oneOf": variants}} if is_array else {"oneOf": variants}

    def _line(self) -> Json:
        branches: list[Json] = []
        while not branches or self._take(r" \| "):
            branches.append(self._primary())
            while self._take(r"\[\]"):  # Harmony writes no parentheses around a union of items.
                branches = [{"type": "array", "items": _union(branches)}]
        return _union(branches)

    def _primary(self) -> Json:
        comments = self._comments()
        found = self._expect(rf"\s*(?:(\{{)|(Array<)|({_LITERAL})|(\w+))")
        node: Json
        if found[1]:
            node = self._members()
        elif found[2]:
            notes = self._comments()
            items = _annotated(self._type(), notes)
            self._expect(r"\s*>")
            node = {"type": "array", "items": items} if items else {"type": "array"}
        elif found[3]:
            node = {"enum": [_unquoted(found[3])]}
        elif found[4] in _TYPES:
            node = {"type": found[4]}
        else:
            node = {} if found[4] == "any" else {"$ref": "#/$defs/" + found[4]}
        return _described(node, "\n".join(line or "" for line in comments))

    def _members(self) -> Json:
        properties: Json = {}
        required = []
        node: Json = {"type": "object", "properties": properties}
        while not self._take(r"\s*\}"):
            comments = self._comments()
            found = self._expect(_MEMBER)
            if found[1] == "[k: string]":
                is_closed = self._take(r" never\b")
                node["additionalProperties"] = not is_closed and (self._type() or True)
                continue
            name = _unquoted(found[1]) if found[1][0] == '"' else found[1]
            member = _annotated(self._type(), comments)
            ending = self._expect(r"(?:\s*,(?: // default: ([^\n]*))?)?")
            properties[name] = _defaulted(member, ending[1])
            if not found[2]:
                required.append(name)
        return {**node, "required": required} if required else node

    def _comments(self) -> list[str | None]:
        """The lines of a comment. A bare `//`, which ends a title, is None."""
        if not (found := self._take(_COMMENTS)):
            return []
        lines = [line.lstrip(" ") for line in found[1][:-1].split("\n")]
        return [None if line == "//" else line[2:].removeprefix(" ") for line in lines]

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := re.compile(pattern).match(self._text, self._at):
            self._at = found.end()
        return found

    def _expect(self, pattern: str) -> re.Match[str]:
        if found := self._take(pattern):
            return found
        raise ValueError(f"unexpected {self._text[self._at : self._at + 40]!r} in a declaration")


def _union(branches: list[Json]) -> Json:
    if all(branch.keys() == {"enum"} for branch in branches):
        choices = [choice for branch in branches for choice in branch["enum"]]
        is_text = all(isinstance(choice, str) for choice in choices)
        return {"type": "string", "enum": choices} if is_text else {"enum": choices}
    if len(branches) == 1:
        return branches[0]
    if all(branch.keys() == {"type"} for branch in branches):
        return {"type": list(dict.fromkeys(branch["type"] for branch in branches))}
    if branches[-1] == {"type": "null"} and "type" in (rest := _union(branches[:-1])):
        return {**rest, "nullable": True}
    return {"anyOf": branches}


def _annotated(node: Json, comments: list[str | None]) -> Json:
    """`node` with what the comment above it says: title, description, examples, limits, default."""
    node = dict(node)
    if None in comments:
        end = comments.index(None)
        node["title"], comments = "\n".join(map(str, comments[:end])), comments[end + 1 :]
    lines = [line or "" for line in comments]
    if lines and lines[-1].startswith("default: " if "oneOf" in node else "Default: "):
        written = lines[-1][len("default: ") :]
        if "oneOf" in node or dumps(_unquoted(written)) == written:
            node = _defaulted(node, lines.pop()[len("default: ") :])
    if lines and (limits := re.fullmatch(rf"((?:{_LIMIT}(?:, |$))+)(?:pattern: (.*))?", lines[-1])):
        lines.pop()
        node |= {k: _unquoted(v) for k, v in re.findall(r"(\w+): ([^,]+)", limits[1])}
        node |= {"pattern": limits[2]} if limits[2] else {}
    start = len(lines)
    while start and re.fullmatch(r'- ".*"', lines[start - 1]):
        start -= 1
    if 0 < start < len(lines) and lines[start - 1] == "Examples:":
        node["examples"] = [_unquoted(line[2:]) for line in lines[start:]]
        del lines[start - 1 :]
    return _described(node, "\n".join(lines))


def _described(node: Json, description: str | None) -> Json:
    return {**node, "description": description} if description else node


def _defaulted(node: Json, written: str | None) -> Json:
    if not written:
        return node
    # Harmony writes the default of an enum without quotes.
    return {**node, "default": written if written in node.get("enum", ()) else _unquoted(written)}
