"""Limits on input, set well above real use so that a wrong file is refused before it exhausts memory."""

FILE_BYTES = 1 << 30
"""One file or folder, both as stored and once decompressed."""

SPREADSHEET_BYTES = 1 << 28
"""An xlsx file once unzipped; its cells take many times their size in memory."""

SPREADSHEET_CELLS = 10_000_000

CELLS = 100_000_000
"""Rows times columns in a table."""

ROWS = 20_000_000
"""Lines, rows or records in one file."""

COLUMNS = 1_000
"""Columns of a table, or different keys in the records of a JSON file."""

UTTERANCE_BYTES = 2_000_000
"""One utterance in UTF-8: about 35 hours of English speech."""

NESTING = 64
"""Depth of JSON values."""

WHISPER_DIGITS = 1_000
"""Digits in a row under the `whisper` profile, whose normaliser fails on very long numbers."""

SCLITE_CELLS = 400_000_000
"""Reference tokens times output tokens in one utterance under the `sclite` profile, which needs a byte for each."""
