"""MariaDB on loopback. `mariadb_url` is an empty database for one test."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
from urllib.parse import quote, urlsplit

import pytest

from tests.servers.base import HOST, PASSWORD, missing_server, serve
from tests.servers.databases import server_folder

_numbers = itertools.count()


@contextlib.contextmanager
def run_mariadb():
    """Gives the server's URL, without a database."""
    path = f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin"
    install, server = (shutil.which(name, path=path) for name in ("mariadb-install-db", "mariadbd"))
    if not (install and server):
        missing_server("MariaDB is not installed")
    with server_folder() as (folder, options):
        common = [
            "--no-defaults",
            f"--datadir={folder}/data",
            f"--tmpdir={folder}",
            "--innodb-log-file-size=16M",
        ]
        subprocess.run([install, *common, "--skip-test-db"], check=True, capture_output=True, **options)
        (folder / "users.sql").write_text(
            f"GRANT ALL ON *.* TO jobflow@'{HOST}' IDENTIFIED BY '{PASSWORD}';\n"
        )
        (folder / "users.sql").chmod(0o644)
        command = [
            *(server, *common, f"--bind-address={HOST}", f"--socket={folder}/socket", "--skip-name-resolve"),
            *(f"--init-file={folder}/users.sql", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"),
            # Unhelpful defaults, which the engine must not depend on.
            *("--sql-mode=", "--default-time-zone=-07:00"),
        ]
        log, ready = folder / "log", "ready for connections"
        with serve(lambda port: [*command, f"--port={port}"], log, ready, signal.SIGKILL, **options) as port:
            yield f"mariadb://jobflow:{quote(PASSWORD, '')}@{HOST}:{port}"


def connect_mariadb(url):
    import pymysql

    parts = urlsplit(url)
    return pymysql.connect(
        host=HOST,
        port=parts.port,
        user="jobflow",
        password=PASSWORD,
        database=parts.path[1:],
        autocommit=True,
    )


@pytest.fixture(scope="session")
def mariadb_server():
    with run_mariadb() as url:
        yield url


@pytest.fixture
def mariadb_url(mariadb_server):
    name = f"test_{next(_numbers)}"
    with connect_mariadb(mariadb_server) as connection:
        connection.cursor().execute(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
    return f"{mariadb_server}/{name}"
