"""Turns job files into checked, typed jobs."""
