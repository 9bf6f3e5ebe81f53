"""Text forms of values, and the Java pattern languages that CTL and file formats share."""
