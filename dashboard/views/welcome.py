"""What to do next, while there is no run to show."""

import streamlit as st

from werwatch.dashboard import data, incidents, text
from werwatch.pipeline.workspace import locate


def show() -> None:
    exists = bool(data.version())
    testsets = data.workspace().testsets() if exists else []
    text.answer("There are no runs yet. This page will fill in as soon as there is one.")
    text.aside(f"Run these in {locate(None)}")
    if testsets:
        st.text(f"Test sets so far: {', '.join(testset.name for testset in testsets)}")
    else:
        st.markdown("Register your references as a test set:")
        st.code(("" if exists else "werwatch init\n") + "werwatch testset add NAME ref.txt", language="bash")
    st.markdown("Score a recogniser's outputs against it:")
    st.code("werwatch ingest hyp.txt --testset NAME --system SYSTEM", language="bash")
    if exists:
        st.markdown("Or, with `werwatch serve` running, save each day's outputs as:")
        st.code(f"{data.workspace().inbox.root}/{data.workspace().settings.inbox.pattern}.txt", language=None)
        incidents.show_rejected_files()
