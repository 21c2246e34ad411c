"""Measurements of speed and of statistical behaviour. docs/performance.md holds the current figures."""
