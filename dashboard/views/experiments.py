"""An A/B split of live traffic."""

import streamlit as st

from werwatch.dashboard import charts, data, navigation, text
from werwatch.pipeline.analysis import reports

_EXAMPLE = """[experiments.new-lm]
arms = ["old", "new"]
split = [90, 10]
unit = "user"
"""


def show() -> None:
    names = list(data.workspace().settings.experiments)
    if not names:
        text.answer("No experiment is declared.")
        st.markdown("Add one to `werwatch.toml`:")
        st.code(_EXAMPLE, language="toml")
        return
    headline = st.container()
    name = navigation.select("Experiment", "experiment", {name: name for name in names})
    result = data.experiment(name)
    with headline:
        text.answer(result.summary if result else "No traffic has arrived yet.")
    if result is None:
        st.text(
            f"Save each day's id, arm, unit, ref and hyp columns in the inbox as experiments/{name}/2027-01-31.csv."
        )
        return

    leading = result.differences[result.leading_arm]
    title = "Verdict: withheld" if result.withheld else f"Verdict: {leading.verdict}"
    text.callout(
        f"{result.leading_arm}: {leading.figures(result.metric)}",
        "bad" if result.withheld else text.TONES[leading.verdict],
        title,
    )
    st.altair_chart(charts.timeline_chart(result), alt="Each arm's cumulative difference from the control, by day")
    for note in result.notes:
        text.aside(f"Note: {note}.")
    text.table(reports.arms(result))
    st.subheader("Is the split sound?", anchor=False)
    st.text("\n".join(result.checks))
    text.table(reports.balance(result, 8))
    if result.slices:
        st.subheader("Where", anchor=False, help="p is corrected for the number of slices.")
        text.table(reports.arm_slices(result, 10))
