"""A visual jobflow engine."""
