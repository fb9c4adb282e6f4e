"""One file for each log format, which turns its records into drafts. `known` lists them."""
