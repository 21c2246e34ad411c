"""The alignment with the fewest edits and, among those, the fewest substitutions.

These functions take strings with one code point a token. They use the same weights and the same cuts, so the steps
that a diff shows always add up to the counts.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from werwatch.pipeline.arrays import Integers

Operation = Literal["match", "substitution", "deletion", "insertion"]

_EDIT = 1 << 22
"""The cost of an edit. A substitution costs one more, so a total is `_EDIT * errors + substitutions`."""
_WEIGHTS = (_EDIT, _EDIT, _EDIT + 1)
_OPERATIONS: dict[str, Operation] = {"equal": "match", "replace": "substitution", "delete": "deletion"}

_LONG = 1000 * 1000
"""Pairs with more cells than this are cut up, because weighted alignment is quadratic."""
_ANCHOR = 8
_SHORTEST_PIECE = 200
_LONGEST_PIECE = 3000


class Step(NamedTuple):
    """One column of an alignment. `ref` is empty in an insertion, and `hyp` in a deletion."""

    operation: Operation
    ref: str
    hyp: str


def count(refs: list[str], hyps: list[str]) -> Integers:
    """Reference tokens, substitutions, deletions and insertions: four rows, with a column for each pair."""
    ref_tokens = np.fromiter(map(len, refs), np.int64, len(refs))
    hyp_tokens = np.fromiter(map(len, hyps), np.int64, len(hyps))
    long = np.flatnonzero(ref_tokens * hyp_tokens > _LONG).tolist()
    pieces = {row: list(_cut(refs[row], hyps[row])) for row in long}
    if long:
        refs, hyps = (["" if row in pieces else text for row, text in enumerate(side)] for side in (refs, hyps))
    costs = _costs(refs, hyps)
    for row, pairs in pieces.items():
        costs[row] = _costs([ref for ref, _ in pairs], [hyp for _, hyp in pairs]).sum()
    errors, substitutions = np.divmod(costs, _EDIT)
    deletions = (errors - substitutions + ref_tokens - hyp_tokens) // 2
    return np.stack([ref_tokens, substitutions, deletions, errors - substitutions - deletions])


def align(ref: str, hyp: str) -> list[Step]:
    steps = []
    for ref_piece, hyp_piece in _pieces(ref, hyp):
        for tag, i, i_end, j, j_end in (
            Levenshtein.editops(ref_piece, hyp_piece, weights=_WEIGHTS).as_opcodes().as_list()
        ):
            operation = _OPERATIONS.get(tag, "insertion")
            refs, hyps = ref_piece[i:i_end], hyp_piece[j:j_end]
            steps += [Step(operation, refs[k : k + 1], hyps[k : k + 1]) for k in range(max(len(refs), len(hyps)))]
    return steps


def edits(ref: str, hyp: str) -> list[tuple[str, str]]:
    """The reference and output tokens of the steps that are not matches, without the cost of listing those that are."""
    return [
        ("" if op.tag == "insert" else ref_piece[op.src_pos], "" if op.tag == "delete" else hyp_piece[op.dest_pos])
        for ref_piece, hyp_piece in _pieces(ref, hyp)
        for op in Levenshtein.editops(ref_piece, hyp_piece, weights=_WEIGHTS)
    ]


def blocks(ref: str, hyp: str) -> Iterator[tuple[bool, int, int]]:
    """For each stretch of like steps: whether they are matches, and how many tokens of each side they take."""
    for pair in _pieces(ref, hyp):
        for tag, i, i_end, j, j_end in Levenshtein.editops(*pair, weights=_WEIGHTS).as_opcodes().as_list():
            yield tag == "equal", i_end - i, j_end - j


def _pieces(ref: str, hyp: str) -> Iterable[tuple[str, str]]:
    return _cut(ref, hyp) if len(ref) * len(hyp) > _LONG else [(ref, hyp)]


def _costs(refs: list[str], hyps: list[str]) -> Integers:
    return process.cpdist(refs, hyps, scorer=Levenshtein.distance, scorer_kwargs={"weights": _WEIGHTS}, dtype=np.int64)


def _cut(ref: str, hyp: str) -> Iterator[tuple[str, str]]:
    """Cut at points of one fewest-edits path, so that the pieces' errors add up to exactly the whole's.

    A cut goes in the middle of a long run of matches. Where there is none, one is forced.
    """
    ref_start = hyp_start = 0
    for tag, i, i_end, j, j_end in Levenshtein.opcodes(ref, hyp, score_hint=len(ref) // 4).as_list():
        if tag == "equal" and i_end - i >= _ANCHOR and i_end - ref_start >= _SHORTEST_PIECE:
            points = [(i + (i_end - i) // 2, j + (j_end - j) // 2)]
        elif (i_end - ref_start) * (j_end - hyp_start) > _LONGEST_PIECE**2:
            steps = range(0, max(i_end - i, j_end - j), _LONGEST_PIECE)
            points = [(min(i + step, i_end), min(j + step, j_end)) for step in steps]
        else:
            continue
        for ref_end, hyp_end in points:
            yield ref[ref_start:ref_end], hyp[hyp_start:hyp_end]
            ref_start, hyp_start = ref_end, hyp_end
    yield ref[ref_start:], hyp[hyp_start:]
