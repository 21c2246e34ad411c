"""How figures are said in English. In every list of readings the canonical one is first."""

import re
from collections.abc import Callable
from itertools import groupby

from werwatch.pipeline.text.numbers.figures import LONGEST_CARDINAL, MONTH_AFTER, MONTH_BEFORE, Amount, each
from werwatch.pipeline.text.numbers.units import CURRENCIES, MONTHS, SHORT_SCALES, UNITS, Unit
from werwatch.pipeline.text.spelling import HESITATIONS

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_POWERS = ((10**12, "trillion"), (10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred"))
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_ORDINALS |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
_ZEROS = ("zero", "oh", "o")
_PLURAL_NOUN = re.compile(r" (?:[a-z]{2,}[^su\W]s|people|men|women|children|feet)\b")

NUMERALS = frozenset([*_SMALL, *filter(None, _TENS), *(name for _, name in _POWERS), "point"])
LINKS = ("to", "", "through", "and", "dash", "minus")
POINT = ("point", "dot", "")


def context(before: str, after: str) -> str:
    """What the neighbouring words say about a figure: that it is a `day` of a month, or a `count` of things."""
    if MONTH_BEFORE.search(before) or MONTH_AFTER.match(after):
        return "day"
    return "count" if _PLURAL_NOUN.match(after) else ""


def _formal(n: int) -> list[str]:
    if n < 20:
        return [_SMALL[n]]
    if n < 100:
        return [f"{_TENS[n // 10]} {_SMALL[n % 10]}" if n % 10 else _TENS[n // 10]]
    return _in_units(n, *next(power for power in _POWERS if n >= power[0]))


def _in_units(n: int, size: int, name: str) -> list[str]:
    count, rest = divmod(n, size)
    heads = each(_formal(count), [name])
    return each(heads, ["", "and"] if rest < 100 else [""], _formal(rest)) if rest else heads


def cardinal(n: int) -> list[str]:
    if n == 0:
        return [*_ZEROS, "nought", "nil"]
    said = _formal(n)
    if n >= 100 and re.match("one (hundred|thousand|.*illion)", said[0]):
        said += each(["a", ""], [reading.removeprefix("one ") for reading in said])
    if 1100 <= n < 10000 and n // 100 % 10:
        said += _in_units(n, 100, "hundred")
    for size, name in _POWERS[:3]:
        if size < n < size * 1000 and n % size and n % (size // 100) == 0:
            said += each(_decimal(str(n // size), str(n % size + size)[1:].rstrip("0")), [name])
        elif n * 2 == size:
            said.append(f"half a {name}")
    return said


def digit_by_digit(digits: str) -> list[str]:
    if len(digits) > 2 * LONGEST_CARDINAL:
        return [" ".join(zero if digit == "0" else _SMALL[int(digit)] for digit in digits) for zero in _ZEROS]
    slots = []
    for digit, run in groupby(digits):
        names, count = _ZEROS[:2] if digit == "0" else [_SMALL[int(digit)]], len(list(run))
        slots.append([" ".join([name] * count) for name in names])
        if count in (2, 3):
            slots[-1] += each(["double" if count == 2 else "triple"], names)
    plain = each(*slots)
    return [plain[0], *(plain[0].replace("zero", zero) for zero in _ZEROS[1:]), *plain]


def _two_digits(digits: str) -> list[str]:
    """The second half of "nineteen oh five" or "ten thirty"."""
    return each(["oh", "o", "zero"], [_SMALL[int(digits)]]) if digits[0] == "0" else _formal(int(digits))


def _in_pairs(digits: str) -> list[str]:
    """As years, addresses and flight numbers are said."""
    if len(digits) not in (3, 4) or digits[0] == "0" or digits.endswith("000"):
        return []
    return each(_formal(int(digits[:-2])), ["hundred"] if digits.endswith("00") else _two_digits(digits[-2:]))


def _year(digits: str) -> list[str]:
    pairs, whole = _in_pairs(digits), cardinal(int(digits))
    return whole + pairs if 2000 <= int(digits) < 2010 else pairs + whole


def _whole(digits: str) -> list[str]:
    return cardinal(int(digits)) if len(digits) <= LONGEST_CARDINAL else digit_by_digit(digits)


def _decimal(digits: str, decimals: str) -> list[str]:
    whole = _whole(digits or "0")
    if not decimals:
        return whole
    before_point = whole if digits.strip("0") else [*whole, ""] if digits else ["", *whole]
    said = each(before_point, ["point"], digit_by_digit(decimals))
    if len(decimals) == 2 and decimals[0] != "0":
        said += each(before_point, ["point"], _formal(int(decimals)))
    if decimals == "5":
        said += each(whole, ["and a half"]) if digits.strip("0") else ["half", "half a", "a half"]
    return said + _decimal(digits, decimals.rstrip("0")) if decimals.endswith("0") else said


def _names(unit: Unit, singular: bool) -> list[str]:
    """Both grammatical numbers are right: five dollars, a five dollar note."""
    return [name.format(s=ending) for name in unit.english for ending in (("", "s") if singular else ("s", ""))]


def _dollars_and_cents(figure: Amount) -> list[str]:
    currency, cents = CURRENCIES[figure.currency], figure.decimals.ljust(2, "0")
    dollars = _whole(figure.digits or "0")
    named = each(dollars, _names(currency.unit, figure.digits == "1"))
    if cents == "00":
        return named
    change = each(_formal(int(cents)), [currency.one_cent] if cents == "01" else [*currency.cents, currency.one_cent])
    if not figure.digits.strip("0"):
        return change
    if figure.digits == "1":
        named += each(["a"], _names(currency.unit, True))
    return each(named, ["and", ""], change) + each(named + dollars, _two_digits(cents))


def _bare(figure: Amount, role: str) -> list[str]:
    digits = figure.digits
    if len(digits) > LONGEST_CARDINAL:
        return digit_by_digit(digits)
    n = int(digits)
    said = _year(digits) if 1100 <= n < 2100 and len(digits) == 4 else cardinal(n) + _in_pairs(digits)
    if role == "day" and 1 <= n <= 31:
        said += ordinal(role, digits)
    if not figure.can_be_spelt_out(role):
        return said
    return digit_by_digit(digits) + said if figure.is_identifier else said + digit_by_digit(digits)


def amount(role: str, *parts: str) -> list[str]:
    figure = Amount(*parts)
    if figure.is_bare:
        return _bare(figure, role)
    if figure.currency and figure.unit in SHORT_SCALES:
        figure = figure._replace(scale=SHORT_SCALES[figure.unit], unit="")
    said = each(_decimal(figure.digits, figure.decimals), [figure.scale])
    if figure.scale and figure.value is not None:
        said += cardinal(figure.value)
    elif not figure.decimals:
        said += _in_pairs(figure.whole) + (digit_by_digit(figure.digits) if figure.sign == "+" else [])
    one = figure.value == 1
    if one and (figure.currency or figure.unit):
        said.append("a")
    if figure.currency:
        said = each(said, _names(CURRENCIES[figure.currency].unit, one))
        if len(figure.decimals) in (1, 2) and not figure.scale:
            said = _dollars_and_cents(figure) + said
    if figure.unit:
        letters = [figure.unit, " ".join(figure.unit)] if figure.unit.isalpha() else []
        letters = [spelling for spelling in letters if spelling not in HESITATIONS]
        said = each(said, _names(UNITS[figure.unit], one) + letters)
    return each({"+": ["plus", "positive", ""], "": [""]}.get(figure.sign, ["minus", "negative"]), said)


def _inflect(readings: list[str], inflection: Callable[[str], str]) -> list[str]:
    return [f"{head} {inflection(last)}" for head, _, last in (said.rpartition(" ") for said in readings)]


def _nth(n: int) -> list[str]:
    said = _formal(n) + ([_formal(n)[0].removeprefix("one ")] if 100 <= n < 200 or n in (1000, 10**6) else [])
    return _inflect(said, lambda word: _ORDINALS.get(word) or re.sub("y$", "ie", word) + "th")


def ordinal(role: str, digits: str) -> list[str]:
    said = _nth(int(digits.replace(",", "")))
    return each(["", "the"], said, ["", "of"]) if role == "day" else said


def decade(role: str, digits: str) -> list[str]:
    said = _year(digits) if len(digits) == 4 else _formal(int(digits))
    return _inflect(said, lambda word: re.sub("y$", "ie", word) + "s") + each(said, ["seconds"])


def date(role: str, year: str, month: str, day: str) -> list[str]:
    name, nth = [MONTHS[int(month) - 1]], _nth(int(day))
    days = each(name, ["", "the"], nth) + each(["the", ""], nth, ["of", ""], name) + each(name, _formal(int(day)))
    return each(days + each(_formal(int(month)), _formal(int(day))), _year(year))


def time(role: str, hours: str, minutes: str = "00", seconds: str = "", meridiem: str = "") -> list[str]:
    hour, minute = int(hours), int(minutes)
    on_dial, following = _formal((hour - 1) % 12 + 1), _formal(hour % 12 + 1)
    hour_names = _formal(hour) + on_dial + (_two_digits(hours) if len(hours) == 2 else [])
    if minute == 0:
        said = each(hour_names, ["", "o'clock"] if meridiem or hour > 12 else ["o'clock", ""])
        said += each(hour_names, ["hundred", "hundred hours"])
    else:
        said = each(hour_names, _two_digits(minutes))
        said += each(_minutes(minute), ["past", "after"], on_dial)
        if minute > 30:
            said += each(_minutes(60 - minute), ["to"], following)
    if seconds.strip("0"):
        said = each(said, _two_digits(seconds) + each(["and"], _formal(int(seconds)), ["seconds"]))
    if meridiem:
        return each(said, [f"{meridiem} m", f"{meridiem}m"])
    return said + each(said, ["p m", "pm"]) if hour > 12 else said


def _minutes(n: int) -> list[str]:
    return each(_formal(n), ["", "minutes"]) + {15: ["quarter", "a quarter"], 30: ["half"]}.get(n, [])


def fraction(role: str, whole: str, above: str, below: str) -> list[str]:
    top, bottom = int(above), int(below)
    said = each(
        _bare(Amount.of(above), ""),
        ([] if 0 < top < bottom <= 10 else [""]) + ["over", "out of", "slash"],
        _bare(Amount.of(below), ""),
    )
    if 0 < top < bottom:
        parts = {2: ["half"], 4: ["quarter", "fourth"]}.get(bottom) or _nth(bottom)
        proper = each(["one", "a", ""], parts) if top == 1 else each(_formal(top), [f"{part}s" for part in parts])
        said = proper + said if bottom <= 10 or top == 1 else said + proper
    if 1 <= top <= 12 and 1 <= bottom <= 31:
        said += each([MONTHS[top - 1]], _nth(bottom))
    return each(cardinal(int(whole)), ["and", ""], said) if whole else said


def phone(role: str, country: str, local: str) -> list[str]:
    groups = re.findall("[0-9]+", f"{country} {local}")
    said = digit_by_digit("".join(groups))
    said += each(*(dict.fromkeys(digit_by_digit(group)) for group in groups))
    said += each(*(digit_by_digit(group)[:2] + _in_pairs(group)[:1] + _round_group(group) for group in groups))
    return each(["plus", ""], said) if country else said


def _round_group(group: str) -> list[str]:
    """800 as "eight hundred", and 0100 as "oh one hundred"."""
    return each(["oh", "zero"] if group[0] == "0" else [""], _whole(group)[:1])
