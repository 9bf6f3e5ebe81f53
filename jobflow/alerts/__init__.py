"""Tells people of runs that go wrong, as [alerts] in jobflow.toml asks."""

from jobflow.alerts.alert import Alert
from jobflow.alerts.outbox import send, sweep

__all__ = ["Alert", "send", "sweep"]
