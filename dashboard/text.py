"""Text on a page. Streamlit renders Markdown in most elements, so whatever holds users' text goes through here."""

from html import escape
from importlib.resources import files
from typing import Literal

import streamlit as st

Tone = Literal["good", "bad", "warning", "neutral"]


def install_style() -> None:
    st.html(f"<style>{(files('werwatch.dashboard') / 'text.css').read_text('utf-8')}</style>")


def answer(sentence: str) -> None:
    """The sentence that a page opens with."""
    st.html(f'<h2 class="answer">{escape(sentence)}</h2>')


def aside(sentence: str) -> None:
    st.html(f'<p class="aside">{escape(sentence)}</p>')


def callout(sentence: str, tone: Tone, title: str = "") -> None:
    heading = f"<strong>{escape(title)}</strong><br>" if title else ""
    st.html(f'<p class="callout {tone}">{heading}{escape(sentence)}</p>')
