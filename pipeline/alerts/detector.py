"""Finds a series' episodes of both kinds. It does no I/O of its own, so history can be replayed under any policy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from werwatch.pipeline.alerts.history import History
from werwatch.pipeline.alerts.incident import Episode, Judgement, Kind
from werwatch.pipeline.alerts.regressions import RegressionWalk
from werwatch.pipeline.alerts.soundness import Soundness
from werwatch.pipeline.settings import Policy


class Acceptance(NamedTuple):
    """A person took what an incident showed as the new normal, when the series' latest run had this date."""

    kind: Kind
    day: date


@dataclass
class Detection:
    episodes: list[Episode] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)


def detect(
    histories: Sequence[History], policy: Policy, faults: Sequence[Episode] = (), accepted: Sequence[Acceptance] = ()
) -> Detection:
    """`histories` are the stretches between a series' breaks. `faults` are the days with an unreadable or late run."""
    detection, faults, sound_days = Detection(), list(faults), []
    for history in histories:
        walk, soundness = RegressionWalk(history, policy), Soundness(policy)
        for row, run in enumerate(history.runs):
            following = history.runs[row + 1].date if row + 1 < len(history.runs) else date.max
            decisions = {kind for kind, day in accepted if run.date <= day < following}
            if fault := soundness.fault(run):
                faults.append(replace(fault, ended_on=run.date) if "data" in decisions else fault)
                detection.judgements.append(walk.standing(row, "unsound"))
                if "data" in decisions:
                    soundness.accept(run)
            else:
                sound_days.append(run.date)
                detection.judgements.append(walk.judge(row))
            if "regression" in decisions:
                walk.accept(run.date)
                _end_before_break(detection.episodes, run.date)
        if walk.episodes:
            _end_before_break(detection.episodes, walk.episodes[0].opened_on)
        detection.episodes += walk.episodes
    detection.episodes += _data_episodes(faults, sound_days)
    detection.episodes.sort(key=lambda episode: episode.opened_on)
    return detection


def _end_before_break(episodes: list[Episode], day: date) -> None:
    """Nothing after a break can show that a regression has mended, so it stays open until accepted or replaced."""
    if episodes and episodes[-1].ended_on is None:
        episodes[-1] = replace(episodes[-1], ended_on=day)


def _data_episodes(faults: list[Episode], sound_days: list[date]) -> list[Episode]:
    """Faults with no sound run between them are one episode, which the next sound run ends."""
    episodes: list[Episode] = []
    for fault in sorted(faults, key=lambda each: each.opened_on):
        fault = replace(fault, ended_on=fault.ended_on or next((d for d in sound_days if d > fault.opened_on), None))
        first = episodes[-1] if episodes else None
        if first and (first.ended_on is None or first.ended_on > fault.opened_on):
            worsenings = first.worsenings + (fault.rule != first.rule)
            episodes[-1] = replace(fault, opened_on=first.opened_on, onset=first.onset, worsenings=worsenings)
        else:
            episodes.append(fault)
    return episodes
