"""Usage, prices and cache rules."""
