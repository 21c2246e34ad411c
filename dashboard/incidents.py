"""Incidents and rejected files, as several pages show them."""

from collections.abc import Sequence

import streamlit as st

from werwatch.dashboard import data, navigation, text
from werwatch.pipeline import Incident

_MOST_SHOWN = 5


def callout(incident: Incident) -> None:
    tone: text.Tone = "neutral" if incident.state != "open" else "bad" if incident.kind == "regression" else "warning"
    text.callout(incident.story, tone, incident.title)


def show(incidents: Sequence[Incident]) -> None:
    for incident in incidents[:_MOST_SHOWN]:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            callout(incident)
            navigation.link("alerts", "Why", ":material/troubleshoot:", incident=incident.incident_id)
    if len(incidents) > _MOST_SHOWN:
        navigation.link("alerts", f"{len(incidents) - _MOST_SHOWN} more", ":material/notifications:")


def show_rejected_files() -> None:
    if rejected := data.workspace().rejected_files():
        with st.expander(f"Files in the inbox that could not be scored: {len(rejected)}", expanded=len(rejected) < 4):
            st.text("\n".join(str(record.cause) for record in rejected[:100]))
