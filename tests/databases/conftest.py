"""`db` is an empty database of each kind, with the means to run jobs on it."""

import os
import pickle
import sqlite3
from contextlib import closing, suppress
from urllib.parse import unquote, urlsplit

import pytest

from tests.servers.mariadb import connect_mariadb

PLUGINS = '''
import pickle

from jobflow.api import Batch, DataComponent, Port, Ports


class Given(DataComponent):
    """Send the rows in given.pickle."""

    outputs = Ports(Port("out"))

    def check(self, check):
        self.record = check.declared("out")
        check.provide("out", self.record)

    def process(self, stream):
        rows, as_frames = pickle.loads((stream.context.project.root / "given.pickle").read_bytes())
        for start in range(0, len(rows), 4096):
            batch = Batch(self.record, rows[start : start + 4096])
            stream.send(batch.frame() if as_frames else batch)


class Keep(DataComponent):
    """Put the rows in kept.pickle."""

    inputs = Ports(Port("in"))

    def process(self, stream):
        rows = [row for batch in stream.batches() for row in batch.rows()]
        (stream.context.project.root / "kept.pickle").write_bytes(pickle.dumps(rows))
'''


class Database:
    def __init__(self, kind, url, project):
        self.kind, self.url, self.project = kind, url, project
        project.write("lib/ends.py", PLUGINS)

    def connect(self):
        if self.kind == "sqlite":
            (self.project / "data").mkdir(exist_ok=True)
            return sqlite3.connect(self.project / "data/test.db")
        if self.kind == "mariadb":
            return connect_mariadb(self.url)
        if self.kind == "postgresql":
            return pytest.importorskip("psycopg").connect(self.url)
        parts = urlsplit(self.url)
        return pytest.importorskip("oracledb").connect(
            user=parts.username, password=unquote(parts.password), dsn=self.url.rpartition("@")[2]
        )

    def sql(self, *statements):
        """Run statements without the engine, and give the last one's rows."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            rows = [tuple(row) for row in cursor.fetchall()] if cursor.description else None
            connection.commit()
            return rows

    def set_zone(self, zone):
        self.project.write("jobflow.toml", f'timeZone = "{zone}"')

    def job(self, components, *edges, kind="graph", **keys):
        for settings in components.values():
            if settings["type"].startswith("Database"):
                settings.setdefault("connection", "db")
        self.project.job(components, *edges, kind=kind, **{"connections": {"db": self.url}} | keys)
        return self.project

    def give(self, rows, as_frames=False):
        self.project.write("given.pickle", pickle.dumps((rows, as_frames)))

    def kept(self):
        return pickle.loads((self.project / "kept.pickle").read_bytes())

    def reader(self, sql, record=None, **keys):
        components = {"read": {"type": "DatabaseReader", "sqlQuery": sql}, "keep": {"type": "Keep"}}
        if not record:
            return self.job(components, "read > keep", **keys)
        return self.job(components, "read > keep R", records={"R": record}, **keys)

    def read(self, sql, record=None, **keys):
        self.reader(sql, record, **keys).succeed()
        return self.kept()

    def writer(self, record, rows, *, as_frames=False, rejects=False, kind="graph", **settings):
        self.give([dict(zip(record, row, strict=True)) for row in rows], as_frames)
        target = {} if "sqlQuery" in settings else {"table": "t"}
        components = {"given": {"type": "Given"}, "write": {"type": "DatabaseWriter", **target, **settings}}
        edges = ["given > write R"]
        if rejects:
            components["keep"] = {"type": "Keep"}
            edges.append("write:error > keep")
        return self.job(components, *edges, kind=kind, records={"R": record})

    def executor(self, sql, keys=None, **settings):
        run = {"type": "DatabaseExecute", "sqlQuery": sql, **settings}
        return self.job({"run": run, "keep": {"type": "Keep"}}, "run > keep", kind="jobflow", **keys or {})

    def execute(self, sql, keys=None, **settings):
        self.executor(sql, keys, **settings).succeed()
        return self.kept()[0]


@pytest.fixture(
    params=["sqlite", "postgresql", "mariadb", *(["oracle"] if "ORACLE_URL" in os.environ else [])]
)
def db(request, project):
    """On Oracle, the tables T, U and LOG of that schema are dropped."""
    kind = request.param
    urls = {"sqlite": "sqlite:///data/test.db", "oracle": os.environ.get("ORACLE_URL")}
    database = Database(kind, urls.get(kind) or request.getfixturevalue(f"{kind}_url"), project)
    for table in ("t", "u", "log") if kind == "oracle" else ():
        with suppress(pytest.importorskip("oracledb").DatabaseError):
            database.sql(f"drop table {table} purge")
    return database


@pytest.fixture
def sqlite(project):
    return Database("sqlite", "sqlite:///data/test.db", project)


@pytest.fixture
def postgresql(project, postgresql_url):
    return Database("postgresql", postgresql_url, project)


@pytest.fixture
def mariadb(project, mariadb_url):
    return Database("mariadb", mariadb_url, project)
