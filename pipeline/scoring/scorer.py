"""Normalises and aligns pairs of texts: in batches for counts, one at a time for diffs."""

import os
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np
import pyarrow as pa

from werwatch.pipeline import arrays
from werwatch.pipeline.arrays import Integers
from werwatch.pipeline.scoring import alignment, readings, sclite
from werwatch.pipeline.scoring.alignment import Step
from werwatch.pipeline.text.encoder import NEEDS_CONTEXT, Encoded, Encoder
from werwatch.pipeline.text.normalisation import Normalisation
from werwatch.pipeline.text.script import Script

Result = TypeVar("Result")

_BATCH_BYTES = 2 << 20
_MOST_THREADS = 4
_LARGEST_VOCABULARY = 200_000
"""An encoder is replaced at this size, which leaves code points for all the tokens that one more batch can bring."""


class Scorer:
    """Scores texts under one normalisation. `script` is that of the references. Threads may share a scorer."""

    def __init__(self, normalisation: Normalisation, script: Script = "words") -> None:
        self._normalisation = normalisation
        self._mandarin = script != "words"
        self._as_sclite = normalisation.profile == "sclite"
        self._thread = threading.local()

    def tokens(self, text: str) -> list[str]:
        """The tokens that a reference with this text is given."""
        encoder = self._encoder()
        return encoder.decode(encoder.finish([encoder.encode(text).codes])[0])

    def align(self, ref: str, hyp: str) -> list[Step]:
        encoder = self._encoder()
        reference = encoder.encode(ref)
        ref, hyp = encoder.finish([reference.codes, readings.settle(reference, encoder.encode(hyp))])
        if self._as_sclite:
            steps = sclite.align(ref, hyp, encoder.encode_tokens(sclite.MARKS))
        else:
            steps = alignment.align(ref, hyp)
        token = dict(zip(ref + hyp, encoder.decode(ref + hyp), strict=True)) | {"": ""}
        return [Step(step.operation, token[step.ref], token[step.hyp]) for step in steps]

    def count(self, refs: pa.Array, hyps: pa.Array) -> Integers:
        """Reference tokens, substitutions, deletions and insertions: four rows, with a column for each pair."""
        return np.hstack(self._in_batches(self._count, refs, hyps))

    def confusions(self, refs: pa.Array, hyps: pa.Array) -> Counter[tuple[str, str]]:
        """How often each reference token was taken for each other. A deletion or an insertion has an empty side."""
        return sum(self._in_batches(self._confusions, refs, hyps), Counter())

    def holds(self, texts: pa.Array, phrase: str) -> arrays.Mask:
        """Which texts have the phrase among their tokens, once both are normalised."""

        def search(encoder: Encoder, encoded: list[str], _: list[str]) -> list[bool]:
            wanted = encoder.finish([encoder.encode(phrase).codes])[0]
            return [bool(wanted) and wanted in codes for codes in encoded]

        return np.array(list(chain.from_iterable(self._in_batches(search, texts, texts))), np.bool_)

    def _count(self, encoder: Encoder, refs: list[str], hyps: list[str]) -> Integers:
        if self._as_sclite:
            return sclite.count(refs, hyps, encoder.encode_tokens(sclite.MARKS))
        return alignment.count(refs, hyps)

    def _confusions(self, encoder: Encoder, refs: list[str], hyps: list[str]) -> Counter[tuple[str, str]]:
        if self._as_sclite:
            marks = encoder.encode_tokens(sclite.MARKS)
            steps = (step for pair in zip(refs, hyps, strict=True) for step in sclite.align(*pair, marks))
            found = Counter((step.ref, step.hyp) for step in steps if step.operation != "match")
        else:
            found = Counter(chain.from_iterable(map(alignment.edits, refs, hyps)))
        return Counter(
            {("".join(encoder.decode(ref)), "".join(encoder.decode(hyp))): n for (ref, hyp), n in found.items()}
        )

    def _in_batches(
        self, measure: Callable[[Encoder, list[str], list[str]], Result], refs: pa.Array, hyps: pa.Array
    ) -> list[Result]:
        def run(rows: slice) -> Result:
            encoder = self._encoder()
            return measure(encoder, *_encode_pairs(encoder, refs[rows], hyps[rows]))

        sizes = arrays.layout(refs)[1] + arrays.layout(hyps)[1]
        if sizes[-1] <= _BATCH_BYTES:
            return [run(slice(None))]
        starts = np.searchsorted(sizes, np.arange(0, sizes[-1], _BATCH_BYTES))
        batches = [slice(*bounds) for bounds in pairwise(np.unique([*starts, len(refs)]).tolist())]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            return list(pool.map(run, batches))

    def _encoder(self) -> Encoder:
        encoder: Encoder | None = getattr(self._thread, "encoder", None)
        if encoder is None or encoder.vocabulary_size > _LARGEST_VOCABULARY:
            encoder = self._thread.encoder = Encoder(self._normalisation, self._mandarin)
        return encoder


def _encode_pairs(encoder: Encoder, ref_texts: pa.Array, hyp_texts: pa.Array) -> tuple[list[str], list[str]]:
    encoded = encoder.encode_many(pa.concat_arrays([ref_texts, hyp_texts]))
    refs, hyps = encoded[: len(ref_texts)], encoded[len(ref_texts) :]

    def in_context(codes: str, text: pa.Scalar) -> Encoded:
        return encoder.encode_in_context(text.as_py()) if NEEDS_CONTEXT in codes else Encoded(codes, [])

    if NEEDS_CONTEXT in "".join(encoded):
        for row, (ref, hyp) in enumerate(zip(refs, hyps, strict=True)):
            if NEEDS_CONTEXT in ref or NEEDS_CONTEXT in hyp:
                reference = in_context(ref, ref_texts[row])
                refs[row], hyps[row] = reference.codes, readings.settle(reference, in_context(hyp, hyp_texts[row]))
    return encoder.finish(refs), encoder.finish(hyps)
