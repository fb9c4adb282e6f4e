"""Rules that make a view from a history."""
