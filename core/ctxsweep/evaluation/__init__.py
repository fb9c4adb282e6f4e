"""Runs the user's own agent, with a strategy attached, and watches every model call it makes."""
