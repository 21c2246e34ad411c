"""Incidents, their history, and what the detector made of each run."""

from dataclasses import asdict, dataclass
from datetime import date, datetime
from typing import Any, Literal

from werwatch.pipeline.run import Series
from werwatch.pipeline.wording import listed

Kind = Literal["regression", "data"]
Severity = Literal["warning", "critical"]
State = Literal["open", "acknowledged", "snoozed", "resolved", "accepted", "closed", "withdrawn"]
Status = Literal["baseline", "healthy", "regressed", "unsound"]

ACTIVE: tuple[State, ...] = ("open", "acknowledged", "snoozed")


@dataclass(frozen=True, kw_only=True)
class Episode:
    """A stretch of a series in which something was wrong, as the detector finds it. Dates are run dates."""

    kind: Kind
    rule: str
    """step, repeat, drift or ceiling for a regression; partial, empty, looping, unreadable, late or stale for data."""
    severity: Severity
    summary: str
    opened_on: date
    onset: date
    """When the change most likely began, which can be before there was enough evidence of it."""
    ended_on: date | None = None
    worsenings: int = 0
    """How often it has grown markedly worse. The fields below describe the last time, or else the opening."""
    metric: str | None = None
    slice_column: str | None = None
    slice_value: str | None = None
    value: float | None = None
    baseline: float | None = None
    threshold: float | None = None
    """The line that `value` crossed."""
    p_value: float | None = None
    version: str | None = None
    """The version that came in at the onset, if one did."""
    run_id: int | None = None
    baseline_run_id: int | None = None


@dataclass(frozen=True, kw_only=True)
class Incident(Episode):
    """An episode with an identity, and what people have done about it."""

    incident_id: int
    testset: str
    system: str
    state: State
    snoozed_until: date | None = None

    @property
    def series(self) -> Series:
        return Series(self.testset, self.system)

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    @property
    def title(self) -> str:
        what = "Regression" if self.kind == "regression" else "Data problem"
        return f"{what} in {self.series}: {self.state}" + (f", {self.severity}" if self.is_active else "")

    @property
    def story(self) -> str:
        """The summary, and when it happened."""
        events = [f"began on {self.onset}" + (f" with version {self.version}" if self.version else "")]
        events += [f"was found on {self.opened_on}"] if self.opened_on != self.onset else []
        events += [f"ended on {self.ended_on}"] if self.ended_on else []
        return f"{self.summary.rstrip('.')}. It {listed(events)}."

    def __str__(self) -> str:
        return f"Incident {self.incident_id}. {self.title}. {self.story}"

    def as_dict(self) -> dict[str, Any]:
        first = ("incident_id", "kind", "state", "testset", "system", "opened_on", "summary")
        return dict.fromkeys(first) | asdict(self)


@dataclass(frozen=True)
class Event:
    """One entry in an incident's history, which is only ever added to. `actor` is None for werwatch itself."""

    event_id: int
    incident_id: int
    happened_at: datetime
    action: str
    actor: str | None
    note: str


@dataclass(frozen=True)
class Judgement:
    """The baseline that a run was held to, and the error rate at which it alone would have opened an incident."""

    run_id: int
    status: Status
    baseline: float | None = None
    sentence_baseline: float | None = None
    threshold: float | None = None
    baseline_run_id: int | None = None
