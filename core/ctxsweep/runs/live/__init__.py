"""Runs on a real model."""
