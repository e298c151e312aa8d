"""Writes text by walking a grammar, and damages it.

The grammar gives the structure. The free parts are filled with whatever might be mistaken for it,
so that not every text that is written is one that the grammar accepts.
"""

import json
import re
from collections import defaultdict

from tests.reference.tools import PARAMETERS

# Written nowhere else, so that it can be looked for in what the parser gives.
TRACER = "§"

NAMES = ["save"] * 9 + ["f", "mcp__sea-charts.v2__get", "größe", "name", "functions", "_", "2fa"]
PLAIN_KEYS = [*PARAMETERS, "name", "arguments", "grid-ref", "a.b", "ключ"]
KEYS = [*PLAIN_KEYS, "two words", "$x", "a&amp;b"]
NUMBERS = [
    *("0", "-0", "7", "-12", "1.0", "-0.0", "1.10", "0.1", "1e3", "1E+2", "2.5e-7", "5e-324"),
    *("9007199254740993", "-9223372036854775809", "1" + "0" * 40, "1.7976931348623157e308"),
]
NEAR_JSON = [
    *("00420", "1_000", "+1", ".5", "1.", "1e", "1e999", "-", "NaN", "Infinity", "0x1f"),
    *("true", "false", "null", "True", "False", "None", "nul", '"quoted"', '""', "[1,]", "{", "[]"),
]
BLANKS = ["\n", "\n", "\n", " ", " ", "\n\n", "\t", "\r\n", "  \n "]
WORDS = ["a", "Sure.", "x = 1", "é", "格", "🌊", "\u00a0", "\u2028", "\ufeff", "\0", "\x1b", "&lt;"]
PUNCTUATION = [
    *"<>/[]{}()|\"'\\,:=`~-",
    "``",
    "```",
    "\n```\n",
    "~~~",
    "<b>",
    "</b>",
    "\\n",
    "\\u00",
]


class Writer:
    def __init__(self, grammar, random):
        self.random = random
        lark = grammar.parser("completion")
        self.expansions = defaultdict(list)
        for rule in lark.rules:
            self.expansions[rule.origin.name].append([symbol.name for symbol in rule.expansion])
        self.literals = {t.name: t.pattern.value for t in lark.terminals if t.pattern.type == "str"}
        self.markers = sorted(text for text in self.literals.values() if len(text) > 3)

    def pieces(self, symbol="completion", depth=0):
        """A text of the rule `symbol`, as a list of its terminals."""
        if symbol in self.literals:
            return [self.literals[symbol]]
        if symbol not in self.expansions:
            return [self._terminal(symbol.rpartition("__")[2].strip("_"))]
        options = [each for each in self.expansions[symbol] if not _is_rejected(each)]
        first, second = self.random.choice(options), self.random.choice(options)
        # Long near the root, so that most texts hold calls, and short far from it, so that all end.
        chosen = max(first, second, key=len) if depth < 2 or "call" in symbol else first
        if depth > 14:
            chosen = min(first, second, key=len)
        return [piece for name in chosen for piece in self.pieces(name, depth + 1)]

    def damaged(self, pieces):
        """The text with one slip in it."""
        choice = self.random.choice
        at = choice(range(len(pieces) + 1))
        before, piece, after = "".join(pieces[:at]), "".join(pieces[at : at + 1]), pieces[at + 1 :]
        cut = choice(range(len(piece) + 1))
        slips = [
            lambda: "",
            lambda: piece * 2,
            lambda: choice(self.markers),
            lambda: piece[:cut] + piece[cut + 1 :],
            lambda: piece[:cut] + TRACER + piece[cut:],
            lambda: piece[:cut] + self.fragment() + piece[cut:],
            lambda: self.fragment() + piece,
            lambda: TRACER + piece,
        ]
        return before + choice(slips)() + "".join(after)

    def fragment(self):
        choice = self.random.choice
        pool = choice([WORDS, WORDS, BLANKS, PUNCTUATION, PUNCTUATION, self.markers, None])
        if pool:
            return choice(pool)
        marker = choice(self.markers)
        return marker[: choice(range(1, len(marker)))]

    def noise(self):
        return "".join(self.fragment() for _ in range(self.random.choice([1, 1, 2, 3, 5])))

    def value(self, depth=0):
        """A JSON value."""
        choice = self.random.choice
        sizes = range(choice([0, 1, 1, 2]) if depth < 3 else 0)
        return choice(
            [
                self.noise,
                self.noise,
                lambda: choice(NUMBERS + NEAR_JSON),
                lambda: json.loads(choice(NUMBERS)),
                lambda: choice([True, False, None]),
                lambda: [self.value(depth + 1) for _ in sizes],
                lambda: {
                    choice([choice(KEYS), self.noise()]): self.value(depth + 1) for _ in sizes
                },
            ]
        )()

    def _quoted(self):
        return self.random.choice([self.noise, self._call])()

    def _call(self):
        return "".join(self.pieces("call", depth=8))

    def _terminal(self, name):
        choice = self.random.choice
        match name:
            case "WS" | "BLANK":
                return choice(BLANKS)
            case "NAME" | "QUOTED_NAME":
                return choice(NAMES)
            case "KEY":
                return choice(PLAIN_KEYS * 8 + KEYS)
            case "ID" | "INDEX":
                return choice(["0", "1", "123456789"])
            case "NUMBER":
                return choice(NUMBERS)
            case "STRING":
                text = choice([self.noise(), choice(NAMES + KEYS)])
                return json.dumps(text, ensure_ascii=choice([False, False, True]))
            case "PYTHON_STRING":
                text = choice([self.noise(), choice(KEYS)])
                return choice([repr, ascii, json.dumps])(text)
            case "INLINE" | "JSON_TEXT":
                value = self.value()
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                padding = choice(["", "", "\n", " "])
                return padding + text + padding
            case "PROSE" | "BODY":
                return choice([self.noise(), choice(WORDS)])
            case "THOUGHT":
                return self._quoted()
            case "FENCE":
                fence = choice(["```", "```", "````", "~~~"])
                return f"\n{fence}{choice(['', 'xml'])}\n{self._quoted()}\n{fence}\n"
            case "SPAN":
                ticks = choice(["`", "``"])
                return ticks + self._quoted().replace("\n", "") + ticks
            case "THINKING_LINE":
                return "\n" + next(
                    marker for marker in self.markers if re.match("<[^/]*think", marker)
                )
            case "STRAY":
                return choice(["`", "``", "~"])
        raise NotImplementedError(f"nothing writes the terminal {name}")


def _is_rejected(expansion):
    return any(name.endswith("REJECT") for name in expansion)
