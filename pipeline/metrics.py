"""The rates that are trended and watched. Each is one count over another, in an utterance or in a whole run."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from werwatch.pipeline import arrays
from werwatch.pipeline.scoring.counts import flaws


@dataclass(frozen=True)
class Metric:
    """`count` and `size` name attributes of `Counts`. With no `label` it is the test set's WER, CER or MER."""

    count: str
    size: str
    label: str | None = None

    def by_utterance(self, rows: pa.Table) -> tuple[arrays.Floats, arrays.Floats]:
        """The count and the size of each scored utterance."""
        return by_utterance(rows, self.count), by_utterance(rows, self.size)


def by_utterance(rows: pa.Table, name: str) -> arrays.Floats:
    """What each scored utterance adds to one attribute of `Counts`."""
    match name:
        case "utterances":
            return np.ones(len(rows))
        case "sentence_errors":
            values = arrays.to_numpy(rows["errors"]) > 0
        case "missing" | "empty":
            values = flaws(rows)[name]
        case _:
            values = arrays.to_numpy(rows[name])
    return values.astype(np.float64)


ERROR_RATE = Metric("errors", "ref_tokens")
SENTENCE_ERROR_RATE = Metric("sentence_errors", "utterances", "SER")

METRICS = {"error_rate": ERROR_RATE, "sentence_error_rate": SENTENCE_ERROR_RATE}
