"""`jobflow serve`: the HTTP API, the pages and the run queue. app.py says how to add an area."""
