"""Decides who is to be told what. Notices are committed together with the changes that they report."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from werwatch.pipeline.alerts.incident import Event, Incident
from werwatch.pipeline.alerts.notice import Notice
from werwatch.pipeline.analysis.overview import trends
from werwatch.pipeline.run import Series
from werwatch.pipeline.settings import ChannelSettings, Settings
from werwatch.pipeline.store.store import Store, Writer, now
from werwatch.pipeline.wording import percent, plural, points

_NEWS_FOR_DAYS = 7
"""An incident in a series with no run this recent is history, and nobody is told."""

_ALARMS = {"opened": "", "reopened": "Again: ", "worsened": "Worse: ", "woke": "Still open: "}
_ALL_CLEARS = {"resolved": "Resolved: ", "withdrawn": "Withdrawn: ", "closed": "Closed: ", "accepted": "Accepted: "}


def notice(channel: str, action: str, title: str, lines: Sequence[str], link: str, **more: Any) -> Notice:
    payload = json.dumps({"lines": lines, "link": link} | more, default=str)
    return Notice(channel=channel, action=action, title=title, payload=payload, created_at=now(), due_at=now())


def add(writer: Writer, notices: Sequence[Notice]) -> None:
    first = writer.next_id(Notice)
    writer.put([replace(each, notice_id=first + place) for place, each in enumerate(notices)])


def owed(source: Store | Writer, settings: Settings, latest_runs: Mapping[Series, date], today: date) -> list[Notice]:
    """For each incident, its latest news, to each channel that should have it and has not."""
    if not settings.channels:
        return []
    news = {event.incident_id: event for event in source.all(Event) if event.action in _ALARMS | _ALL_CLEARS}
    told = {(each.incident_id, each.channel): each for each in source.all(Notice)}
    notices = []
    for incident in source.all(Incident):
        event = news[incident.incident_id]
        age = (today - max(incident.opened_on, latest_runs.get(incident.series, date.min))).days
        is_alarming = incident.state == "open" and incident.rule != "stale"
        for name, channel in settings.channels.items():
            last = told.get((incident.incident_id, name))
            if event.action in _ALL_CLEARS:
                is_owed = last is not None and last.action in _ALARMS
            else:
                is_news = age <= _NEWS_FOR_DAYS if last is None else last.event_id != event.event_id
                is_owed = is_alarming and is_news and _wants(channel, incident)
            if is_owed:
                notices.append(_about(incident, event, name, settings.dashboard.url))
    return notices


def _wants(channel: ChannelSettings, incident: Incident) -> bool:
    return (
        channel.follows(*incident.series)
        and incident.kind in channel.kinds
        and channel.severity in ("warning", incident.severity)
    )


def _about(incident: Incident, event: Event, channel: str, url: str) -> Notice:
    title = (
        f"{(_ALARMS | _ALL_CLEARS)[event.action]}{incident.subject} ({incident.severity}, "
        f"incident {incident.incident_id})"
    )
    lines = (
        [incident.story, *incident.explanation]
        if event.action in _ALARMS
        else [event.note, f"It was: {incident.summary}"]
    )
    made = notice(channel, event.action, title, lines, incident.link(url), incident=incident.as_dict())
    return replace(made, event_id=event.event_id, incident_id=incident.incident_id)


def add_digests(store: Store, settings: Settings) -> list[Notice]:
    """Put a summary of its series in the outbox of each channel that takes the digest."""
    notices, everything = [], trends(store)
    for name, channel in settings.channels.items():
        if channel.digest:
            followed = [trend for trend in everything if channel.follows(*trend.series)]
            lines = [
                f"{trend.series}: {trend.latest.metric} {percent(trend.latest.error_rate)} on {trend.latest.date}"
                + ("" if trend.change is None else f" ({points(trend.change)} points)")
                + "".join(f", {each.kind} incident {each.state}" for each in trend.open_incidents)
                for trend in followed
            ]
            count = sum(len(trend.open_incidents) for trend in followed)
            title = f"werwatch on {settings.today()}: {plural(count, 'open incident')} in {len(followed)} series"
            notices.append(notice(name, "digest", title, lines or ["There are no runs."], settings.dashboard.url))
    if notices:
        with store.writing() as writer:
            add(writer, notices)
    return notices
