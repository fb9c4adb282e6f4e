"""Reading logs: their sources, their formats, and joining calls into conversations."""
