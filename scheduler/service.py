"""Runs the pipeline on a schedule, in the background."""

import logging
import threading
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, Self

from apscheduler.schedulers.background import BackgroundScheduler
from filelock import FileLock, Timeout

from werwatch.pipeline.errors import WerwatchError
from werwatch.pipeline.workspace import Workspace

log = logging.getLogger(__name__)


class AlreadyRunningError(WerwatchError):
    """Another scheduler has this workspace."""


class Service:
    """A context manager. It catches up on entry, and on exit finishes the file in hand and commits."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = FileLock(workspace.store.folder / "scheduler.lock")
        self._stopping = threading.Event()
        self._last_fault = ""
        # By default APScheduler drops a job that is over a second late.
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True})

    def __enter__(self) -> Self:
        every = self._workspace.settings.schedule.every_seconds
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise AlreadyRunningError(f"a scheduler is already running in {self._workspace.path}") from None
        self._scheduler.add_job(self._run_pipeline, "interval", seconds=every, next_run_time=datetime.now(UTC))
        self._scheduler.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._scheduler.shutdown()
        self._lock.release()

    def _until_stopped(self, items: Sequence[Any], description: str) -> Iterator[Any]:
        for item in items:
            if self._stopping.is_set():
                raise InterruptedError
            yield item

    def _run_pipeline(self) -> None:
        try:
            settle = self._workspace.settings.inbox.settle_seconds
            report = self._workspace.run(settle_seconds=settle, progress=self._until_stopped)
        except InterruptedError:
            return
        except WerwatchError as error:
            if str(error) != self._last_fault:
                log.error("%s", error)
            self._last_fault = str(error)
            return
        self._last_fault = ""
        for line in report.lines():
            log.info("%s", line)
