"""Files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from werwatch.pipeline.errors import StoreError


@contextmanager
def published(path: Path) -> Iterator[Path]:
    """Yields a temporary path to write. It is then synced, made read-only and renamed into place."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        temporary.chmod(temporary.stat().st_mode & 0o444)
        _sync(temporary)
        temporary.replace(path)
        _sync(path.parent)
    except OSError as error:
        raise StoreError(f"{path} cannot be written ({error.strerror or error}); nothing was changed") from error
    finally:
        for leftover in (temporary, Path(f"{temporary}.wal")):
            leftover.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_table(path: Path, table: pa.Table) -> None:
    """Small indexed pages let a reader find one utterance without decoding the rest."""
    with published(path) as temporary:
        pq.write_table(table, temporary, compression="zstd", write_page_index=True, max_rows_per_page=1024)


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            return file.read(columns).combine_chunks()
    except (OSError, pa.ArrowException) as error:
        raise StoreError(f"{path} is missing or damaged ({error}); restore it from a backup") from error
