"""The functions that CTL programs can call."""
