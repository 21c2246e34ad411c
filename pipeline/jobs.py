"""The record of a team's own decode commands."""

import datetime
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout


@dataclass(frozen=True, kw_only=True)
class JobRun:
    job_run_id: int
    job: str
    testset: str
    system: str
    date: datetime.date
    started_at: datetime.datetime
    seconds: float
    failure: str | None
    """How it failed, as the rest of a sentence: "exited with code 3"."""
    log: str
    next_run_id: int
    """Runs from this id on arrived after the job had ended and whatever it left had been scored."""


def folder_of(workspace: Path, job: str) -> Path:
    return workspace / "logs" / job


def lock_of(workspace: Path, job: str, timeout: float = 0) -> FileLock:
    """Held while the job runs."""
    return FileLock(folder_of(workspace, job) / ".lock", timeout=timeout)


def is_running(workspace: Path, job: str) -> bool:
    try:
        with lock_of(workspace, job):
            return False
    except Timeout:
        return True
