"""Runs child jobs in other processes: a local pool, or the workers of a Dask cluster.

The coordinator opens and closes the child's run. A worker does the work in between with the ordinary
runtime, whose journal sends its statements back, so there is one history whoever did the work.
"""
