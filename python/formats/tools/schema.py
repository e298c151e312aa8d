"""Reads a tool's parameters, however they were written, as standard JSON Schema."""

from collections.abc import Callable, Iterator
from typing import Any

from formats.conversation import Tool
from formats.errors import ToolError
from formats.tools.limits import MAX_SCHEMA_DEPTH, MAX_SCHEMA_NODES
from formats.tools.type_names import read_type
from formats.tools.values import JSON_TYPES, Path, is_deeper, show, show_path

Json = dict[str, Any]
Node = Json | bool

# The keywords that hold one subschema, a list of them, or a map of them.
HOLDS_ONE = frozenset(
    ("items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else")
) | {"additionalProperties", "unevaluatedProperties", "propertyNames"}
HOLDS_LIST = frozenset(("allOf", "anyOf", "oneOf", "prefixItems"))
HOLDS_MAP = frozenset(
    ("properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions")
)
UNIONS = ("anyOf", "oneOf")
# The keywords whose subschemas apply to the very value that their holder applies to.
IN_PLACE = frozenset(
    ("$ref", "allOf", *UNIONS, "not", "if", "then", "else", "dependentSchemas", "dependencies")
)

_COMMONEST = frozenset(("type", "description", "title"))


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


_EXPECTED: dict[str, tuple[str, Callable[[Any], bool]]] = {
    keyword: (expected, test)
    for keywords, expected, test in (
        ("description title format pattern", "a string", lambda v: isinstance(v, str)),
        ("$ref $id $anchor $schema $comment", "a string", lambda v: isinstance(v, str)),
        ("minimum maximum", "a number", lambda v: type(v) in (int, float)),
        # Draft 4 writes these two as flags beside `minimum` and `maximum`.
        ("exclusiveMinimum exclusiveMaximum", "a number", lambda v: isinstance(v, int | float)),
        ("multipleOf", "a number above 0", lambda v: type(v) in (int, float) and v > 0),
        (
            "minLength maxLength minItems maxItems minProperties maxProperties "
            "minContains maxContains",
            "a count",
            lambda v: type(v) in (int, float) and v >= 0 and v % 1 == 0,
        ),
        ("uniqueItems deprecated readOnly writeOnly", "a boolean", lambda v: type(v) is bool),
        ("enum", "a list", lambda v: isinstance(v, list) and not is_deeper(v, MAX_SCHEMA_DEPTH)),
        ("const", "a shallower value", lambda v: not is_deeper(v, MAX_SCHEMA_DEPTH)),
        ("required", "a list of names", _is_names),
        (
            "dependentRequired",
            "lists of names",
            lambda v: isinstance(v, dict) and all(map(_is_names, v.values())),
        ),
        (" ".join(HOLDS_LIST), "a list of schemas", lambda v: isinstance(v, list) and bool(v)),
        (
            " ".join(HOLDS_MAP),
            "an object",
            lambda v: isinstance(v, dict) and all(isinstance(name, str) for name in v),
        ),
        ("$dynamicRef $recursiveRef", "a plain $ref in its place", lambda v: False),
    )
    for keyword in keywords.split()
}


class Schema:
    """A tool's parameters. What cannot be read is left out of `root` and listed in `faults`.

    `targets` gives what each `$ref` points to. One that leads outside the schema, or round in a
    circle without passing into a property or item, is a fault and admits anything.
    """

    def __init__(self, tool: Tool) -> None:
        self.name = tool.name
        self.faults: list[str] = []
        self.patterns: list[str] = []
        self.targets: dict[str, Node] = {}
        self._refs: list[str] = []
        self._anchors: Json = {}
        self._nodes: dict[int, Json] = {}
        self._heights: dict[str, int] = {}
        self.root = self._read_object(_as_object_schema(tool), (), 0)
        if "object" not in type_list(self.root.get("type", "object")):
            self._fault(("type",), '"object", since arguments are one', self.root.pop("type"))
        for ref in self._refs:  # The list grows when a target has yet to be read.
            if ref not in self.targets:
                self.targets[ref] = self._resolve(ref)
        for ref in self.targets:
            self._measure_ref(ref, 0)

    def applied(self, node: Json, keyword: str) -> list[Json]:
        """The subschemas under one keyword of `node`, or the target of its `$ref`."""
        if keyword == "$ref":
            target = self.targets[node[keyword]]
            return [target] if isinstance(target, dict) else []
        return subschemas(node, keyword)

    def _read(self, node: Any, path: Path, depth: int) -> Node:
        if isinstance(node, dict):
            return self._read_object(node, path, depth + 1)
        if isinstance(node, bool):
            return node
        if isinstance(node, str) and (schema := read_type(node)):
            return self._read(schema, path, depth)
        self._fault(path, "a schema", node)
        return {}

    def _read_object(self, written: Json, path: Path, depth: int) -> Json:
        if depth > MAX_SCHEMA_DEPTH:
            raise too_large(self.name, f"nests more than {MAX_SCHEMA_DEPTH} deep")
        if len(self._nodes) > MAX_SCHEMA_NODES:
            raise too_large(self.name, f"has more than {MAX_SCHEMA_NODES:,} subschemas")
        node: Json = {}
        self._nodes[id(node)] = node
        for keyword, value in self._with_json_type(written, path).items():
            if keyword in _COMMONEST and type(value) is str:
                node[keyword] = value
                continue
            expected = _EXPECTED.get(keyword)
            if value is None and keyword != "const" and (expected or keyword in HOLDS_ONE):
                continue  # Serialisers write null for a keyword that is not set.
            if expected and not expected[1](value):
                if keyword != "required" or not isinstance(value, bool):
                    self._fault((*path, keyword), expected[0], value)
            elif keyword in HOLDS_MAP:
                node[keyword] = {
                    name: item
                    if keyword == "dependencies" and _is_names(item)
                    else self._read(item, (*path, keyword, name), depth)
                    for name, item in value.items()
                }
            elif keyword in HOLDS_LIST or (keyword == "items" and isinstance(value, list)):
                node[keyword] = [
                    self._read(item, (*path, keyword, index), depth)
                    for index, item in enumerate(value)
                ]
            elif keyword in HOLDS_ONE:
                node[keyword] = self._read(value, (*path, keyword), depth)
            else:
                node[keyword] = value
                self._note(node, keyword)
        self.patterns += node.get("patternProperties", ())
        if "properties" in node:
            _gather_required(node, written["properties"])
        return node

    def _with_json_type(self, node: Json, path: Path) -> Json:
        written = node.get("type", "object")
        if isinstance(written, str) and written in JSON_TYPES:
            return node
        meant = read_type(written)
        if meant is None and written is not None:
            self._fault((*path, "type"), "a type such as string, integer or object", written)
        mended = {**node, **(meant or {})} | {k: v for k, v in node.items() if k != "type"}
        if "type" not in (meant or ()):
            del mended["type"]
        return mended

    def _note(self, node: Json, keyword: str) -> None:
        if keyword == "$ref":
            self._refs.append(node[keyword])
        elif keyword == "pattern":
            self.patterns.append(node[keyword])
        elif keyword == "$id":
            self._anchors[node[keyword].removesuffix("#")] = node
        elif keyword == "$anchor":
            self._anchors["#" + node[keyword]] = node

    def _resolve(self, ref: str) -> Node:
        base, _, fragment = ref.partition("#")
        target: Any = self._anchors.get(base) if base else self.root
        if "%" in fragment:
            from urllib.parse import unquote

            fragment = unquote(fragment)
        anchor, *steps = fragment.split("/")
        if anchor and target is not None:
            target = self._anchors.get("#" + anchor)
        for step in steps:
            key = step.replace("~1", "/").replace("~0", "~")
            try:
                target = target[int(key) if isinstance(target, list) else key]
            except (LookupError, TypeError, ValueError):
                target = None
        if not isinstance(target, dict | bool):
            self.faults.append(
                f"$ref {show(ref)} points to nothing in this schema, and is never fetched; "
                "put its target under $defs"
            )
            return True
        return target if id(target) in self._nodes else self._read(target, tuple(steps), 0)

    def _measure_ref(self, ref: str, depth: int) -> int:
        """How far `ref` leads on one value. Cuts circles and long chains, so that all walks end."""
        if ref not in self._heights and depth <= MAX_SCHEMA_DEPTH:
            self._heights[ref] = MAX_SCHEMA_DEPTH + 1  # What a circle back to here will find.
            self._heights[ref] = self._measure(self.targets[ref], depth)
        if depth + self._heights.get(ref, 0) > MAX_SCHEMA_DEPTH:
            self.faults.append(
                f"$ref {show(ref)} leads back to itself, or through more than {MAX_SCHEMA_DEPTH} "
                "others, without passing into a property or an item"
            )
            self.targets[ref], self._heights[ref] = True, 0
        return self._heights[ref]

    def _measure(self, node: Node, depth: int) -> int:
        if isinstance(node, bool):
            return 0
        heights = [self._measure_ref(node["$ref"], depth + 1)] if "$ref" in node else []
        for keyword in IN_PLACE.intersection(node):
            heights += [self._measure(child, depth + 1) for child in subschemas(node, keyword)]
        return 1 + max(heights, default=0)

    def _fault(self, path: Path, expected: str, value: Any) -> None:
        self.faults.append(f"{show_path(path)}: expected {expected}, got {show(value)}")


def subschemas(node: Json, keyword: str) -> list[Json]:
    """The subschemas that `node` holds under `keyword`, but for `true` and `false`."""
    held = node.get(keyword)
    if keyword in HOLDS_MAP and held:
        held = list(held.values())
    elif keyword not in HOLDS_ONE and keyword not in HOLDS_LIST:
        return []
    return [item for item in (held if isinstance(held, list) else [held]) if isinstance(item, dict)]


def walk(node: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Every subschema with its path, `node` first. A `$ref` is not followed."""
    yield path, node
    for keyword, held in node.items():
        children: list[tuple[Path, Any]] = []
        if keyword in HOLDS_MAP:
            children = [((keyword, name), child) for name, child in held.items()]
        elif keyword in HOLDS_ONE and not isinstance(held, list):
            children = [((keyword,), held)]
        elif keyword in HOLDS_ONE or keyword in HOLDS_LIST:
            children = [((keyword, index), child) for index, child in enumerate(held)]
        for steps, child in children:
            if isinstance(child, dict):
                yield from walk(child, path + steps)


def type_list(written: str | list[str]) -> list[str]:
    return [written] if isinstance(written, str) else written


def too_large(name: str, cause: str) -> ToolError:
    return ToolError(f"tool {show(name)}: its schema {cause}; simplify it")


def _as_object_schema(tool: Tool) -> Json:
    if tool.freeform:
        text = {"input": {"type": "string"}}
        return {"type": "object", "properties": text, "required": ["input"]}
    schema = tool.parameters or {"type": "object", "properties": {}}
    if _is_bare_map(schema):
        names = {"required": schema["required"]} if _is_names(schema.get("required")) else {}
        properties = {name: item for name, item in schema.items() if name not in names}
        schema = {"type": "object", "properties": properties, **names}
    function = (tool.definition or {}).get("function")
    beside = function.get("required") if isinstance(function, dict) else None
    if beside and _is_names(beside) and _is_names(inside := schema.get("required") or []):
        schema = {**schema, "required": [*inside, *beside]}
    return schema


def _is_bare_map(parameters: Json) -> bool:
    """Whether `parameters` maps names to schemas, with no object schema around them."""
    has_parameter = False
    for key, value in parameters.items():
        if key == "properties":
            # As a parameter, it has a type or a description of its own.
            own = value.get("type", value.get("description")) if isinstance(value, dict) else None
            if not isinstance(own, str):
                return False
        elif key == "type":
            if not isinstance(value, dict):
                return False
        elif key in HOLDS_MAP or key in IN_PLACE or str(key).endswith("Properties"):
            return False
        is_schema = isinstance(value, dict) or (key not in _EXPECTED and bool(read_type(value)))
        has_parameter |= is_schema and not str(key).startswith(("x-", "$"))
    return has_parameter


def _gather_required(node: Json, written: Json) -> None:
    """Adds the properties that say `"required": true` themselves, and drops repeats."""
    names = [n for n, p in written.items() if isinstance(p, dict) and p.get("required") is True]
    if names or "required" in node:
        node["required"] = list(dict.fromkeys([*node.get("required", ()), *names]))
