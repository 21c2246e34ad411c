"""Streamlit pages and Altair charts. They show what the library works out, and compute nothing themselves."""
