"""CTL2, the mapping language."""
