"""The simulated model and the curves that it reads by."""
