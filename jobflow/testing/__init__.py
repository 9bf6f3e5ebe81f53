"""Runs the tests that users write for their jobs."""
