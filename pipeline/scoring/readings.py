"""Settles the choices in an output, such as numbers in digits, by what the reference says.

The reference always keeps its canonical readings, so that every system has the same denominator.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from werwatch.pipeline.text.encoder import Encoded, Span

_CONTEXT = 16
"""Tokens on each side of a choice by which its readings are judged. This keeps the cost linear."""
_SHORT = 64
_MARGIN = 4
_ROUNDS = 3


def settle(ref: Encoded, hyp: Encoded) -> str:
    """The output with its best readings, and credited wherever it says another valid reading of the reference."""
    if (not ref.spans and not hyp.spans) or ref.codes == hyp.codes:
        return hyp.codes
    if len(hyp.codes) <= _SHORT:
        return _settle_piece(ref, hyp)
    blocks = Levenshtein.opcodes(ref.codes, hyp.codes, score_hint=len(ref.codes) // 4).as_list()
    matches = [(i, j, i_end - i) for tag, i, i_end, j, _ in blocks if tag == "equal"]
    ref_spans = _in_doubt(ref.spans, [(i, i + length) for i, _, length in matches])
    hyp_spans = _in_doubt(hyp.spans, [(j, j + length) for _, j, length in matches])
    cuts = _safe_cuts(matches, _near(ref_spans, len(ref.codes)), _near(hyp_spans, len(hyp.codes)))
    return "".join(
        _settle_piece(_piece(ref.codes, ref_spans, i, i_end), _piece(hyp.codes, hyp_spans, j, j_end))
        if (ref_spans and ref_spans[0].start <= i_end) or (hyp_spans and hyp_spans[0].start <= j_end)
        else hyp.codes[j:j_end]
        for (i, j), (i_end, j_end) in pairwise([(0, 0), *cuts, (len(ref.codes), len(hyp.codes))])
    )


def _in_doubt(spans: list[Span], matches: list[tuple[int, int]]) -> deque[Span]:
    """The choices that do not already lie well inside a run of matches."""
    starts = [-1, *(start for start, _ in matches)]
    ends = [-1, *(end for _, end in matches)]
    return deque(span for span in spans if ends[bisect_right(starts, max(span.start - 2, -1)) - 1] < span.end + 2)


def _near(spans: deque[Span], length: int) -> bytearray:
    near = bytearray(length + _MARGIN + 1)
    for start, end, _ in spans:
        low, high = max(start - _MARGIN + 1, 0), end + _MARGIN
        near[low:high] = b"\1" * (high - low)
    return near


def _safe_cuts(
    matches: list[tuple[int, int, int]], ref_near: bytearray, hyp_near: bytearray
) -> Iterator[tuple[int, int]]:
    """Points amid a run of matches and clear of any choice, where no reading can change the alignment."""
    for i, j, length in matches:
        for step in (_MARGIN, length - _MARGIN) if length > 2 * _MARGIN else ():
            if not ref_near[i + step] and not hyp_near[j + step]:
                yield i + step, j + step


def _piece(codes: str, remaining: deque[Span], start: int, end: int) -> Encoded:
    """A stretch of an utterance, with those of the remaining spans that lie in it."""
    spans = []
    while remaining and remaining[0].start <= end:
        span = remaining.popleft()
        spans.append(Span(span.start - start, span.end - start, span.readings))
    return Encoded(codes[start:end], spans)


def _settle_piece(ref: Encoded, hyp: Encoded) -> str:
    codes = closest(hyp, ref.codes).codes
    if not ref.spans or codes == ref.codes:
        return codes
    # Find how the output read the reference's choices, and put the canonical reading in place of each.
    heard = closest(ref, codes)
    to_output, credited, position = _positions(heard.codes, codes), "", 0
    for start, end, readings in heard.spans:
        place, reading = max(position, to_output(start)), heard.codes[start:end]
        said = reading if codes.startswith(reading, place) else codes[place : to_output(end)]
        if (canonical := _with_same_slips(reading, said, readings[0])) is not None:
            credited += codes[position:place] + canonical
            position = place + len(said)
    return min(codes, credited + codes[position:], key=lambda candidate: Levenshtein.distance(ref.codes, candidate))


def _with_same_slips(reading: str, said: str, canonical: str) -> str | None:
    """The canonical reading with as many errors as `said` makes in another, so that one wrong digit costs one error."""
    slips = list(Levenshtein.editops(reading, said))
    if len(slips) * 3 > len(reading):
        return None
    tokens = list(canonical)
    for slip in reversed(slips):
        at = max(0, len(canonical) - len(reading) + slip.src_pos)
        tokens[at : at + (slip.tag != "insert")] = "" if slip.tag == "delete" else said[slip.dest_pos]
    return "".join(tokens) if Levenshtein.distance(canonical, "".join(tokens)) == len(slips) else None


def closest(text: Encoded, target: str) -> Encoded:
    """The text with the readings that bring it nearest to the target."""
    for _ in range(_ROUNDS):
        before, text = text, _improve(text, target)
        # Another round helps only neighbouring choices, each of which was judged beside the other's old reading.
        if text.codes == before.codes or len(text.spans) < 2:
            break
    return text


def _improve(text: Encoded, target: str) -> Encoded:
    """Give each choice in turn the reading that leaves the fewest errors around it."""
    codes, spans = text
    if not spans or codes == target:
        return text
    to_target = _positions(codes, target) if len(codes) > _SHORT else None
    context = _CONTEXT if to_target else _SHORT
    settled, settled_spans, position = "", [], 0
    for start, end, readings in spans:
        settled += codes[position:start]
        left, reading, right = settled[-context:], codes[start:end], codes[end : end + context]
        window = target[to_target(start - context) : to_target(end + context)] if to_target else target
        if left + reading + right != window:
            # Among equally good readings, one that the target holds wins, and then the one already chosen.
            candidates = sorted([reading, *readings], key=window.__contains__, reverse=True)
            errors = [Levenshtein.distance(f"{left}{said}{right}", window) for said in candidates]
            reading = candidates[errors.index(min(errors))]
        settled_spans.append(Span(len(settled), len(settled) + len(reading), readings))
        settled += reading
        position = end
    settled += codes[position:]
    if to_target and Levenshtein.distance(settled, target) > Levenshtein.distance(codes, target):
        return text
    return Encoded(settled, settled_spans)


def _positions(source: str, target: str) -> Callable[[int], int]:
    """Maps a position in `source` to the one that is aligned with it in `target`."""
    blocks = Levenshtein.opcodes(source, target).as_list()
    starts = [block[1] for block in blocks]

    def position(index: int) -> int:
        if not 0 <= index < len(source):
            return 0 if index < 0 else len(target)
        _, start, _, target_start, target_end = blocks[bisect_right(starts, index) - 1]
        return min(target_start + index - start, target_end)

    return position
