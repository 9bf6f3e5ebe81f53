"""Sends the alerts that no run is there to send."""

import logging

from jobflow.alerts import Alert, send, sweep
from jobflow.errors import JobflowError
from jobflow.server.context import Server

SWEEP_SECONDS = 10


class Alerting:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._problems: list[str] = []

    def __call__(self) -> None:
        server = self._server
        problems = sweep(server.current_project())
        for entry in server.queue.unreported_refusals():
            assert entry.refusal
            try:
                project = server.current_project(entry.profile)
            except JobflowError:
                # The refusal may be that the profile is gone.
                project = server.current_project()
            problems += send(project, Alert("refused", entry.job, entry.refusal["message"]))
            server.queue.mark_reported(entry.id)
        for problem in problems:
            if problem not in self._problems:
                logging.getLogger(__name__).warning("%s", problem)
        self._problems = problems
