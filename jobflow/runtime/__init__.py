"""Runs checked jobs."""
