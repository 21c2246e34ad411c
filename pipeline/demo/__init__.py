"""Simulated recognisers, and the sample workspace that is built from them."""
