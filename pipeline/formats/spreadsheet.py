"""Excel workbooks."""

import io
import zipfile

import numpy as np

from werwatch.pipeline import limits
from werwatch.pipeline.formats import grid
from werwatch.pipeline.formats.records import as_text
from werwatch.pipeline.formats.source import Source
from werwatch.pipeline.formats.transcripts import Transcripts


def recognises(source: Source) -> bool:
    return source.data.startswith(b"PK\x03\x04") or source.suffix == "xlsx"


def read(source: Source) -> Transcripts:
    """Read the one sheet that has a known header or, if none has, the first with anything in it."""
    sheets = {name: rows for name, rows in _sheets(source).items() if rows}
    strengths = {name: (grid.find_header(source, rows) or (0, 0))[0] for name, rows in sheets.items()}
    strongest = [name for name in sheets if min(strengths[name], 2) == min(max(strengths.values()), 2)]
    if len(strongest) > 1 and strengths[strongest[0]]:
        raise source.error(f"the sheets {strongest} could each hold the transcripts; keep one, or save it as CSV")
    rows = sheets[strongest[0]] if strongest else []
    return grid.from_grid(source, grid.of_rows(rows), np.arange(1, len(rows) + 1))


def _sheets(source: Source) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        unzipped = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(source.data)).infolist())
        source.check(unzipped, limits.SPREADSHEET_BYTES, "bytes once unzipped")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(source.data))
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names]
        return {sheet.name: [list(map(as_text, row)) for row in sheet.to_python(False)] for sheet in sheets}
    except (zipfile.BadZipFile, CalamineError, NotImplementedError, OSError, ValueError) as error:
        raise source.error(f"this is not a readable xlsx workbook ({error})") from None
