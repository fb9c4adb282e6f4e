"""Messages, token counts, exchanges and the validity of a view."""
