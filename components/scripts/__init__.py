"""Scripts and Python functions."""
