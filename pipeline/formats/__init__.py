"""Reads references and outputs in the formats that teams already have."""

from collections.abc import Callable
from typing import NamedTuple

from werwatch.pipeline.formats import (
    corpora,
    delimited,
    icefall,
    lines,
    nist,
    parquet,
    recordings,
    records,
    spreadsheet,
)
from werwatch.pipeline.formats.source import Source
from werwatch.pipeline.formats.transcripts import Transcripts


class Format(NamedTuple):
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Transcripts]
    can_hold_both_sides: bool = False


# The first format that recognises a source reads it, so the more particular ones come first.
FILE_FORMATS = {
    "parquet": Format(parquet.recognises, parquet.read, can_hold_both_sides=True),
    "xlsx": Format(spreadsheet.recognises, spreadsheet.read, can_hold_both_sides=True),
    "recording": Format(recordings.is_recording, recordings.read_recording),
    "json": Format(records.recognises, records.read, can_hold_both_sides=True),
    "icefall": Format(icefall.recognises, icefall.read, can_hold_both_sides=True),
    "stm": Format(nist.is_stm, nist.read_stm),
    "ctm": Format(nist.is_ctm, nist.read_ctm),
    "trn": Format(nist.is_trn, nist.read_trn),
    "table": Format(delimited.recognises, delimited.read, can_hold_both_sides=True),
    "kaldi": Format(lines.has_ids, lines.read_kaldi),
    "plain": Format(lambda source: True, lines.read_plain),
}
FOLDER_FORMATS = {
    "kaldi": Format(corpora.is_kaldi, corpora.read_kaldi),
    "librispeech": Format(corpora.is_librispeech, corpora.read_librispeech),
    "aishell": Format(corpora.is_aishell, corpora.read_aishell),
    "commonvoice": Format(corpora.is_common_voice, corpora.read_common_voice),
    "recording": Format(lambda source: True, recordings.read_folder),
}
_ALIASES = {"csv": "table", "tsv": "table", "jsonl": "json", "srt": "recording", "vtt": "recording", "nlp": "recording"}


def read(source: Source) -> Transcripts:
    formats = FOLDER_FORMATS if source.path.is_dir() else FILE_FORMATS
    if wanted := source.options.format:
        chosen = formats.get(_ALIASES.get(wanted.lower(), wanted.lower()))
        if chosen is None:
            raise source.error(f'it cannot be read as "{wanted}"; choose from {", ".join(formats)}')
    else:
        chosen = next(candidate for candidate in formats.values() if candidate.recognises(source))
    if source.shares_file and not chosen.can_hold_both_sides:
        raise source.error("this holds only one side; give a file of outputs too")
    return chosen.read(source)
