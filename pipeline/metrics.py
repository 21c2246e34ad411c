"""The rates that are trended and watched. Each is one count over another, in an utterance or in a whole run."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from werwatch.pipeline import arrays
from werwatch.pipeline.scoring.counts import Counts


@dataclass(frozen=True)
class Metric:
    """`count` and `size` name attributes of `Counts`. With no `label` it is the test set's WER, CER or MER."""

    count: str
    size: str
    label: str | None = None

    def of(self, counts: Counts) -> float | None:
        size: int = getattr(counts, self.size)
        return getattr(counts, self.count) / size if size else None

    def by_utterance(self, rows: pa.Table) -> tuple[arrays.Floats, arrays.Floats]:
        """The count and the size of each scored utterance."""
        return _column(rows, self.count), _column(rows, self.size)


def _column(rows: pa.Table, name: str) -> arrays.Floats:
    if name == "utterances":
        return np.ones(len(rows))
    values = arrays.to_numpy(rows["errors"]) > 0 if name == "sentence_errors" else arrays.to_numpy(rows[name])
    return values.astype(np.float64)


ERROR_RATE = Metric("errors", "ref_tokens")
SENTENCE_ERROR_RATE = Metric("sentence_errors", "utterances", "SER")

METRICS = {"error_rate": ERROR_RATE, "sentence_error_rate": SENTENCE_ERROR_RATE}
