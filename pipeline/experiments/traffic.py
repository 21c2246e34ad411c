"""Labelled traffic: utterances with their arm, unit, reference and output."""

import datetime
import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from werwatch.pipeline import arrays, formats
from werwatch.pipeline.errors import InputError
from werwatch.pipeline.formats import columns
from werwatch.pipeline.formats.source import ReadOptions, Source
from werwatch.pipeline.formats.transcripts import Transcripts
from werwatch.pipeline.pairing import Pairing, pair
from werwatch.pipeline.scores import Marker
from werwatch.pipeline.scoring.counts import COUNT_COLUMNS
from werwatch.pipeline.text.normalisation import Normalisation

FOLDER = "experiments"
"""Stands in a test set's place in the inbox, with the experiment's name in the system's."""

SCORED = (*COUNT_COLUMNS, "errors")

_ARM_COLUMNS = ("arm", "variant", "group", "bucket", "分组", "实验组")


@dataclass(frozen=True, kw_only=True)
class Batch:
    """One stored file of an experiment's traffic. A day can have several, told apart by `part`."""

    batch_id: int
    experiment: str
    date: datetime.date
    part: str | None
    source: str
    superseded: bool
    content_hash: str
    signature: str
    file: str
    utterances: int


def read(path: str | Path, unit: str | None, options: ReadOptions) -> Transcripts:
    """The references as `text`, with `hyp`, `arm` and any other columns as metadata."""
    source = Source(Path(path), "ref", options)
    traffic, outputs = formats.read(source), formats.read(replace(source, side="hyp", shares_file=True))
    arm = next((name for name in _ARM_COLUMNS if name in traffic.metadata_columns), None)
    if arm is None:
        raise InputError(f'{path}: there is no "arm" column, or it is empty')
    # The outputs' own column, if it had an unusual name, would otherwise pass for metadata.
    spare = [
        name for name in traffic.metadata_columns if name in (arm, *SCORED) or name not in outputs.metadata_columns
    ]
    arms = arrays.contiguous(traffic.table[arm])
    traffic = (
        replace(traffic, table=traffic.table.drop_columns(spare))
        .with_column("arm", arms)
        .with_column("hyp", arrays.contiguous(pair(traffic, outputs).matched["text"]))
    )
    for name in ("arm", *([unit_column(traffic.table, unit, str(path))] if unit else [])):
        if traffic.table[name].null_count:
            first = traffic.ids.filter(pc.is_null(traffic.table[name]))[0]
            raise InputError(f'{path}: utterance "{first}" has no {name}; every one needs an arm and a unit')
    return traffic


def unit_column(table: pa.Table, unit: str, where: str) -> str:
    """The name under which a unit's column is held, since reading renames the speaker's."""
    for name in (columns.tidy(unit), *(["speaker"] if columns.is_speaker(unit) else [])):
        if name in table.column_names:
            return name
    others = [name for name in table.column_names if name not in ("text", "hyp", "arm", *SCORED)]
    raise InputError(f'{where}: there is no column "{unit}" to take as the unit; there are {", ".join(others)}')


def score(traffic: Transcripts, normalisation: Normalisation) -> pa.Table:
    """The traffic's columns, and the counts."""
    outputs = arrays.table({"id": traffic.ids, "text": traffic.table["hyp"]})
    rows = Marker(traffic, normalisation).score_pairs(Pairing(outputs, outputs[:0])).rows
    own = {name: traffic.table[name] for name in traffic.table.column_names}
    return arrays.table(own | {name: rows[name] for name in SCORED})


def file_name(content_hash: str, signature: str) -> str:
    return hashlib.sha256(f"{content_hash} {signature}".encode()).hexdigest()[:20]
