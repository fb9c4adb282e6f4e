"""The bill in words, tables and JSON."""
