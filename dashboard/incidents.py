"""Incidents and rejected files, as several pages show them."""

from collections.abc import Sequence

import streamlit as st

from werwatch.dashboard import data, navigation, text
from werwatch.pipeline import Incident

_MOST_SHOWN = 5


def show(incidents: Sequence[Incident]) -> None:
    for incident in incidents[:_MOST_SHOWN]:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            tone: text.Tone = (
                "neutral" if not incident.is_active else "bad" if incident.kind == "regression" else "warning"
            )
            text.callout(incident.story, tone, incident.title)
            navigation.link("trends", "Trend", ":material/show_chart:", **incident.series._asdict())
    if len(incidents) > _MOST_SHOWN:
        text.aside(f"And {len(incidents) - _MOST_SHOWN} more.")


def show_rejected_files() -> None:
    if rejected := data.workspace().rejected_files():
        with st.expander(f"Files in the inbox that could not be scored: {len(rejected)}", expanded=len(rejected) < 4):
            st.text("\n".join(str(record.cause) for record in rejected[:100]))
