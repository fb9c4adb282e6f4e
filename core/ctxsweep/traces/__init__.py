"""Recorded conversations, and the formats of their logs."""
