"""Readers: components that produce records."""
