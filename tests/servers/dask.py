"""A real Dask scheduler and two workers on loopback, each in a working folder of its own."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from tests.projects import wait_until
from tests.servers.base import free_port


class Cluster:
    def __init__(self, folder, stack, scheme, arguments):
        self._folder, self._stack, self._arguments = folder, stack, arguments
        self._port = free_port()
        self.address = f"{scheme}://127.0.0.1:{self._port}"
        self.workers = {}
        self.start_scheduler()

    def start_scheduler(self):
        self.scheduler = self._start(
            "scheduler", "scheduler", "--host", self.address, "--port", self._port, "--no-dashboard"
        )

    def _start(self, name, *arguments):
        (self._folder / name).mkdir(exist_ok=True)
        log = self._stack.enter_context((self._folder / f"{name}.log").open("w"))
        command = [
            sys.executable,
            "-m",
            "dask",
            *map(str, arguments),
            "--dashboard-address",
            "127.0.0.1:0",
            *self._arguments,
        ]
        process = self._stack.enter_context(
            subprocess.Popen(command, cwd=self._folder / name, stdout=log, stderr=log)
        )
        self._stack.callback(process.kill)
        return process

    def fill_up(self, count=2, threads=1):
        """Start workers until so many are alive."""
        for _ in range(count - sum(each.poll() is None for each in self.workers.values())):
            name = f"worker-{len(self.workers)}"
            options = (
                "--host",
                "127.0.0.1",
                "--nthreads",
                threads,
                "--no-nanny",
                "--no-dashboard",
                "--local-directory",
                ".",
            )
            self.workers[name] = self._start(name, "worker", self.address, *options)
        for name in self.workers:
            wait_until(lambda name=name: "Registered to" in (self._folder / f"{name}.log").read_text(), 120)


@contextmanager
def running_cluster(folder, scheme="tcp", arguments=(), **workers):
    with ExitStack() as stack:
        cluster = Cluster(folder, stack, scheme, arguments)
        cluster.fill_up(**workers)
        yield cluster


@pytest.fixture(scope="session")
def _cluster(tmp_path_factory):
    pytest.importorskip("distributed")
    with running_cluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


@pytest.fixture
def dask(_cluster):
    _cluster.fill_up()
    return _cluster
