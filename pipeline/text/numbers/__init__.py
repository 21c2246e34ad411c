"""Numbers in digits, as choices among their spoken readings. Words are never turned into digits."""

import re
from types import ModuleType
from typing import NamedTuple

from werwatch.pipeline.text.choice import Choice
from werwatch.pipeline.text.numbers import english, mandarin
from werwatch.pipeline.text.numbers.figures import Amount, Figure, each, find

_LINK = re.compile(r"[-~–—〜:]| ?[~–〜] ?")
_NEIGHBOURHOOD = 16


class Number(NamedTuple):
    """One figure, or the two ends of a range, with what the words around it say about it in each language."""

    ends: tuple[Figure, ...]
    in_mandarin: bool
    english_role: str
    mandarin_role: str

    def readings(self) -> list[str]:
        # Code-switching speakers say a number in either language, and an output in digits does not show which.
        languages = [(english, self.english_role), (mandarin, self.mandarin_role)]
        if self.in_mandarin:
            languages.reverse()
        say = _say if len(self.ends) == 1 else _say_range
        return [reading for language, role in languages for reading in say(language, role, *self.ends)]


def parse(text: str, in_mandarin: bool) -> list[str | Choice]:
    """Split folded text into plain stretches and numbers."""
    parts: list[str | Choice] = []
    figures, position = find(text)[::-1], 0
    while figures:
        start, end, figure = figures.pop()
        ends: tuple[Figure, ...] = (figure,)
        if figures and _LINK.fullmatch(text, end, figures[-1][0]):
            _, end, last = figures.pop()
            ends += (last,)
        before, after = text[max(0, start - _NEIGHBOURHOOD) : start], text[end : end + _NEIGHBOURHOOD]
        number = Number(ends, in_mandarin, english.context(before, after), mandarin.context(before, after))
        parts += [text[position:start], number]
        position = end
    return [*parts, text[position:]]


def _say(language: ModuleType, role: str, figure: Figure) -> list[str]:
    said: list[str]
    match figure:
        case "date_year_last", (first, second, year):
            orders = [(month, day) for month, day in ((first, second), (second, first)) if int(month) <= 12]
            said = [reading for month, day in orders for reading in language.date(role, year, month, day)]
            said += each(*map(language.number, figure.parts))
        case "hour", (hour, meridiem):
            said = language.time(role, hour, meridiem=meridiem)
        case "code" | "dotted", (code,):
            # A name such as mp3 stays one token, and matches the ways to say it.
            said = ([code] if code.isalnum() and not code.isdigit() else []) + language.letters_and_digits(code)
        case kind, parts:
            said = getattr(language, kind)(role, *parts)
    return said


def _say_range(language: ModuleType, role: str, low: Figure, high: Figure) -> list[str]:
    pairs = [(low, high)]
    if low.kind == high.kind == "amount":
        # What the ends share is said once: "three to five dollars", 百分之三到五.
        first, last = Amount(*low.parts), Amount(*high.parts)
        shared = {"currency": first.currency or last.currency, "unit": first.unit or last.unit}
        plain_low, plain_high = (Figure("amount", end._replace(currency="", unit="")) for end in (first, last))
        full_low, full_high = (Figure("amount", end._replace(**shared)) for end in (first, last))
        pairs += [(plain_low, full_high), (full_low, plain_high), (full_low, full_high)]
    said = []
    for start, end in dict.fromkeys(pairs):
        starts, ends = (list(dict.fromkeys(_say(language, role, figure)))[:6] for figure in (start, end))
        said += each(starts, language.LINKS, ends)
    return said
