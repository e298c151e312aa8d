"""The JSON numbers within a schema's bounds, as a regular expression."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache

from msgspec import Struct

from formats.grammar.regexes import either

KEYWORDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf")

# With these limits no number overflows, and no model can write digits for ever.
MAX_DIGITS = 100
_EXPONENT = "[eE]([-+]?[0-9]{1,2}|-[0-9]{3})"
_POINT = r"\."
_MANTISSA = r"[1-9](\.[0-9]+)?"
_HUGE = _MANTISSA + r"[eE]\+?([12][0-9][0-9]|30[0-7])"
# Python writes an exponent outside 1e-4 to 1e16.
_TINY = _MANTISSA + "[eE]-(0?[5-9]|[1-9][0-9]|[12][0-9][0-9])"
_LARGE = either([_MANTISSA + r"[eE]\+?(1[6-9]|[2-9][0-9])", _HUGE])

# Bounds are rounded inward to this many decimal places.
_PLACES = 20
_UNIT = 10**_PLACES
_LIMIT = 10**MAX_DIGITS - 1


class Number(Struct, frozen=True):
    """`regex` knows only the bounds. With a step, `multiples` is the items of a whole schema."""

    regex: str
    multiples: tuple[tuple[str, str | float], ...] = ()
    kind: str = "number"


@lru_cache(maxsize=1024)
def number(is_integer: bool, keywords: tuple[tuple[str, float], ...]) -> Number | None:
    """The numbers that all of `keywords` admit. None if there are none."""
    low, high, step = Fraction(-_LIMIT), Fraction(_LIMIT), None
    for keyword, value in keywords:
        exact = Fraction(str(max(-_LIMIT, min(value, _LIMIT))))
        if keyword == "multipleOf":
            step = _common_multiple(exact, step or (Fraction(1) if is_integer else exact))
        elif keyword.endswith("inimum"):
            low = max(low, exact if keyword == "minimum" else _above(exact, is_integer))
        else:
            high = min(high, exact if keyword == "maximum" else -_above(-exact, is_integer))
    grain = step or Fraction(1, 1 if is_integer else _UNIT)
    first, last = math.ceil(low / grain) * grain, math.floor(high / grain) * grain
    if first > last:
        return None
    if is_integer or step == 1:
        regex = _signed(low, high, _whole)
    elif low == -_LIMIT and high == _LIMIT:
        regex = "-?" + either([_integers(0, _LIMIT) + rf"(\.[0-9]+)?({_EXPONENT})?", _HUGE])
    else:
        regex = _signed(low, high, _decimals)
    if step is None or step == 1:
        return Number(regex)
    bounds = {"minimum": first} if low > -_LIMIT else {}
    bounds |= {"maximum": last} if high < _LIMIT else {}
    schema = {key: _json(value) for key, value in {**bounds, "multipleOf": step}.items()}
    return Number(regex, (("type", "integer" if is_integer else "number"), *schema.items()))


def _above(bound: Fraction, is_integer: bool) -> Fraction:
    """The least number that is still above `bound` once it has been read."""
    if is_integer:
        return Fraction(math.floor(bound) + 1)
    return Fraction(repr(math.nextafter(bound, math.inf)))


def _common_multiple(a: Fraction, b: Fraction) -> Fraction:
    return Fraction(math.lcm(a.numerator, b.numerator), math.gcd(a.denominator, b.denominator))


def _json(value: Fraction) -> int | float:
    return value.numerator if value.denominator == 1 else float(value)


def _signed(
    low: Fraction, high: Fraction, unsigned: Callable[[Fraction, Fraction], list[str]]
) -> str:
    options = unsigned(max(low, Fraction(0)), high) if high >= 0 else []
    if low < 0:
        options += ["-" + option for option in unsigned(max(-high, Fraction(0)), -low)]
    return either(options)


def _whole(low: Fraction, high: Fraction) -> list[str]:
    first, last = math.ceil(low), math.floor(high)
    return [_integers(first, last)] if first <= last else []


def _decimals(low: Fraction, high: Fraction) -> list[str]:
    start, end = math.ceil(low * _UNIT), math.floor(high * _UNIT)
    if start > end:
        return []
    (first, above), (last, below) = _split(start), _split(end)
    if first == last:
        options = [f"{first}{_fraction(above, below, lead=_POINT)}"]
    else:
        options = [f"{first}{_fraction(above, None, lead=_POINT)}"]
        if high < _LIMIT:
            options.append(f"{last}{_fraction('', below, lead=_POINT)}")
            last -= 1
        if first < last:
            options.append(_integers(first + 1, last) + _fraction("", None, lead=_POINT))
    if low < Fraction(1, 10**300) and high >= Fraction(1, 10**4):
        options.append(_TINY)
    if low <= 10**16 and high == _LIMIT:
        options.append(_LARGE)
    return options


def _split(units: int) -> tuple[int, str]:
    whole, fraction = divmod(units, _UNIT)
    return whole, f"{fraction:0{_PLACES}}".rstrip("0")


def _integers(low: int, high: int) -> str:
    """The integers from `low` to `high`, which are not negative."""
    options = []
    if high == _LIMIT:
        length = len(str(low))
        high = 10**length - 1
        options.append(f"[1-9][0-9]{{{length},{max(length, MAX_DIGITS - 1)}}}")
    while low <= high:
        # The longest block from `low` in which one digit has a range and those after it are free.
        free = 0
        while low and low % 10 ** (free + 1) == 0 and low + 10 ** (free + 1) - 1 <= high:
            free += 1
        start, digit = divmod(low // 10**free, 10)
        count = min(10 - digit, (high + 1 - low) // 10**free)
        options.append(f"{start or ''}[{digit}-{digit + count - 1}]" + "[0-9]" * free)
        low += count * 10**free
    return either(options)


def _fraction(low: str, high: str | None, lead: str = "") -> str:
    """`lead` and the decimal places from `low` to `high`, or nothing if that is in range too."""
    if high == "":
        digits = "0+"
    elif high is None and not low:
        digits = "[0-9]+"
    elif high and (low or "0")[0] == high[0]:
        digits = high[0] + _fraction(low[1:], high[1:])
    else:
        first, last = int(low[:1] or 0), int(high[0]) if high else 10
        options = [f"{first}{_fraction(low[1:], None)}"]
        if first + 1 < last:
            options.append(f"[{first + 1}-{last - 1}][0-9]*")
        if high:
            options.append(f"{last}{_fraction('', high[1:])}")
        digits = either(options)
    return f"({lead}{digits})" + ("" if low else "?")
