"""From source text to an untyped syntax tree."""
