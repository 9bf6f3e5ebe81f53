"""The back end that runs the typed tree as Python. It owns the semantics and the error messages."""
