"""The store: a DuckDB catalog of runs and incidents, and an immutable Parquet file for each run's utterances."""
