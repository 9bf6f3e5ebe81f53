"""The history of runs in SQLite: the single source for resume, the command line and the web pages."""
