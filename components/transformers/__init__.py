"""Transformers: components that change, pick and join records."""
