"""Settles the choices in an output, such as numbers in digits, by what the reference says.

The reference always keeps its canonical readings, so that every system has the same denominator.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator

from rapidfuzz.distance import Levenshtein

from werwatch.pipeline.text.encoder import Encoded, Span

_CONTEXT = 12
"""Tokens on each side of a choice by which its readings are judged. This keeps the cost linear."""
_SHORT = 64
_ROUNDS = 3


def settle(ref: Encoded, hyp: Encoded) -> str:
    """The output with its best readings, and credited wherever it says another valid reading of the reference."""
    codes, spans = hyp
    for _ in range(_ROUNDS):
        before = codes
        codes, spans = _improve(ref.codes, codes, spans)
        # A second round helps only neighbouring choices, each of which was judged beside the other's old reading.
        if codes == before or len(spans) < 2:
            break
    if ref.spans and codes != ref.codes:
        codes, _ = _improve(ref.codes, codes, list(_other_readings(ref, codes)))
    return codes


def _positions(source: str, target: str) -> Callable[[int], int]:
    """Maps a position in `source` to the one that is aligned with it in `target`."""
    blocks = Levenshtein.opcodes(source, target, score_hint=len(source) // 8).as_list()
    starts = [block[1] for block in blocks]

    def position(index: int) -> int:
        if index <= 0 or index >= len(source):
            return 0 if index <= 0 else len(target)
        _, start, _, target_start, target_end = blocks[bisect_right(starts, index) - 1]
        return int(min(target_start + index - start, target_end))

    return position


def _improve(ref: str, hyp: str, spans: list[Span]) -> Encoded:
    """Give each span in turn the reading that leaves the fewest errors around it."""
    if not spans or hyp == ref:
        return Encoded(hyp, spans)
    context = _CONTEXT if len(hyp) > _SHORT else _SHORT
    to_ref = _positions(hyp, ref) if len(hyp) > _SHORT else None
    settled, settled_spans, position = "", [], 0
    for start, end, readings in spans:
        settled += hyp[position:start]
        left, reading, right = settled[-context * 2 :], hyp[start:end], hyp[end : end + context]
        # The windows reach back further than forward, since what lies behind is already settled.
        window = ref[to_ref(start - len(left)) : to_ref(end + context)] if to_ref else ref
        if left + reading + right != window:
            reading = min(
                [reading, *readings],
                key=lambda said: (Levenshtein.distance(left + said + right, window), said not in window),
            )
        settled_spans.append(Span(len(settled), len(settled) + len(reading), readings))
        settled += reading
        position = end
    settled += hyp[position:]
    if to_ref and _errors(ref, settled) > _errors(ref, hyp):
        return Encoded(hyp, spans)
    return Encoded(settled, settled_spans)


def _errors(ref: str, hyp: str) -> int:
    return Levenshtein.distance(ref, hyp, score_hint=len(ref) // 8)


def _other_readings(ref: Encoded, hyp: str) -> Iterator[Span]:
    """Where the output holds a valid reading of one of the reference's choices, with the canonical one to offer."""
    to_hyp, taken = _positions(ref.codes, hyp), 0
    for choice in ref.spans:
        near = max(taken, to_hyp(choice.start))
        if hyp.startswith(choice.readings[0], near) and to_hyp(choice.end) - near == choice.end - choice.start:
            continue
        if place := _likeliest_place(ref.codes, choice, hyp, near, taken):
            taken = place[1]
            yield Span(*place, choice.readings[:1])


def _likeliest_place(ref: str, choice: Span, hyp: str, near: int, taken: int) -> tuple[int, int] | None:
    before, after = ref[max(0, choice.start - _CONTEXT) : choice.start], ref[choice.end : choice.end + _CONTEXT]

    def misfit(place: tuple[int, int]) -> tuple[int, int, int]:
        start, end = place
        errors = Levenshtein.distance(hyp[max(0, start - len(before)) : start], before)
        errors += Levenshtein.distance(hyp[end : end + len(after)], after)
        return errors + abs(start - near), start - end, start

    places = [
        (start, start + len(reading))
        for reading in choice.readings
        for start in (
            _occurrences(reading, hyp, max(taken, near - _CONTEXT), near + _CONTEXT + len(reading))
            if reading
            else [near]
        )
    ]
    return min(places, key=misfit, default=None)


def _occurrences(reading: str, hyp: str, low: int, high: int) -> Iterator[int]:
    while (low := hyp.find(reading, low, high)) >= 0:
        yield low
        low += 1
