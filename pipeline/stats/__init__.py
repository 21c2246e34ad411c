"""Intervals and tests for rates whose errors come in clusters. No I/O."""
