"""Plans, the runner, the DuckDB store and publishing."""
