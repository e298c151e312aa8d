"""The value that each literal of the reference grammars stands for."""

import ast
import json
import math
import re
import warnings

from lark import Token

from tests.reference.grammar import Rejected, kind


def value_of(node):
    if isinstance(node, Token):
        return _TOKENS.get(kind(node), str)(str(node))
    return _VALUES[kind(node)](*node.children)


def object_of(pairs):
    if len(dict(pairs)) < len(pairs):
        raise Rejected("a key is given twice")
    return dict(pairs)


def _members(*members):
    return object_of([tuple(map(value_of, member.children)) for member in members])


def _number(token):
    try:
        number = float(token) if re.search("[.eE]", token) else int(token)
    except ValueError as error:
        raise Rejected("an integer has too many digits") from error
    if number in (math.inf, -math.inf):
        raise Rejected("a decimal overflows")
    return number


def _unicode(text):
    """Joins each pair of surrogates."""
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError as error:
        raise Rejected("a surrogate lacks its pair") from error


def _json_string(token):
    return _unicode(json.loads(token))


def _escaped(token):
    try:
        return _json_string(f'"{value_of(token)}"')
    except ValueError:
        return value_of(token)


def _first_line(token):
    return token.partition("\n")[0]


def _escape(match):
    """Python's source cannot hold a line break or a NUL in a string. An escape stays as it is."""
    return match[0] if match[0].startswith("\\") else repr(match[0])[1:-1]


def _python_string(token):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _unicode(ast.literal_eval(re.sub(r"\\.|[\r\n\0]", _escape, token, flags=re.S)))
    except (SyntaxError, ValueError) as error:
        raise Rejected("Python cannot read a string") from error


CONSTANTS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}

_VALUES = {
    "document": value_of,
    "object": _members,
    "declaration": _members,
    "array": lambda *items: [value_of(item) for item in items],
    "number": _number,
    "constant": CONSTANTS.get,
    "string": _json_string,
    "name": _json_string,
    "python_string": _python_string,
    "verbatim": lambda text="": str(text),
    "attribute": lambda text: value_of(text).replace("&quot;", '"').replace("&amp;", "&"),
    "escaped": _escaped,
}

_TOKENS = {
    "NAME": lambda name: name.strip(" \t\r\n"),
    "QUOTED_NAME": _first_line,
    "KEY": _first_line,
}
