"""PostgreSQL on loopback. `postgresql_url` is an empty database for one test."""

import contextlib
import glob
import itertools
import os
import shutil
import signal
import subprocess
from urllib.parse import quote

import pytest

from tests.servers.base import HOST, PASSWORD, missing_server, serve
from tests.servers.databases import server_folder

_numbers = itertools.count()


def postgresql_program(name):
    folders = [*sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True), os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(folders)) or missing_server("PostgreSQL is not installed")


@contextlib.contextmanager
def run_postgresql():
    """Gives the server's URL, without a database."""
    initdb, postgres = postgresql_program("initdb"), postgresql_program("postgres")
    with server_folder() as (folder, options):
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        create = [initdb, "-D", "data", "-U", "jobflow", "--pwfile=password", "-A", "scram-sha-256"]
        subprocess.run(
            [*create, "-E", "UTF8", "--no-locale", "-N"], check=True, capture_output=True, **options
        )
        command = [postgres, "-D", "data", "-h", HOST, "-k", "", "-F", "-c", "timezone=America/Denver"]
        log, ready = folder / "log", "ready to accept connections"
        with serve(lambda port: [*command, "-p", str(port)], log, ready, signal.SIGINT, **options) as port:
            yield f"postgresql://jobflow:{quote(PASSWORD, '')}@{HOST}:{port}"


@pytest.fixture(scope="session")
def postgresql_server():
    with run_postgresql() as url:
        yield url


@pytest.fixture
def postgresql_url(postgresql_server):
    import psycopg

    name = f"test_{next(_numbers)}"
    with psycopg.connect(f"{postgresql_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield f"{postgresql_server}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
