"""From the syntax tree to the typed tree. Each module adds a layer to one checker class."""
