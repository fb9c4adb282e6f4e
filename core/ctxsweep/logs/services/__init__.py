"""Connectors, which fetch logs from LangSmith and Langfuse with their own SDKs."""
