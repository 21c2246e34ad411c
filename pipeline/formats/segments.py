"""Timed segments, joined into one utterance a recording."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from werwatch.pipeline import arrays
from werwatch.pipeline.formats.source import Source
from werwatch.pipeline.formats.transcripts import Transcripts

UNSCORED = "unscored"
"""A reference's column of `start-end` spans in seconds, in which a timed output is not scored."""

TIMED = "timed"
"""An output's column of all its segments, each a line with its start and its text, so that none is ever lost."""

_OF_ONE_SEGMENT = ("id", "text", TIMED, "start", "end", "duration", "offset", "start_time", "end_time")


def seconds(written: str) -> float:
    """Read `12.5`, `12,5`, `01:02.5` or `00:01:02,500`. Anything else is a ValueError."""
    total = 0.0
    for part in written.replace(",", ".").split(":"):
        total = total * 60 + float(part)
    if not math.isfinite(total):
        raise ValueError(written)
    return total


def times(source: Source, written: Iterable[str | None], lines: Iterable[int]) -> arrays.Floats:
    starts = []
    for value, line in zip(written, lines, strict=True):
        try:
            starts.append(seconds(value or ""))
        except ValueError:
            raise source.error(f'"{value or ""}" is not a time in seconds', int(line)) from None
    return np.array(starts, np.float64)


def join(source: Source, columns: Mapping[str, pa.Array], starts: arrays.Floats) -> Transcripts:
    """Join the rows of each id in order of `starts`."""
    if source.side == "hyp":
        timed = (
            f"{start!r} {' '.join(text.split())}"
            for start, text in zip(starts.tolist(), columns["text"].to_pylist(), strict=True)
        )
        columns = {**columns, TIMED: arrays.strings(timed)}
    return _join(source.name, columns, starts)


def _join(name: str, columns: Mapping[str, pa.Array], starts: arrays.Floats) -> Transcripts:
    """Metadata is kept where a recording's segments agree on it."""
    recordings = columns["id"].dictionary_encode()
    codes = arrays.to_numpy(recordings.indices)
    order = arrays.from_numpy(np.lexsort((starts, codes)))
    bounds = arrays.offsets_of(np.bincount(codes))

    def gathered(column: str, separator: str) -> pa.Array:
        lists = pa.LargeListArray.from_arrays(arrays.from_numpy(bounds), columns[column].take(order))
        return pc.binary_join(lists, arrays.string(separator))

    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(gathered("text", " ")))
    joined = {"id": recordings.dictionary, "text": pc.binary_join(words, arrays.string(" "))}
    if TIMED in columns:
        joined[TIMED] = gathered(TIMED, "\n")
    for column in (column for column in columns if column not in _OF_ONE_SEGMENT and len(codes)):
        values = columns[column].take(order)
        kinds = arrays.to_numpy(pc.dictionary_encode(values, null_encoding="encode").indices)
        agreed = np.minimum.reduceat(kinds, bounds[:-1]) == np.maximum.reduceat(kinds, bounds[:-1])
        if agreed.any():
            joined[column] = values.take(arrays.from_numpy(bounds[:-1], agreed))
    return Transcripts(name, arrays.table(joined))


def by_recording(transcripts: Transcripts) -> Transcripts | None:
    """Utterances that name their recording and start (lhotse, Kaldi's `segments`), joined into those recordings."""
    columns = {name: arrays.contiguous(transcripts.table[name]) for name in transcripts.table.column_names}
    if not all(name in columns and not columns[name].null_count for name in ("recording_id", "start")):
        return None
    try:
        starts = np.array([seconds(start) for start in columns["start"].to_pylist()])
    except ValueError:
        return None
    recordings = columns.pop("recording_id")
    return _join(transcripts.name, columns | {"id": recordings}, starts).with_note("segments were joined by recording")


def by_channel(transcripts: Transcripts) -> Transcripts | None:
    """An stm or ctm with one channel a file, given the ids that it would have if its files had two."""
    if "channel" not in transcripts.metadata_columns or transcripts.table["channel"].null_count:
        return None
    channels = arrays.contiguous(transcripts.table["channel"])
    return transcripts.with_column("id", pc.binary_join_element_wise(transcripts.ids, channels, arrays.string("_")))


def without_unscored(outputs: pa.Table, references: pa.Table) -> pa.Table:
    """Rebuild each timed output, in the references' order, from the segments that start where it is to be scored."""
    if TIMED not in outputs.column_names:
        return outputs
    spans = references[UNSCORED].to_pylist() if UNSCORED in references.column_names else [None] * len(outputs)
    texts = []
    for text, timed, unscored in zip(outputs["text"].to_pylist(), outputs[TIMED].to_pylist(), spans, strict=True):
        segments = [line.partition(" ") for line in (timed or "").splitlines()]
        try:
            edges = [sorted(float(span.split("-")[end]) for span in (unscored or "").split()) for end in (0, 1)]
            starts = [float(start) for start, _, _ in segments]
        except (ValueError, IndexError):
            segments = []  # the user's own columns of those names
        if segments:
            is_scored = np.searchsorted(edges[0], starts, "right") == np.searchsorted(edges[1], starts, "right")
            text = " ".join(said for (_, _, said), kept in zip(segments, is_scored, strict=True) if kept and said)
        texts.append(text)
    rows = arrays.from_numpy(np.arange(len(texts)), np.array([text is not None for text in texts]))
    return outputs.set_column(
        outputs.column_names.index("text"), "text", arrays.strings(text or "" for text in texts).take(rows)
    )
