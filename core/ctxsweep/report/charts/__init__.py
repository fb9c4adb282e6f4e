"""Rows and data frames in, Plotly figures out."""
