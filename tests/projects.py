"""The `project` fixture: a folder in which tests write jobs and run them for real."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import jobflow
from jobflow.model.loader import Loader
from jobflow.model.project import Project

REPOSITORY = Path(__file__).resolve().parent.parent
SHARED = REPOSITORY.parent / "shared"


def shared(name):
    """A path in the reference material beside the repository, without which the test skips."""
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/{name} is absent")
    return SHARED / name


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


def is_running(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    ).stdout.strip()
    return bool(state) and not state.startswith("Z")


def _edges(text):
    """ "a > b:error > c Order" is two edges, the last with the record Order."""
    ends = [end.split() for end in text.split(">")]
    return [
        {"from": source[0], "to": target[0]} | ({"record": target[1]} if target[1:] else {})
        for source, target in zip(ends, ends[1:], strict=False)  # noqa: RUF007
    ]


class Folder:
    def __init__(self, root):
        self.root = root
        self._processes = []

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def lines(self, name):
        return self.read(name).splitlines() if (self.root / name).exists() else []

    def copy_from(self, folder):
        ignored = shutil.ignore_patterns(".jobflow", "data-out", "data-tmp")
        shutil.copytree(folder, self.root, dirs_exist_ok=True, copy_function=shutil.copyfile, ignore=ignored)
        self.root.chmod(0o755)

    def job(self, components, *edges, name="job.json", kind="jobflow", **keys):
        """Write a job. An edge is a dict, or text such as "read > keep > write Line" or "a:error > b"."""
        listed = [each for edge in edges for each in (_edges(edge) if isinstance(edge, str) else [edge])]
        job = {"version": 1, "kind": kind, **keys, "components": components, "edges": listed}
        self.write(name, json.dumps(job, indent=2))
        return name

    def graph(self, components, *edges, **keys):
        return self.job(components, *edges, kind="graph", **keys)

    def check(self, name="job.json"):
        """The job's diagnostics."""
        return Loader(Project.around(self.root)).inspect(self.root / name).problems()

    def run(self, name="job.json", **options):
        return jobflow.run(self.root / name, **options)

    def succeed(self, name="job.json", **options):
        """Run a job that must succeed, and give its output entries."""
        result = self.run(name, **options)
        assert result.ok, result.failure.trace or result.error
        return result.dictionary

    def fail(self, name="job.json", **options):
        """Run a job that must fail, and give its error."""
        result = self.run(name, **options)
        assert result.status == "ERROR"
        return result.error

    def resume(self, run_id=1, **options):
        return jobflow.resume(run_id, self.root, **options)

    def start(self, *arguments, env=None, **options):
        """Start the command line in the background. It is killed at the end of the test."""
        process = subprocess.Popen(
            [sys.executable, "-m", "jobflow", *map(str, arguments)],
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
            cwd=self.root,
            env=os.environ | (env or {}),
            text=True,
        )
        self._processes.append(process)
        return process

    def cli(self, *arguments, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def journal(self, sql, *values):
        with closing(sqlite3.connect(self.root / ".jobflow/journal.sqlite", timeout=60)) as connection:
            return connection.execute(sql, values).fetchall()

    def stored_bytes(self):
        """Everything in the state folder, to search for leaks."""
        return b"".join(path.read_bytes() for path in (self.root / ".jobflow").rglob("*") if path.is_file())

    def close(self):
        for process in self._processes:
            with process:
                process.kill()


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("JOBFLOW_HOME", raising=False)
    (tmp_path / "project").mkdir()
    with closing(Folder((tmp_path / "project").resolve())) as folder:
        yield folder
