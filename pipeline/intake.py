"""Scores whatever in the inbox is new or changed. The caller holds the scoring lock."""

import hashlib
import logging
import time
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from functools import partial

from werwatch.pipeline.errors import InputError, StoreError
from werwatch.pipeline.experiments import stored, traffic
from werwatch.pipeline.experiments.traffic import Batch
from werwatch.pipeline.formats.source import printable
from werwatch.pipeline.formats.transcripts import Transcripts
from werwatch.pipeline.inbox import Entry, Inbox, InboxRecord
from werwatch.pipeline.marking import Marked, RunMarker, add_runs
from werwatch.pipeline.revisions import Progress
from werwatch.pipeline.run import Arrival, Run, Series
from werwatch.pipeline.settings import Settings
from werwatch.pipeline.store.store import Store, now

log = logging.getLogger(__name__)

_BATCH_SECONDS = 3


@dataclass
class Intake:
    """What one pass over the inbox did."""

    scored: list[Run] = field(default_factory=list)
    traffic: list[Batch] = field(default_factory=list)
    rejected: list[InboxRecord] = field(default_factory=list)
    """Every file in the inbox that cannot be scored, whether it was tried now or before."""
    newly_rejected: list[InboxRecord] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    """Files that are still being written."""
    unchanged: int = 0


class InboxReader:
    def __init__(self, store: Store, settings: Settings, inbox: Inbox) -> None:
        self._store, self._settings, self._inbox = store, settings, inbox
        self._testsets = store.testsets()
        self._names = {name.casefold(): name for name in (*self._testsets, traffic.FOLDER)}
        self._known = {record.path: record for record in store.all(InboxRecord)}
        self._markers: dict[str, RunMarker] = {}
        self._batch: list[tuple[InboxRecord, Marked | Batch | None]] = []
        self._result = Intake()

    def read(self, settle_seconds: float, decoding: Container[Series], progress: Progress) -> Intake:
        """The files of a series that a job is `decoding` wait, however still they are."""
        entries = [self._with_testset_name(entry) for entry in self._inbox.scan()]
        fresh = [entry for entry in entries if not self._is_known(entry)]
        self._result.unchanged = len(entries) - len(fresh)
        open_files = self._inbox.files_open_for_writing() if fresh else set()
        committed = time.monotonic()
        try:
            for entry in progress(fresh, "Scoring"):
                if entry.is_being_written(settle_seconds, open_files) or (
                    entry.arrival and entry.arrival.series in decoding
                ):
                    self._result.waiting.append(entry.name)
                else:
                    self._take(entry)
                if time.monotonic() - committed > _BATCH_SECONDS:
                    self._commit()
                    committed = time.monotonic()
        finally:
            self._commit()
        self._forget_removed({entry.name for entry in entries})
        return self._result

    def _with_testset_name(self, entry: Entry) -> Entry:
        if entry.arrival and (name := self._names.get(entry.arrival.testset.casefold())):
            return replace(entry, arrival=replace(entry.arrival, testset=name))
        return entry

    def _context(self, entry: Entry, rejected: bool) -> str:
        """A file is read again when its settings change, and a rejected one also when its test set does."""
        facts: list[object] = [entry.arrival, entry.fault]
        if (arrival := entry.arrival) and arrival.testset == traffic.FOLDER:
            experiment = self._settings.experiments.get(arrival.system)
            facts.append(experiment and (experiment.read_options, rejected and experiment.unit))
        elif arrival:
            testset = self._testsets.get(arrival.testset)
            facts += [self._settings.read_options(*arrival.series), rejected and testset and testset.signature]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def _is_known(self, entry: Entry) -> bool:
        old = self._known.get(entry.name)
        return old is not None and (old.stamp, old.context) == (entry.stamp, self._context(entry, bool(old.cause)))

    def _take(self, entry: Entry) -> None:
        old, arrival = self._known.get(entry.name), entry.arrival
        content_hash, marked, cause = old.content_hash if old else None, None, entry.fault
        try:
            if arrival:
                content_hash, marked = self._mark(entry, arrival, old)
        except InputError as error:
            cause = printable(str(error)).replace(printable(entry.path), entry.name)
        except StoreError:
            raise
        except Exception as error:  # whatever one file does, the others are still scored
            log.exception("%s could not be scored", entry.path)
            cause = f"werwatch failed on this file ({error!r}); please report it"
        if entry.stamp and entry.has_changed():
            self._result.waiting.append(entry.name)
            return
        record = InboxRecord(
            path=entry.name,
            stamp=entry.stamp,
            context=self._context(entry, bool(cause)),
            content_hash=content_hash,
            testset=arrival.testset if arrival else None,
            system=arrival.system if arrival else None,
            date=arrival.date if arrival else None,
            cause=cause and (cause if cause.startswith(entry.name) else f"{entry.name}: {cause}"),
            seen_at=now(),
        )
        self._batch.append((record, marked))

    def _mark(self, entry: Entry, arrival: Arrival, old: InboxRecord | None) -> tuple[str, Marked | Batch | None]:
        if not (entry.path.is_file() or entry.path.is_dir()):
            raise InputError("it is neither a file nor a folder")
        mark: Callable[[Arrival, Transcripts], Marked | Batch]
        if arrival.testset == traffic.FOLDER:
            if (experiment := self._settings.experiments.get(arrival.system)) is None:
                raise InputError(f"there is no [experiments.{arrival.system}] in werwatch.toml")
            content = traffic.read(entry.path, experiment.unit, experiment.read_options)
            mark = partial(stored.mark, self._store, experiment)
        else:
            marker = self._marker(arrival.testset)
            content, mark = marker.read(entry.path, self._settings.read_options(*arrival.series)), marker.mark
        # A file that was only touched must not take its date back from a run that has superseded it.
        is_same_place = old and (old.testset, old.system, old.date) == (*arrival.series, arrival.date)
        if old and is_same_place and old.content_hash == content.content_hash:
            return content.content_hash, None
        return content.content_hash, mark(arrival, content)

    def _marker(self, testset: str) -> RunMarker:
        if testset not in self._testsets:
            raise InputError(f'there is no test set "{testset}"; add it with `werwatch testset add`')
        if testset not in self._markers:
            self._markers[testset] = RunMarker(self._store, self._testsets[testset])
        return self._markers[testset]

    def _commit(self) -> None:
        batch, self._batch = self._batch, []
        if batch:
            arrived = [marked for _, marked in batch if isinstance(marked, Batch)]
            with self._store.writing() as writer:
                stored.add_batches(writer, arrived)
                first_new = writer.next_id(Run)
                runs = add_runs(writer, [marked for _, marked in batch if isinstance(marked, Marked)])
                writer.put([record for record, _ in batch])
            self._known |= {record.path: record for record, _ in batch}
            scored = list({run.run_id: run for run in runs if run.run_id >= first_new}.values())
            rejected = [record for record, _ in batch if record.cause]
            self._result.scored += scored
            self._result.traffic += arrived
            self._result.newly_rejected += rejected
            self._result.unchanged += len(batch) - len(scored) - len(arrived) - len(rejected)

    def _forget_removed(self, present: set[str]) -> None:
        """A file that has been taken away is no longer a fault, and is new if it comes back. Its run stays."""
        self._result.rejected = [record for path, record in self._known.items() if record.cause and path in present]
        if gone := [path for path in self._known if path not in present]:
            with self._store.writing() as writer:
                writer.delete(InboxRecord, gone)
