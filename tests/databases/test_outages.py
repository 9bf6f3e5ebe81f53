"""Servers that die, stall, lock and fill up. Each case ends in an error, and no row is lost or doubled."""

from contextlib import closing
from dataclasses import dataclass
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from tests.databases.conftest import Database
from tests.databases.test_ledger import intake, send, stored
from tests.servers.relay import Relay

ROWS = [(n,) for n in range(10_000)]


@dataclass
class Port:
    port: int


class Saboteur(Relay):
    """Calls `strike` once, when `cue` first passes in either direction."""

    cue = None

    def _receive(self, source, line):
        def recv(size):
            data = source.recv(size)
            if self.cue and self.cue in data:
                self.cue = None
                self.strike()
            return data

        super()._receive(SimpleNamespace(recv=recv), line)

    def at(self, cue, strike):
        self.cue, self.strike = cue, strike

    def stall(self):
        self.stalled = True


@pytest.fixture(params=["postgresql", "mariadb"])
def server(request, project):
    return Database(request.param, request.getfixturevalue(f"{request.param}_url"), project)


@pytest.fixture
def relay(server):
    """The jobs of `server` go through it, but `server.sql` does not."""
    port, direct = urlsplit(server.url).port, Database(server.kind, server.url, server.project)
    with Saboteur(Port(port)) as relay:
        server.url = server.url.replace(f":{port}/", f":{relay.server.port}/") + "?connect_timeout=1"
        server.connect = direct.connect
        server.sql("create table t (n bigint, file_id bigint)")
        yield relay


def count(db):
    return db.sql("select count(*), count(distinct n) from t")[0]


@pytest.mark.parametrize("cue", [b"9000", b"SAVEPOINT"])
def test_a_load_that_is_cut_off_is_undone_and_resumes(server, relay, cue):
    relay.at(cue, relay.cut)
    error = server.writer({"n": "long"}, ROWS, rejects=True).fail()
    assert 'The connection to the database "db" was lost' in error
    assert count(server) == (0, 0)
    assert server.project.resume().ok
    assert count(server) == (len(ROWS), len(ROWS))


def test_a_read_that_is_cut_off_never_passes_for_whole(server, relay):
    server.writer({"n": "long"}, ROWS).succeed()
    relay.at(b"9000", relay.cut)
    assert "was lost" in server.reader("select n from t", {"n": "long"}).fail()
    assert server.project.resume(2).ok
    assert len(server.kept()) == len(ROWS)


def test_a_stalled_server_is_given_up_on(server, relay):
    relay.at(b"9000", relay.stall)
    assert "has stopped answering" in server.writer({"n": "long"}, ROWS).fail()
    assert count(server) == (0, 0)


def test_a_long_statement_is_not_taken_for_a_stall(server, relay):
    server.execute("select pg_sleep(1.3)" if server.kind == "postgresql" else "select sleep(1.3)")
    assert relay.connections > 1


def lose_the_answer_to_commit(server, relay):
    relay.at(b"COMMIT\0" if server.kind == "postgresql" else b"\3COMMIT", lambda: relay.at(b"\0", relay.cut))


def test_an_insert_whose_commit_got_no_answer_is_in_doubt(server, relay):
    lose_the_answer_to_commit(server, relay)
    assert "not known whether the changes were committed" in server.writer({"n": "long"}, ROWS[:3]).fail()
    with pytest.raises(Exception, match="in doubt"):
        server.project.resume()
    assert server.project.resume(in_doubt="skip").ok
    assert count(server) == (3, 3)


def test_a_script_whose_commit_got_no_answer_is_not_retried(server, relay):
    lose_the_answer_to_commit(server, relay)
    server.executor("insert into t (n) values (1)", retry={"delay": "1ms"}).fail()
    assert count(server) == (1, 1)


@pytest.mark.parametrize("ledger", [True, False])
def test_a_file_whose_commit_got_no_answer_is_retried_only_with_the_ledger(server, relay, ledger):
    intake(server, process={"retry": {"delay": "1ms"}}, ledger=ledger)
    lose_the_answer_to_commit(server, relay)
    assert send(server, "a.csv", 1).ok == ledger
    assert not (server.project / "in/a.csv").exists()
    assert relay.cue is None and stored(server) == [(1, 1)]


def test_a_connection_lost_between_steps_is_replaced(server, relay):
    insert = {"type": "DatabaseExecute", "sqlQuery": "insert into t (n) values (1)"}
    # The second transaction's first word finds the connection gone.
    relay.at(
        b"insert", lambda: relay.at(b"BEGIN" if server.kind == "postgresql" else b"autocommit", relay.cut)
    )
    server.job({"a": insert, "b": dict(insert)}, "a > b", kind="jobflow").succeed()
    assert relay.cue is None
    assert count(server) == (2, 1)


def test_the_wait_for_a_lock_ends(db):
    db.sql("create table t (n bigint primary key)", "insert into t values (1)")
    with closing(db.connect()) as other:
        for statement in ("begin", "update t set n = 2"):
            other.cursor().execute(statement)
        connections = {"db": {"url": db.url, "timeout": 0.2}}
        assert "holds a lock" in db.executor("delete from t", {"connections": connections}).fail()
    assert count(db) == (1, 1)


def test_a_deadlock_between_parallel_steps_can_be_retried(server):
    server.sql("create table t (n int primary key, v int)", "insert into t values (1, 0), (2, 0)")
    pause = "select pg_sleep(0.3)" if server.kind == "postgresql" else "select sleep(0.3)"

    def both(order, **settings):
        sql = f";{pause};".join(f"update t set v = v + 1 where n = {n}" for n in order)
        return {"type": "DatabaseExecute", "sqlQuery": sql, **settings}

    retry = {"retry": {"delay": "1ms"}}
    server.job({"a": both((1, 2), **retry), "b": both((2, 1), **retry)}, kind="jobflow").succeed()
    assert server.sql("select v from t") == [(2,), (2,)]
    [(message,)] = server.project.journal("select message from logs where level = 'warn'")
    assert "in the same order" in message


def test_a_handled_error_never_makes_postgresql_drop_the_transaction_silently(postgresql):
    postgresql.sql("create table t (n int)", "create view u as select 1 / (n - 1) as v from t")
    split = {"type": "SplitRange", "connection": "db", "table": "u", "column": "v", "count": 2}
    load = {"type": "DatabaseExecute", "sqlQuery": "insert into t values (1)"}
    project = postgresql.job({"load": load, "split": split | {"onError": "warn"}}, "load > split")
    assert "has ended early" in project.fail()


def test_a_full_sqlite_database_keeps_what_it_had(sqlite):
    sqlite.sql("create table t (n bigint)", "insert into t values (-1)")
    fill = "with recursive u(n) as (select 1 union all select n + 1 from u limit 9999) insert into t select n from u"
    first = {"type": "DatabaseExecute", "sqlQuery": "pragma max_page_count = 5; insert into t values (0)"}
    project = sqlite.job(
        {"first": first, "fill": {"type": "DatabaseExecute", "sqlQuery": fill}}, "first > fill"
    )
    assert "Free some space" in project.fail()
    assert count(sqlite) == (1, 1)


def test_mariadb_is_told_to_wait_for_a_slow_reader(mariadb):
    [row] = mariadb.read("select @@net_write_timeout as seconds", {"seconds": "long"})
    assert row["seconds"] > 3600
