"""Aligned diffs: the reference above, and each output's tokens beneath the ones that they stand for."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import groupby

import streamlit as st

from werwatch.pipeline.scoring.alignment import Step
from werwatch.pipeline.text.script import has_han

KEY = "S: substituted. D: deleted. I: inserted. Tokens are shown as they were scored, after normalisation."

_LONG = 200
_CONTEXT = 5
_NOTHING = Step("match", "", "")


def show(alignments: Mapping[str, Sequence[Step]], caption: str = "") -> None:
    """One or more named alignments to the same reference."""
    columns = list(_columns(list(alignments.values())))
    is_dense = sum(bool(has_han(step.ref + step.hyp)) for step, *_ in columns) * 2 > len(columns)
    names = "".join(f"<span><small>{escape(name)}</small></span>" for name in ("Reference", *alignments))
    cells = "".join(_cells(columns))
    kind = 'class="diff dense" lang="zh"' if is_dense else 'class="diff"'
    st.html(f'<p class="aside">{escape(caption)}</p><div {kind}><span class="names">{names}</span>{cells}</div>')


def _columns(alignments: list[Sequence[Step]]) -> Iterator[list[Step]]:
    """Merge the alignments on their reference tokens. An insertion in one leaves a gap in the others."""
    remaining = [list(reversed(steps)) for steps in alignments]
    while any(remaining):
        inserting = [bool(steps) and steps[-1].operation == "insertion" for steps in remaining]
        yield [
            steps.pop() if steps and (inserts or not any(inserting)) else _NOTHING
            for steps, inserts in zip(remaining, inserting, strict=True)
        ]


def _cells(columns: list[list[Step]]) -> Iterator[str]:
    for is_right, group in groupby(columns, lambda column: all(step.operation == "match" for step in column)):
        stretch = list(group)
        if is_right and len(columns) > _LONG and (skipped := len(stretch) - 2 * _CONTEXT) > _CONTEXT:
            yield from map(_cell, stretch[:_CONTEXT])
            yield f'<span><span class="skipped">[{skipped} right]</span></span>'
            stretch = stretch[-_CONTEXT:]
        yield from map(_cell, stretch)


def _cell(column: list[Step]) -> str:
    rows = [f"<span>{escape(max(step.ref for step in column))}</span>"]
    for operation, _, hyp in column:
        mark = "" if operation == "match" else f"<sup>{operation[0].upper()}</sup>"
        rows.append(f'<span class="{operation}">{escape(hyp) or ("–" if mark else "")}{mark}</span>')
    return f"<span>{''.join(rows)}</span>"
