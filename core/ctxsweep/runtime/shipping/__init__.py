"""Using a strategy in one's own agent, as it was measured."""
