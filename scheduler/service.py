"""Runs the pipeline, decode jobs and deliveries on their schedules, in the background."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, tzinfo
from functools import partial
from typing import Any, Self

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.interval import IntervalTrigger
from filelock import FileLock, Timeout

from werwatch.pipeline import Workspace, cron, status
from werwatch.pipeline.alerts import outbox
from werwatch.pipeline.alerts.notice import Notice
from werwatch.pipeline.errors import WerwatchError
from werwatch.pipeline.jobs import JobRun
from werwatch.pipeline.settings import Settings
from werwatch.scheduler import cycle, decoding, delivery, monitoring

log = logging.getLogger(__name__)

_BEAT_SECONDS = 2
_HEARTBEAT_SECONDS = 60
_UNLISTED = ("beat", "heartbeat", "channel ")


class AlreadyRunningError(WerwatchError):
    """Another scheduler has this workspace."""


class Crontab(BaseTrigger):  # type: ignore[misc]
    def __init__(self, expression: str, zone: tzinfo) -> None:
        self._expression, self._zone = expression, zone

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        # In UTC, because local times in the repeated hour compare as equal.
        return cron.following(self._expression, (previous_fire_time or now).astimezone(self._zone)).astimezone(UTC)


class Service:
    """A context manager. It catches up on entry, and on exit finishes the file in hand and commits."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._stopping = threading.Event()
        self._settings: Settings | None = None
        self._faults: dict[str, str] = {}
        self._exits = ExitStack()
        self._beating = threading.Lock()
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(64)},  # a task never waits for a thread behind long jobs
            job_defaults={"misfire_grace_time": None, "coalesce": True},  # by default, one second late is dropped
        )

    def __enter__(self) -> Self:
        settings, folder = self._workspace.settings, self._workspace.store.folder
        with ExitStack() as exits:
            try:
                exits.enter_context(FileLock(folder / "scheduler.lock", timeout=0))
            except Timeout:
                raise AlreadyRunningError(f"a scheduler is already running in {self._workspace.path}") from None
            if settings.schedule.status_port:
                exits.enter_context(monitoring.serving(self._workspace, settings.schedule.status_port))
            exits.callback(status.record_beat, folder, {}, stopped=True)
            self._scheduler.start(paused=True)
            exits.callback(self._scheduler.shutdown)
            exits.callback(self._stop)
            self._add("beat", self._beat, IntervalTrigger(seconds=_BEAT_SECONDS))
            self._beat()
            self._scheduler.resume()
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.close()

    def _stop(self) -> None:
        with self._beating:
            self._stopping.set()

    def _beat(self) -> None:
        """Follow any change in the settings, and show that the scheduler is alive."""
        # APScheduler holds its lock while it waits for tasks to end, so a beat must not ask for it once stopping.
        with self._beating:
            if self._stopping.is_set():
                return
            self._attempt("settings", self._follow_settings)
            zone = (self._settings or Settings()).schedule.zone
            listed = [task for task in self._scheduler.get_jobs() if not task.id.startswith(_UNLISTED)]
            schedule = {task.id: f"{task.next_run_time.astimezone(zone):%Y-%m-%d %H:%M:%S} {zone}" for task in listed}
            faults = [fault for name, fault in self._faults.copy().items() if name not in ("heartbeat", "pipeline")]
            status.record_beat(self._workspace.store.folder, schedule, faults)

    def _follow_settings(self) -> None:
        """If they cannot be read, the last good schedule stands."""
        if (settings := self._workspace.settings) != self._settings:
            self._faults.clear()
            self._plan(settings)
            self._settings = settings

    def _plan(self, settings: Settings) -> None:
        workspace, schedule = self._workspace, settings.schedule
        for task in self._scheduler.get_jobs():
            if task.id != "beat":
                task.remove()
        often = IntervalTrigger(seconds=schedule.every_seconds)
        self._add(
            "pipeline", self._score, Crontab(schedule.cron, schedule.zone) if schedule.cron else often, at_once=True
        )
        for name in settings.channels:
            self._add(
                f"channel {name}",
                partial(self._deliver, name),
                IntervalTrigger(seconds=min(schedule.every_seconds, 10)),
            )
        if schedule.heartbeat_url_env:
            self._add("heartbeat", self._send_heartbeat, IntervalTrigger(seconds=_HEARTBEAT_SECONDS), at_once=True)
        for name, job in settings.jobs.items():
            starts = [each.started_at for each in workspace.store.all(JobRun, job=name)]
            if decoding.unfinished(workspace, name).exists():
                starts = [datetime(2000, 1, 1)]  # it was cut short, so it is as good as missed
            self._add_cron(f"job {name}", partial(self._decode, name), Crontab(job.cron, schedule.zone), starts)
        if schedule.digest:
            sendings = [notice.created_at for notice in workspace.store.all(Notice, action="digest")]
            digest = partial(outbox.add_digests, workspace.store, settings)
            self._add_cron("digest", digest, Crontab(schedule.digest, schedule.zone), sendings)

    def _add_cron(self, name: str, task: Callable[[], object], trigger: Crontab, earlier: list[datetime]) -> None:
        """A task whose time came while no scheduler was running runs once now."""
        moment = datetime.now(UTC)
        was_missed = bool(earlier) and trigger.get_next_fire_time(earlier[-1].replace(tzinfo=UTC), moment) < moment
        self._add(name, task, trigger, at_once=was_missed and self._settings is None)

    def _add(self, name: str, task: Callable[[], object], trigger: BaseTrigger, at_once: bool = False) -> None:
        start = {"next_run_time": datetime.now(UTC)} if at_once else {}
        self._scheduler.add_job(self._attempt, trigger, (name, task), id=name, **start)

    def _attempt(self, name: str, task: Callable[[], object]) -> None:
        """A fault that lasts is logged once, not at every try."""
        try:
            task()
        except InterruptedError:
            return
        except WerwatchError as error:
            if self._faults.get(name) != str(error):
                log.error("%s: %s", name, error)
            self._faults[name] = str(error)
        else:
            self._faults.pop(name, None)

    def _until_stopped(self, items: Sequence[Any], description: str) -> Iterator[Any]:
        for item in items:
            if self._stopping.is_set():
                raise InterruptedError
            yield item

    def _score(self) -> None:
        for line in cycle.score_inbox(self._workspace, self._until_stopped, by_hand=False).lines():
            log.info("%s", line)

    def _decode(self, name: str) -> None:
        log.info('The job "%s" has started', name)
        log.info(
            'The job "%s" %s', name, decoding.run_job(self._workspace, name, self._stopping).failure or "has finished"
        )

    def _deliver(self, channel: str) -> None:
        if failure := delivery.deliver_on(self._workspace, channel):
            log.error("%s", failure)

    def _send_heartbeat(self) -> None:
        if status.read(self._workspace.store.folder).trouble is None:
            for failure in cycle.send_heartbeat(self._workspace):
                raise WerwatchError(failure)
