"""Judges each series of runs, and keeps its incidents."""
