"""Mends arguments where their schema leaves one way to do it, and refuses the rest.

A value is changed only where it is invalid as it stands, or is `250.0` for an integer.
"""

import json
import re
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NoReturn

from formats.conversation import Tool
from formats.errors import RepairError
from formats.tools.checking import TOO_DEEP, TOO_SLOW, Checker
from formats.tools.limits import MAX_ALTERNATIVES, MAX_ARGUMENT_DEPTH
from formats.tools.names import fold, nearest
from formats.tools.outcomes import Fix, FixKind, Repaired, unknown_key
from formats.tools.places import Place, Places
from formats.tools.reading import read
from formats.tools.schema import Json
from formats.tools.values import TYPE_NAMES, Path, fingerprint, is_deeper, show, show_path

_EMPTY: tuple[Any, ...] = (None, "", [], {})
_STAND_INS = ("", "null", "None", "undefined", "{}", "[]")
_DECIMAL = re.compile(r"(?<![\w.])-?\d+(?:\.\d+(?:[eE][+-]?\d+)?|[eE][+-]?\d+)")
_EXACT_FLOATS = 2**53
_MISSPELLING = 0.8


class _PastLimit(Exception):
    """Unlike a refusal, this is not a reason to try another branch."""


class Repairer:
    """Repairs calls to one tool."""

    def __init__(self, tool: Tool, checker: Checker, aliases: Mapping[str, str]) -> None:
        self.tool, self.places, self.aliases = tool, Places(checker), aliases

    def __call__(self, arguments: Any, drop_unknown: bool) -> Repaired:
        if self.tool.freeform and isinstance(arguments, str):
            return Repaired({"input": arguments}, [])
        try:
            try:
                return _Repair(self, drop_unknown).run(arguments)
            except (RepairError, _PastLimit) as error:
                cause = str(error)  # Wording a refusal runs the validator, which has limits too.
        except TimeoutError:
            cause = str(TOO_SLOW)
        except RecursionError:
            cause = str(TOO_DEEP)
        raise RepairError(f"the arguments of {show(self.tool.name)} cannot be repaired: {cause}")


class _Repair:
    def __init__(self, repairer: Repairer, drop_unknown: bool) -> None:
        self._places, self._name = repairer.places, repairer.tool.name
        self._aliases, self._drop_unknown = repairer.aliases, drop_unknown
        self._fixes: list[Fix] = []
        self._text = ""
        self._spellings: dict[float, str | None] | None = None
        self._chosen: dict[tuple[Place, Path, int], tuple[Any, Any, list[Fix] | None]] = {}
        self._tries: Counter[Path] | None = None

    def run(self, arguments: Any) -> Repaired:
        if isinstance(arguments, str):
            self._text = arguments
            value = read(arguments, (), self._fixes) if arguments.strip() else None
        else:
            value = read(_as_text(arguments), (), self._fixes)
        if value is None:
            value = {}
            self._fix("placeholder", (), "read no arguments as an empty object")
        elif isinstance(value, list) and len(value) == 1:
            value = value[0]
            self._fix("unwrapped", (), "removed a list around the arguments")
        value = self._mend(value, self._places.root, ())
        if not isinstance(value, dict):
            raise RepairError(f"expected an object, got {show(value)}")
        if is_deeper(value, MAX_ARGUMENT_DEPTH):
            raise _PastLimit(TOO_DEEP)
        return Repaired(value, self._fixes)

    def _mend(self, value: Any, place: Place, path: Path) -> Any:
        if type(value) in place.scalars:
            return value
        if place.unions:
            return self._choose(value, place, path)
        if not place.parts:
            return value
        if TYPE_NAMES[type(value)] not in place.admitted.whole:
            value = self._convert(value, place, path)
        if type(value) is dict:
            value = self._mend_object(value, place, path)
        elif type(value) is list:
            items, last = place.items, len(place.items) - 1
            value = [self._mend(v, items[min(i, last)], (*path, i)) for i, v in enumerate(value)]
        for part in place.tested:
            for violation in self._places.checker.violations(part, value):
                raise RepairError(violation.under(path))
        return value

    def _choose(self, value: Any, place: Place, path: Path) -> Any:
        """The branch that takes the fewest fixes wins. A tie between two results is refused."""
        key = place, path, id(value)
        if key not in self._chosen:
            # The value is kept with the outcome, so that its id is not used again.
            self._chosen[key] = value, *self._try_branches(value, place, path)
        _, mended, fixes = self._chosen[key]
        if fixes is None:
            raise RepairError(mended)
        self._fixes += fixes
        return mended

    def _try_branches(self, value: Any, place: Place, path: Path) -> tuple[Any, list[Fix] | None]:
        """The mended value and its fixes, or the cause of a refusal and None."""
        self._tries = tries = self._tries or Counter()
        tries[path] += 1
        if tries[path] > MAX_ALTERNATIVES:
            raise _PastLimit(f"{show_path(path)}: more than {MAX_ALTERNATIVES:,} unions apply")
        outer, results = self._fixes, []
        for branch in place.branches:
            self._fixes = []
            try:
                results.append((self._mend(value, branch, path), self._fixes))
            except RepairError:
                continue
            if not self._fixes:
                break
        self._fixes = outer
        if not results:
            return _Misfit(self._places, place, value, path), None
        least = min(_cost(fixes) for _, fixes in results)
        best = [result for result in results if _cost(result[1]) == least]
        for other, _ in best[1:]:
            if fingerprint(other) != fingerprint(best[0][0]):
                return f"{show_path(path)}: could be {show(best[0][0])} or {show(other)}", None
        return best[0]

    def _convert(self, value: Any, place: Place, path: Path) -> Any:
        """`value` as a type or constant that `place` admits. Its members are mended after."""
        if type(value) is float and value.is_integer() and place.wants_integer:
            if abs(value) >= _EXACT_FLOATS or not _fits(value, place):
                self._refuse(value, place, path)
            self._fix("integer", path, f"wrote {value} as an integer")
            return int(value)
        if _fits(value, place):
            return value
        if type(value) is str:
            if (decoded := self._decode(value, place, path)) is not value:
                return decoded
        elif type(value) is dict:
            if len(value) == 1 and path and path[-1] in value:
                self._fix("unwrapped", path, "removed an object that repeated the key")
                return self._convert(value[path[-1]], place, path)
        elif (text := self._spelling(value)) and _fits(text, place):
            self._fix("scalar", path, f"wrote {text} as a string")
            return text
        # In a list of lists, [1, 2] could be one row or two.
        is_item = path and isinstance(path[-1], int)
        if "array" not in place.admitted.whole or is_item or _is_stand_in(value):
            self._refuse(value, place, path)
        self._fix("listed", path, "put one item in a list")
        return [value]

    def _decode(self, text: str, place: Place, path: Path) -> Any:
        """The admitted value that `text` spells, under any number of quotes; or else `text`."""
        fixes: list[Fix] = []
        value: Any = text
        while isinstance(value, str) and (value is text or not _fits(value, place)):
            spelled = value.strip()
            try:
                value = read(
                    spelled.lower() if spelled.isupper() and spelled.isalpha() else spelled,
                    path,
                    fixes,
                )
            except RepairError as error:
                if {"[": "array", "{": "object"}.get(spelled[:1]) in place.types:
                    raise RepairError(f"{show_path(path)}: in this string, {error}") from None
                return text
        if not _fits(value, place) or (
            type(value) is float and Decimal(spelled) != Decimal(repr(value))
        ):
            return text
        self._fixes += fixes
        if isinstance(value, dict | list):
            self._fix("decoded", path, "decoded JSON that was written as a string")
        else:
            self._fix("scalar", path, f"read the string {show(text)} as {show(value)}")
        return self._convert(value, place, path)

    def _spelling(self, value: Any) -> str | None:
        """How a scalar was written. Only the text knows whether 3.1 was 3.10."""
        if type(value) is not float:
            return json.dumps(value) if isinstance(value, int) else None
        if self._spellings is None:
            self._spellings = {}
            for text in set(_DECIMAL.findall(self._text)):
                self._spellings[float(text)] = None if float(text) in self._spellings else text
        return self._spellings.get(value)

    def _mend_object(self, value: Json, place: Place, path: Path) -> Json:
        declared = place.declared
        if not value.keys() <= declared.keys():
            if (inner := self._unwrap(value, place, path)) is not None:
                mended: Json = self._mend(inner, place, path)
                return mended
            value = self._rename(value, place, path)
        mended = {}
        for key, item in value.items():
            if (member := declared.get(key) or place.member(key)) is None:
                self._drop(key, value, place, path)
                continue
            fix_count = len(self._fixes)
            try:
                mended[key] = self._mend(item, member, (*path, key))
            except RepairError:
                if key in place.required or not _is_stand_in(item):
                    raise
                del self._fixes[fix_count:]
                self._fix(
                    "placeholder", (*path, key), f"removed {show(item)}, as the key is optional"
                )
        if not place.required.keys() <= mended.keys():
            self._refuse(mended, place, path)
        return mended

    def _unwrap(self, value: Json, place: Place, path: Path) -> Any:
        """What one unknown key holds, alone or beside the tool's name, if it is an object."""
        keys = [
            key
            for key, item in value.items()
            if path or key != "name" or item != self._name or key in place.declared
        ]
        if len(keys) != 1 or self._meant(keys[0], place):
            return None
        inner = value[keys[0]]
        is_object = isinstance(inner, dict) or (isinstance(inner, str) and inner.startswith("{"))
        is_valid_here = place.member(keys[0]) and place.required.keys() <= value.keys()
        if not is_object or is_valid_here:
            return None
        self._fix("unwrapped", path, f"removed the wrapper {show(keys[0])}")
        return inner

    def _meant(self, key: str, place: Place) -> str | None:
        if key in place.declared:
            return key
        if (name := self._aliases.get(key)) in place.declared:
            return name
        return place.folded.get(fold(key))

    def _rename(self, value: Json, place: Place, path: Path) -> Json:
        renamed: Json = {}
        for key, item in value.items():
            name = self._meant(key, place) or key
            # Where any key is admitted, one is a slip only if a required one is missing.
            if name == key or (place.member(key) and (name in value or name not in place.required)):
                renamed[key] = item
                continue
            rival = value.get(name, renamed.get(name, item))
            if fingerprint(rival) == fingerprint(item):
                renamed.setdefault(name, item)
                self._fix("renamed", (*path, key), f"read the key as {show(name)}")
            elif name in value and item in _EMPTY:
                renamed[key] = item  # To be dropped, as any empty invented key is.
            else:
                raise RepairError(
                    f"{show_path((*path, key))}: means {show(name)}, which is also given as "
                    f"{show(rival)}; give one value"
                )
        return renamed

    def _drop(self, key: str, holder: Json, place: Place, path: Path) -> None:
        item = holder[key]
        if item not in _EMPTY and (not self._drop_unknown or self._is_payload(key, item)):
            violation = unknown_key(key, item, list(place.declared)).under(path)
            why = "It looks like more of the payload" if self._drop_unknown else "It holds a value"
            raise RepairError(f"{violation}. {why}, so it is not dropped")
        self._fix("dropped", (*path, key), f"removed an unknown key that held {show(item)}")

    def _is_payload(self, key: str, item: Any) -> bool:
        """Whether `key`, or one inside, is like a declared key that `item` could be meant for."""
        if item in _EMPTY:
            return False
        words = _words(key)
        names = [n for n, p in self._places.keys if _could_be(item, p) or fold(n) == fold(key)]
        if nearest(key, names, _MISSPELLING) or any(_words(name) in words for name in names):
            return True
        if isinstance(item, str):
            return any(f'"{name}":' in item for name in names)
        if isinstance(item, dict):
            return any(self._is_payload(*member) for member in item.items())
        return isinstance(item, list) and any(self._is_payload(key, each) for each in item)

    def _fix(self, kind: FixKind, path: Path, change: str) -> None:
        self._fixes.append(Fix(kind, path, change))

    def _refuse(self, value: Any, place: Place, path: Path) -> NoReturn:
        raise RepairError(_Misfit(self._places, place, value, path))


class _Misfit:
    """Why a value does not fit its place. Most are never shown, so the words wait until then."""

    def __init__(self, places: Places, place: Place, value: Any, path: Path) -> None:
        self._checker, self._place, self._value, self._path = places.checker, place, value, path

    def __str__(self) -> str:
        for node in (*self._place.parts, *self._place.unions):
            for violation in self._checker.violations(node, self._value):
                return str(violation.under(self._path))
        return f"{show_path(self._path)}: {show(self._value)} cannot be converted without loss"


def _as_text(arguments: Any) -> str:
    """An object is read as its text is, which also copies it and joins surrogate pairs."""
    if is_deeper(arguments, MAX_ARGUMENT_DEPTH):
        raise _PastLimit(TOO_DEEP)
    try:
        return json.dumps(arguments, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise RepairError(f"they are not JSON: {error}") from None


def _fits(value: Any, place: Place) -> bool:
    admitted = place.admitted
    if TYPE_NAMES[type(value)] in admitted.whole:
        return True
    return bool(admitted.constants or type(value) is float) and admitted.admits(fingerprint(value))


def _could_be(value: Any, place: Place) -> bool:
    """Whether `value` has the type of `place`, or is text that might be mended into it."""
    return isinstance(value, str) or place.could_hold(TYPE_NAMES[type(value)])


def _is_stand_in(value: Any) -> bool:
    return value.strip() in _STAND_INS if isinstance(value, str) else value in _EMPTY


def _cost(fixes: list[Fix]) -> tuple[int, int]:
    """Writing 250.0 as 250 leaves a valid value the same, so it is cheaper than any other fix."""
    return sum(fix.kind != "integer" for fix in fixes), len(fixes)


def _words(name: str) -> str:
    """`oldText2` as ` old text `, so that one name can be sought in another."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name)
    return f" {' '.join(word.lower().removesuffix('s') for word in words)} "
