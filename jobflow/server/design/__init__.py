"""What the designer asks of Python: the catalogue, checks, types, layout and previews."""
