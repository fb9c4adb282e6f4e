"""Reads users' own documents, and their questions on them."""
