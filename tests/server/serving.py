"""The `serve` fixture: a real `jobflow serve` on loopback, in the `project` fixture's folder."""

import os
import signal
import tempfile
from contextlib import ExitStack, suppress

import httpx
import pytest

from jobflow import JobflowError
from jobflow.journal.locks import holder_of
from tests.projects import wait_until

PASSWORD = "correct horse battery"


class Served:
    """`link` is the one-time link. It is left unused, for a browser."""

    def __init__(self, project, arguments, env=None, verify=True):
        self.project = project
        self._verify = verify
        self._cleanup = ExitStack()
        self._errors = self._cleanup.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        self.process = project.start("serve", "--port", 0, *arguments, env=env, stderr=self._errors)
        self.link = next((line.strip() for line in self.process.stdout if "/login?token=" in line), None)
        assert self.link, self.errors()
        self.url = self.link.partition("/login")[0]
        self._clients = {}

    def errors(self):
        """What it has written to standard error."""
        self._errors.seek(0)
        return self._errors.read()

    def anonymous(self, **options):
        client = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=self._verify, **options)
        self._cleanup.callback(client.close)
        return client

    def _accounts(self):
        from jobflow.model.project import Project
        from jobflow.server.accounts import Accounts
        from jobflow.server.database import ServerDatabase, database_path

        path = database_path(Project.around(self.project.root))
        return Accounts(self._cleanup.enter_context(ServerDatabase(path)))

    def add_user(self, role, name=None):
        """Add a user, named after the role, whose password is PASSWORD."""
        self._accounts().add_user(name or role, role, PASSWORD)
        return name or role

    def login(self, role="admin", name=None):
        """A client with the cookie of a new user."""
        client = self.anonymous()
        client.post(
            "/api/login", json={"name": self.add_user(role, name), "password": PASSWORD}
        ).raise_for_status()
        return client

    def client(self, role="admin"):
        """A client with an API token, which is quicker than a login. The audit calls it "token ROLE"."""
        if role not in self._clients:
            accounts = self._accounts()
            with suppress(JobflowError):
                accounts.revoke_token(role)
            token = accounts.add_token(role, role, "tests")
            self._clients[role] = self.anonymous(headers={"Authorization": f"Bearer {token}"})
        return self._clients[role]

    def get(self, path, **query):
        return self.client().get(path, params=query).raise_for_status().json()

    def start(self, job="job.json", **body):
        """Start a run, and give its queue entry."""
        response = self.client().post("/api/runs", json={"job": job, **body})
        assert response.is_success, response.text
        return response.json()

    def ended(self, run_id):
        """Wait for a run to end, and give it."""
        wait_until(lambda: self.get(f"/api/runs/{run_id}")["status"] != "RUNNING")
        wait_until(lambda: holder_of(self.project / f".jobflow/locks/run-{run_id}") is None)
        return self.get(f"/api/runs/{run_id}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        self._cleanup.close()


def _end_runs(project):
    """Runs outlive their server. Each signs its queue entry's lock with its process id."""
    for path in (project / ".jobflow/locks").glob("server-[0-9]*"):
        if pid := holder_of(path):
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)


@pytest.fixture
def serve(project):
    """`serve(*arguments, env=...)` starts a server, and gives its Served."""
    with ExitStack() as cleanup:
        cleanup.callback(_end_runs, project)

        def start(*arguments, **options):
            served = Served(project, arguments, **options)
            cleanup.callback(served.close)
            return served

        yield start
