"""Regroups a run of English word errors by aligning their phonemes (Ruiz and Federico 2015)."""

from functools import lru_cache

from werwatch.pipeline.phonetics.english import VOWELS, syllables

Words = tuple[str, ...]
Column = tuple[str | None, str | None]

_WORD, _SYLLABLE = "<word>", "<syllable>"
_SCALE = 1 << 12
"""A cell holds its cost times this, plus its count of steps, so that one comparison orders both."""
_SUBSTITUTION, _GAP, _FORBIDDEN = 4 * _SCALE + 1, 3 * _SCALE, 1 << 30


class _Costs(dict[str, int]):
    """The cost of pairing one symbol with each other. Like pairs only with like."""

    def __init__(self, symbol: str) -> None:
        self._symbol = symbol

    def __missing__(self, other: str) -> int:
        pair = {self._symbol, other}
        is_alike = pair == {"R", "ER"} or (not pair & {_WORD, _SYLLABLE} and len(pair & VOWELS) != 1)
        self[other] = 1 if len(pair) == 1 else _SUBSTITUTION if is_alike else _FORBIDDEN
        return self[other]


_costs = lru_cache(maxsize=1024)(_Costs)


@lru_cache(maxsize=100_000)
def _spelling(word: str) -> Words:
    return tuple(symbol for syllable in syllables(word) for symbol in (_SYLLABLE, *syllable))[1:]


def _spell(words: Words) -> list[str]:
    return [_WORD, *(symbol for word in words for symbol in (*_spelling(word), _WORD))]


def columns(ref: Words, hyp: Words) -> list[Column]:
    """The cheapest alignment and, among those, the one with fewest steps off the table's edges."""
    one, other = _spell(ref), _spell(hyp)
    last = len(other)
    table = [list(range(0, _GAP * last + 1, _GAP))]
    for i, symbol in enumerate(one, 1):
        above, left = table[-1], i * _GAP
        across, row = _GAP + (i < len(one)), [left]
        for diagonal, up, cost in zip(above, above[1:], map(_costs(symbol).__getitem__, other), strict=False):
            left += across
            if (diagonal := diagonal + cost) < left:
                left = diagonal
            if (up := up + _GAP + 1) < left:
                left = up
            row.append(left)
        row[last] = min(left, above[last] + _GAP)
        table.append(row)
    found: list[Column] = []
    i, j = len(one), last
    while i or j:
        if i and table[i][j] == table[i - 1][j] + _GAP + (0 < j < last):
            found.append((one[(i := i - 1)], None))
        elif j and table[i][j] == table[i][j - 1] + _GAP + (0 < i < len(one)):
            found.append((None, other[(j := j - 1)]))
        else:
            found.append((one[(i := i - 1)], other[(j := j - 1)]))
    return found[::-1]


@lru_cache(maxsize=100_000)
def regroup(ref: Words, hyp: Words) -> tuple[tuple[Words, Words], ...]:
    """The words in groups that sound alike. A deletion or an insertion is a group with one side empty."""
    if not ref or not hyp:
        return (*(((word,), ()) for word in ref), *(((), (word,)) for word in hyp))
    if len(ref) == len(hyp) == 1:
        return ((ref, hyp),)
    ref_heard, hyp_heard = _first_group(columns(ref, hyp))
    return (*_shed(ref, ref_heard, hyp, hyp_heard), *regroup(ref[len(ref_heard) :], hyp[len(hyp_heard) :]))


def _first_group(aligned: list[Column]) -> tuple[list[bool], list[bool]]:
    """For each side's words in the first group, whether any of its syllables has a counterpart."""
    heard: tuple[list[bool], list[bool]] = ([], [])
    at_start = [True, True]
    for column in aligned:
        if column == (_WORD, _WORD) and (heard[0] or heard[1]):
            break
        for side, symbol in enumerate(column):
            if symbol == _WORD:
                if heard[side] and not heard[1 - side]:
                    return heard
                at_start[side] = True
            elif symbol is not None and symbol != _SYLLABLE:
                if at_start[side]:
                    heard[side].append(False)
                    at_start[side] = False
                heard[side][-1] |= None not in column and (symbol in VOWELS or column[1 - side] == "ER")
    return heard


def _shed(ref: Words, ref_heard: list[bool], hyp: Words, hyp_heard: list[bool]) -> list[tuple[Words, Words]]:
    """Words at either end of a group that have no counterpart leave it."""
    ref, hyp = ref[: len(ref_heard)], hyp[: len(hyp_heard)]
    if not ref or not hyp:
        return list(regroup(ref, hyp))
    (i, i_end), (j, j_end) = (_core(heard) for heard in (ref_heard, hyp_heard))
    return [*_apart(ref[:i], hyp[:j]), (ref[i:i_end], hyp[j:j_end]), *_apart(ref[i_end:], hyp[j_end:])]


def _core(heard: list[bool]) -> tuple[int, int]:
    return (heard.index(True), len(heard) - heard[::-1].index(True)) if any(heard) else (0, len(heard))


def _apart(ref: Words, hyp: Words) -> list[tuple[Words, Words]]:
    return [*regroup(ref, ()), *regroup((), hyp)]
