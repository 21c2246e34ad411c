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

_OF_ONE_SEGMENT = ("id", "text", "start", "end", "duration", "offset", "start_time", "end_time")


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


def join(name: str, columns: Mapping[str, pa.Array], starts: arrays.Floats) -> Transcripts:
    """Join the rows of each id in order of `starts`. Metadata is kept where a recording's segments agree on it."""
    recordings = columns["id"].dictionary_encode()
    codes = arrays.to_numpy(recordings.indices)
    order = arrays.from_numpy(np.lexsort((starts, codes)))
    bounds = arrays.offsets_of(np.bincount(codes))
    texts = pa.LargeListArray.from_arrays(arrays.from_numpy(bounds), columns["text"].take(order))
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pc.binary_join(texts, arrays.string(" "))))
    joined = {"id": recordings.dictionary, "text": pc.binary_join(words, arrays.string(" "))}
    for column in (column for column in columns if column not in _OF_ONE_SEGMENT and len(codes)):
        values = columns[column].take(order)
        kinds = arrays.to_numpy(pc.dictionary_encode(values, null_encoding="encode").indices)
        agreed = np.minimum.reduceat(kinds, bounds[:-1]) == np.maximum.reduceat(kinds, bounds[:-1])
        if agreed.any():
            joined[column] = values.take(arrays.from_numpy(bounds[:-1], agreed))
    segments = arrays.table({"id": columns["id"], "text": columns["text"], "start": arrays.from_numpy(starts)})
    return Transcripts(name, arrays.table(joined), segments=segments)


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
    return join(transcripts.name, columns | {"id": recordings}, starts).with_note("segments were joined by recording")


def without_unscored(outputs: Transcripts, references: Transcripts) -> Transcripts:
    """Drop the output's segments that start where the reference says not to score."""
    if outputs.segments is None or UNSCORED not in references.metadata_columns:
        return outputs
    ids, starts = outputs.segments["id"], arrays.to_numpy(outputs.segments["start"])
    kept = np.ones(len(starts), np.bool_)
    for recording, spans in zip(references.ids.to_pylist(), references.table[UNSCORED].to_pylist(), strict=True):
        own = arrays.to_numpy(pc.equal(pc.utf8_lower(ids), arrays.string(recording.lower())))
        for span in (spans or "").split():
            begin, end = map(float, span.split("-"))
            kept &= ~(own & (starts >= begin) & (starts < end))
    texts = pc.if_else(arrays.from_numpy(kept), arrays.contiguous(outputs.segments["text"]), arrays.string(""))
    return join(outputs.name, {"id": arrays.contiguous(ids), "text": texts}, starts)
