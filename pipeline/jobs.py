"""The record of a team's own decode commands."""

import datetime
from dataclasses import dataclass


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
