"""Charts, sentences, tables, code snippets and exports."""
