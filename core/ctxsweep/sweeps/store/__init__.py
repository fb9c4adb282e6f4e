"""`results.duckdb`: its schema, its locks and the queries on it."""
