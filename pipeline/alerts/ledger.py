"""Brings the stored incidents into line with what the detector now finds, keeping what people have done."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple, TypeVar

from werwatch.pipeline.alerts.incident import Episode, Incident
from werwatch.pipeline.run import Series

Known = TypeVar("Known", bound=Episode)


class Change(NamedTuple):
    """An incident as it now is. `action` names the change if it belongs in the incident's history."""

    incident: Incident
    action: str | None = None
    note: str = ""

    def __str__(self) -> str:
        incident = self.incident
        return f"Incident {incident.incident_id} {self.action} ({incident.kind}, {incident.series}): {self.note}"


def pair_up(known: Sequence[Known], episodes: Sequence[Episode]) -> dict[int, Known]:
    """For the place of each episode that is one already known, that one. Earlier ones in `known` are preferred."""
    unclaimed, claims = list(known), dict[int, Known]()
    # The latest episode chooses first, so that when a backfill splits one the open part keeps its acknowledgement.
    for is_same in (_opens_together, _overlaps):
        for place, episode in reversed(list(enumerate(episodes))):
            rivals = [each for each in unclaimed if each.kind == episode.kind and is_same(each, episode)]
            if place not in claims and rivals:
                claims[place] = rivals[0]
                unclaimed.remove(rivals[0])
    return claims


def reconcile(series: Series, stored: Sequence[Incident], episodes: Sequence[Episode], next_id: int) -> list[Change]:
    claims = pair_up(
        sorted(stored, key=lambda each: (each.state == "withdrawn", not each.is_active, each.state == "open")), episodes
    )
    changes = []
    for place, episode in enumerate(episodes):
        if place in claims:
            changes += _update(claims[place], episode)
            continue
        incident = Incident(
            **vars(episode), incident_id=next_id, testset=series.testset, system=series.system, state="open"
        )
        changes.append(Change(incident, "opened", episode.summary))
        changes += _update(incident, episode)
        next_id += 1
    return changes + [change for incident in stored if incident not in claims.values() for change in _vanish(incident)]


def _opens_together(known: Episode, episode: Episode) -> bool:
    return known.opened_on == episode.opened_on


def _overlaps(known: Episode, episode: Episode) -> bool:
    return known.opened_on < (episode.ended_on or date.max) and episode.opened_on < (known.ended_on or date.max)


def _update(old: Incident, episode: Episode) -> list[Change]:
    new = replace(old, **vars(episode))
    if replace(new, ended_on=old.ended_on) != old:
        new = replace(new, explanation=[])
    if episode.ended_on and (old.is_active or old.state == "withdrawn"):
        return [Change(replace(new, state="resolved", snoozed_until=None), "resolved", f"Ended on {episode.ended_on}.")]
    if not episode.ended_on and old.state in ("resolved", "withdrawn", "accepted"):
        return [Change(replace(new, state="open"), "reopened", episode.summary)]
    if not episode.ended_on and episode.worsenings > old.worsenings:
        return [Change(replace(new, state="open", snoozed_until=None), "worsened", episode.summary)]
    return [Change(new)] if new != old else []


def _vanish(incident: Incident) -> list[Change]:
    """The runs no longer show this incident. A fault in the data did happen; a regression, it turns out, did not."""
    if incident.kind == "data" and incident.rule != "stale":
        ended = replace(incident, ended_on=incident.ended_on or incident.opened_on, snoozed_until=None)
        if incident.is_active:
            return [Change(replace(ended, state="resolved"), "resolved", "The fault is no longer there.")]
        return [Change(ended)] if ended != incident else []
    if incident.state == "withdrawn":
        return []
    note = "With today's runs, references and settings it would not have opened."
    return [Change(replace(incident, state="withdrawn", snoozed_until=None), "withdrawn", note)]
