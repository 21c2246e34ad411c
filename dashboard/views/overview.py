"""Did we get worse? Every series, worst first."""

from datetime import date

import streamlit as st

from werwatch.dashboard import data, incidents, navigation, text
from werwatch.pipeline.analysis.operations import Operations
from werwatch.pipeline.analysis.overview import Trend
from werwatch.pipeline.wording import listed, percent, plural, points

_SPARKLINE_RUNS = 30


def show() -> None:
    trends = data.trends()
    active = data.workspace().incidents()
    worse, unsound = ({each.series for each in active if each.kind == kind} for kind in ("regression", "data"))
    verdict = f"{len(worse)} of {len(trends)} series got worse" if worse else f"No regression in {len(trends)} series"
    text.answer(verdict + (f", and {len(unsound)} had trouble with data." if unsound else "."))
    places = {trend.series: place for place, trend in enumerate(trends)}
    incidents.show(
        sorted(active, key=lambda incident: (incident.kind == "data", places.get(incident.series, len(places))))
    )
    incidents.show_rejected_files()
    if failing := Operations.of(data.workspace()).failing_channels:
        text.callout(f"Notices are not getting through to {listed(failing)}. The Pipeline page says why.", "warning")
    picked = st.dataframe(
        [_row(trend) for trend in trends],
        column_config={
            "Change": st.column_config.TextColumn(help="The latest run minus the baseline, in points and relatively."),
            "Recent runs": st.column_config.LineChartColumn(color="gray", width="small"),
            "Coverage": st.column_config.NumberColumn(format="percent", help="The share of utterances with an output."),
        },
        hide_index=True,
        height="content",
        on_select="rerun",
        selection_mode="single-cell",
        alt="Each series' latest error rate against its baseline, worst first",
    )
    text.aside("Click a row to open its trend.")
    if cells := picked["selection"].get("cells"):
        navigation.go("trends", **trends[cells[0][0]].series._asdict())


def _row(trend: Trend) -> dict[str, object]:
    run, age = trend.latest, (date.today() - trend.latest.date).days
    share = "" if trend.relative_change is None else f" ({trend.relative_change:+z.1%})"
    return {
        "Test set": run.testset,
        "System": run.system,
        "Version": run.version or "",
        "Latest": f"{percent(run.error_rate)} {run.metric}",
        "Baseline": percent(trend.baseline),
        "Change": "n/a" if trend.change is None else points(trend.change) + share,
        "Recent runs": [round(100 * (each.error_rate or 0), 3) for each in trend.comparable_runs[-_SPARKLINE_RUNS:]],
        "Coverage": run.coverage,
        "Last run": "today" if age == 0 else f"{plural(age, 'day')} ago" if age > 0 else str(run.date),
        "Open incidents": ", ".join(incident.kind for incident in trend.open_incidents) or "none",
    }
