"""Systems by test set."""

import streamlit as st

from werwatch.dashboard import charts, data, navigation, text
from werwatch.pipeline.analysis import reports


def show() -> None:
    headline = st.container()
    boards = {board.testset: board for board in data.leaderboards()}
    board = boards[
        navigation.select(
            "Test set", "testset", {name: name for name in boards}, navigation.current_series().series.testset
        )
    ]
    with headline:
        text.answer(board.summary)
    rows = [
        {"name": run.system, "colour": charts.colour_of(run.system)}
        | charts.in_points(run.error_rate or 0, run.interval)
        for _, run, _ in board.standings
    ]
    st.altair_chart(
        charts.interval_chart(rows, f"{board.metric}, %"), alt="Each system's latest rate and its 95% interval"
    )
    text.table(reports.standings(board))
    for note in board.notes:
        text.aside(note)
    text.aside(
        "Ranks come from paired tests on the same utterances, so two systems can differ though their intervals overlap."
    )
    if len(boards) > 1:
        st.subheader("On every test set", anchor=False)
        text.table(reports.systems_by_test_set(list(boards.values())))
