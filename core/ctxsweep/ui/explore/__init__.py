"""The Sweep page on a scenario, on logs or on a stored sweep, with the same sliders."""
