"""Numbers in digits, as choices among their spoken readings. Words are never turned into digits."""

import re
from types import ModuleType
from typing import NamedTuple

from werwatch.pipeline.text.choice import Choice
from werwatch.pipeline.text.numbers import english, mandarin
from werwatch.pipeline.text.numbers.figures import Amount, Figure, each, find
from werwatch.pipeline.text.spelling import AMBIGUOUS

NUMERALS = english.NUMERALS | mandarin.NUMERALS
"""The tokens of which spoken numbers are made."""

_LINK = re.compile(r"[-~–—〜:]| ?[~–〜] ?")
_WORD_LINK = re.compile("[到至]| to | and ")
_NEIGHBOURHOOD = 16
_READINGS_OF_AN_END = 10


class Number(NamedTuple):
    """One figure, or the two ends of a range, with what the words around it say about it in each language."""

    ends: tuple[Figure, ...]
    link: str
    """The word between a range's ends, if they are not joined by a mark."""
    in_mandarin: bool
    english_role: str
    mandarin_role: str

    def readings(self) -> list[str]:
        # Code-switching speakers say a number in either language, and an output in digits does not show which.
        languages = [(english, self.english_role), (mandarin, self.mandarin_role)]
        if self.in_mandarin:
            languages.reverse()
        if len(self.ends) == 1:
            return [reading for language, role in languages for reading in _say(language, role, self.ends[0])]
        return [
            reading for language, role in languages for reading in _say_range(language, role, self.link, *self.ends)
        ]


def parse(text: str, in_mandarin: bool) -> list[str | Choice]:
    """Split folded text into plain stretches and numbers."""
    parts: list[str | Choice] = []
    figures, position = find(text)[::-1], 0
    while figures:
        start, end, figure = figures.pop()
        ends: tuple[Figure, ...] = (figure,)
        link = ""
        if figures and _is_range(figure, between := text[end : figures[-1][0]], figures[-1][2]):
            _, end, last = figures.pop()
            ends, link = (figure, last), between if _WORD_LINK.fullmatch(between) else ""
        before, after = text[max(0, start - _NEIGHBOURHOOD) : start], text[end : end + _NEIGHBOURHOOD]
        number = Number(ends, link, in_mandarin, english.context(before, after), mandarin.context(before, after))
        parts += [text[position:start], number]
        position = end
    return [*parts, text[position:]]


def _is_range(low: Figure, between: str, high: Figure) -> bool:
    """With a word between them, two amounts are taken together only if they have a symbol that may be said once."""
    if _WORD_LINK.fullmatch(between) and low.kind == high.kind == "amount":
        first, last = Amount(*low.parts), Amount(*high.parts)
        return bool(first.currency or first.unit) and (first.currency, first.unit) == (last.currency, last.unit)
    return bool(_LINK.fullmatch(between))


def _bare(language: ModuleType, digits: str) -> list[str]:
    return _say(language, "", Figure("amount", Amount.of(digits)))


def _say(language: ModuleType, role: str, figure: Figure) -> list[str]:
    said: list[str]
    match figure:
        case "date_year_last", (first, second, year):
            orders = [(month, day) for month, day in ((first, second), (second, first)) if int(month) <= 12]
            said = [reading for month, day in orders for reading in language.date(role, year, month, day)]
            said += each(*(_bare(language, part) for part in figure.parts))
        case "hour", (hour, meridiem):
            said = language.time(role, hour, meridiem=meridiem)
        case "code" | "dotted", (code,):
            # A name such as mp3 stays one token, and matches the ways to say it.
            runs = re.findall(r"[a-z]+|[0-9]+|\.", code)
            slots = [
                _bare(language, run)
                if run.isdigit()
                else language.POINT
                if run == "."
                else [*AMBIGUOUS.get(run, [run]), " ".join(run)]
                for run in runs
            ]
            said = ([code] if code.isalnum() and code[0].isalpha() else []) + each(*map(dict.fromkeys, slots))
        case "phone", ("", local) if re.fullmatch("[0-9]{3}-[0-9]{4}", local):
            as_range = _say_range(language, role, "", *(Figure("amount", Amount.of(end)) for end in local.split("-")))
            as_phone = language.phone(role, "", local)
            said = as_range + as_phone if role == "count" else as_phone + as_range
        case kind, parts:
            said = getattr(language, kind)(role, *parts)
    return said


def _say_range(language: ModuleType, role: str, link: str, low: Figure, high: Figure) -> list[str]:
    pairs = [(low, high)]
    # With nothing said between them, 10-15 units would be 1015. One digit each is an approximation: 三四天.
    can_run_on = role != "count" or not re.search("[0-9]{2}", " ".join(low.parts + high.parts))
    links = [link] if link else [word for word in language.LINKS if word or can_run_on]
    if low.kind == high.kind == "amount":
        # What the ends share is said once: "three to five dollars", 百分之三到五.
        first, last = Amount(*low.parts), Amount(*high.parts)
        shared = {"currency": first.currency or last.currency, "unit": first.unit or last.unit}
        plain_low, plain_high = (Figure("amount", end._replace(currency="", unit="")) for end in (first, last))
        full_low, full_high = (Figure("amount", end._replace(**shared)) for end in (first, last))
        pairs += [(plain_low, full_high), (full_low, plain_high), (full_low, full_high)]
    said = []
    for start, end in dict.fromkeys(pairs):
        starts, ends = (
            list(dict.fromkeys(_say(language, role, figure)))[:_READINGS_OF_AN_END] for figure in (start, end)
        )
        said += [reading for word in links for reading in each(starts, [word], ends)]
    return said
