"""Alignment as NIST's sclite does it: its costs, its order of tie-breaks, and `{ a / b }` in the reference."""

from dataclasses import dataclass

import numpy as np

from werwatch.pipeline import limits
from werwatch.pipeline.arrays import Integers
from werwatch.pipeline.errors import LimitError
from werwatch.pipeline.scoring.alignment import Step

MARKS = ("{", "/", "}", "@")

# Taking the empty alternative `@` costs a little, so that it loses ties.
_SUBSTITUTION, _GAP, _NOTHING = 4000, 3000, 1
_DIAGONAL, _INSERTION, _DELETION = range(3)


@dataclass(frozen=True)
class _Node:
    """A reference word that follows one node or, with no word, the point where alternatives meet again."""

    word: str
    follows: list[int]
    is_nothing: bool = False


def count(refs: list[str], hyps: list[str], marks: str) -> Integers:
    """As `alignment.count`. The reference tokens are those of the alternatives that were chosen."""
    counts = np.zeros((4, len(refs)), np.int64)
    for row, (ref, hyp) in enumerate(zip(refs, hyps, strict=True)):
        operations = [step.operation for step in align(ref, hyp, marks)]
        edits = [operations.count(operation) for operation in ("substitution", "deletion", "insertion")]
        counts[:, row] = [len(operations) - edits[2], *edits]
    return counts


def align(ref: str, hyp: str, marks: str) -> list[Step]:
    """`marks` are the codes of `MARKS`."""
    if ref == hyp and marks[0] not in ref:
        return [Step("match", code, code) for code in ref]
    if len(ref) * len(hyp) > limits.SCLITE_CELLS:
        raise LimitError(
            f"an utterance of {len(ref):,} tokens against {len(hyp):,} is past the sclite profile's limit of "
            f"{limits.SCLITE_CELLS:,} pairs of tokens; split the recording, or use another profile"
        )
    nodes = _network(ref, marks)
    moves = _best_moves(nodes, hyp)
    steps, at, column = [], len(nodes) - 1, len(hyp)
    while at or column:
        node, move = nodes[at], moves[at][column]
        if at and not node.word:
            at = node.follows[move]
        elif move == _INSERTION:
            column -= 1
            steps.append(Step("insertion", "", hyp[column]))
        elif move == _DELETION:
            steps += [] if node.is_nothing else [Step("deletion", node.word, "")]
            at = node.follows[0]
        else:
            column -= 1
            steps.append(Step("match" if node.word == hyp[column] else "substitution", node.word, hyp[column]))
            at = node.follows[0]
    return steps[::-1]


def _network(ref: str, marks: str) -> list[_Node]:
    opening, bar, closing, nothing = list(marks)
    nodes, last = [_Node("", [])], 0
    forks: list[tuple[int, list[int]]] = []
    balanced = ref.count(opening) == ref.count(closing)
    for code in ref:
        if code == opening and balanced:
            forks.append((last, []))
        elif code == bar and forks:
            forks[-1][1].append(last)
            last = forks[-1][0]
        else:
            is_join = code == closing and forks
            nodes.append(
                _Node("", [*forks.pop()[1], last]) if is_join else _Node(code, [last], bool(forks) and code == nothing)
            )
            last = len(nodes) - 1
    return nodes


def _best_moves(nodes: list[_Node], hyp: str) -> list[Integers]:
    """For each node and each length of output, the last move of the cheapest path there."""
    words = np.frombuffer(hyp.encode("utf-32-le"), "<u4")
    inserting = _GAP * np.arange(len(hyp) + 1)
    last_use = {earlier: at for at, node in enumerate(nodes) for earlier in node.follows}
    costs: dict[int, Integers] = {0: inserting}
    moves: list[Integers] = [np.full(len(hyp) + 1, _INSERTION, np.uint8)]
    for at, node in enumerate(nodes[1:], 1):
        if node.word:
            above = costs[node.follows[0]]
            diagonal = above[:-1] + _SUBSTITUTION * ((words != ord(node.word)) | node.is_nothing)
            cost = above + (_NOTHING if node.is_nothing else _GAP)
            np.minimum(cost[1:], diagonal, out=cost[1:])
            cost = np.minimum.accumulate(cost - inserting) + inserting
            move = np.full(len(cost), _DELETION, np.uint8)
            move[1:][cost[1:] == cost[:-1] + _GAP] = _INSERTION
            move[1:][cost[1:] == diagonal] = _DIAGONAL
        else:
            branches = np.stack([costs[earlier] for earlier in node.follows])
            cost, move = branches.min(axis=0), branches.argmin(axis=0)
        costs[at] = cost
        moves.append(move)
        for earlier in node.follows:
            if last_use[earlier] == at:
                costs.pop(earlier, None)
    return moves
