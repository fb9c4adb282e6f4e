"""The Sweep page: its three sources of data, its sliders, and the results that they show."""
