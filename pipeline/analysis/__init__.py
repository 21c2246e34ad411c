"""Answers to the morning's questions, worked out from what is stored."""
