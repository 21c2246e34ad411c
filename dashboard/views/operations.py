"""The scheduler, decode jobs, rejected files and the outbox."""

import streamlit as st

from werwatch.dashboard import data, text
from werwatch.pipeline.analysis.operations import Operations


@st.fragment(run_every=5)
def show() -> None:
    operations = Operations.of(data.workspace())
    text.answer(operations.summary)
    for heading, table in operations.tables().items():
        st.subheader(heading, anchor=False)
        text.table(table)
        if not table.rows:
            text.aside("None.")
