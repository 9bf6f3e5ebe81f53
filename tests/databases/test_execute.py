from decimal import Decimal

import pytest

from jobflow_components.databases.syntax import split
from tests.databases.test_reader import AWKWARD
from tests.projects import wait_until

ENDLESS = {
    "sqlite": "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) as a from n",
    "postgresql": "select pg_sleep(600) as a",
    "mariadb": "select sleep(600) as a",
    "oracle": "select count(*) as a from all_objects, all_objects, all_objects",
}
PROCEDURES = {
    "postgresql": "create procedure p(a int, out total numeric, out note text) language plpgsql as "
    "$$ begin total := a * 1.5; note := 'x;' || ${A}; end $$; call p(2, $out.total, $out.note)",
    "mariadb": "create procedure p(a int, out total decimal(9,2), out note text) begin "
    "if a > 0 then set total = a * 1.5; end if; select 1; set note = concat('x;', ${A}); end;"
    "call p(2, $out.total, $out.note)",
    "oracle": "create or replace procedure p(a int, total out number, note out varchar2) is begin "
    "total := a * 1.5; note := 'x;' || ${A}; end;\n/\nbegin p(2, $out.total, $out.note); end;",
    "sqlite": "create view v as select 'x;' || ${A} as note; select 3.0 as total, note from v",
}


def test_a_script_counts_the_rows_that_it_changes(db):
    script = [
        "create table t (id integer, name varchar(20) default ${NAME}); -- a comment; really",
        "insert into t (id) values (1); insert into t values (2, 'a;b');",
        "update t set id = id;",
    ]
    assert db.execute(script, {"parameters": {"NAME": "o'x"}})["updateCount"] == 4
    assert db.sql("select * from t order by id") == [(1, "o'x"), (2, "a;b")]


def test_a_failed_script_leaves_nothing_and_names_the_line(db):
    db.sql("create table t (id integer primary key)")
    error = db.executor(["insert into t values (1);", "commit;", "insert into t values (1);"]).fail()
    assert "The INSERT on line 3" in error
    assert db.sql("select * from t") == []


def test_out_parameters_become_result_fields(db):
    fields = {"total": "decimal(9,2)", "note": "string"}
    db.executor(PROCEDURES[db.kind], {"parameters": {"A": "", "B": ""}}, outputFields=fields)
    db.project.succeed(parameters={"A": AWKWARD})
    [result] = db.kept()
    assert (result["total"], result["note"]) == (Decimal(3), f"x;{AWKWARD}")


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
def test_a_handled_failure_undoes_only_its_own_step(db, kind):
    db.sql("create table t (id integer primary key)")
    db.give([{"a": 1, "b": 2}, {"a": 3, "b": 1}, {"a": 4, "b": 5}])
    sql = "insert into t values ($a); insert into t values ($in.0.b)"
    run = {"type": "DatabaseExecute", "sqlQuery": sql, "stopOnFail": False}
    components = {"given": {"type": "Given"}, "run": run, "keep": {"type": "Keep"}}
    records = {"R": {"a": "long", "b": "long"}}
    db.job(components, "given > run R", "run:error > keep", kind=kind, records=records).succeed()
    assert [row["a"] for row in db.kept()] == [3]
    assert db.sql("select id from t order by id") == [(1,), (2,), (4,), (5,)]


def test_a_timeout_cancels_the_statement_and_frees_its_locks(db):
    db.sql("create table t (id integer primary key)")
    job = db.executor(f"insert into t values (1); {ENDLESS[db.kind]}", timeout="500ms")
    assert "timeout" in job.fail()
    assert job.journal("select status from steps") == [("TIMEOUT",)]
    assert db.sql("insert into t values (1)", "select * from t") == [(1,)]


def test_a_failure_elsewhere_cancels_a_query(postgresql):
    components = {
        "read": {"type": "DatabaseReader", "sqlQuery": ENDLESS["postgresql"]},
        "keep": {"type": "Keep"},
        "start": {"type": "GetJobInput"},
        "wait": {"type": "Sleep", "delay": "400ms"},
        "fail": {"type": "Fail"},
    }
    postgresql.job(components, "read > keep", "start > wait > fail").fail()
    sleeping = "select 1 from pg_stat_activity where wait_event = 'PgSleep'"
    assert wait_until(lambda: postgresql.sql(sleeping) == [], 10)


def test_some_statements_need_to_run_outside_a_transaction(postgresql):
    assert "transaction block" in postgresql.executor("vacuum").fail()
    assert postgresql.execute("vacuum", inTransaction=False)["updateCount"] == 0


def test_steps_share_a_connection_but_not_its_settings(postgresql):
    pid = {"type": "DatabaseExecute", "sqlQuery": "insert into t values (pg_backend_pid())"}
    stray = {"type": "DatabaseExecute", "sqlQuery": "set search_path = nowhere"}
    postgresql.sql("create table t (pid int)")
    postgresql.job({"a": pid, "b": pid, "c": stray, "d": pid}, "a > b > c > d", kind="jobflow").succeed()
    assert postgresql.sql("select count(*) from t group by pid order by 1") == [(1,), (2,)]


def test_a_connection_that_the_server_has_closed_is_replaced(postgresql):
    others = "select pg_terminate_backend(pid, 5000) from pg_stat_activity where application_name = 'jobflow'"
    one = {"type": "DatabaseExecute", "sqlQuery": "select 1"}
    end = {
        "type": "DatabaseExecute",
        "sqlQuery": f"{others} and pid <> pg_backend_pid()",
        "inTransaction": False,
    }
    assert postgresql.job({"a": one, "b": end, "c": one}, "a > b > c", kind="jobflow").run().ok


@pytest.mark.parametrize(
    ("dialect", "statements"),
    [
        (
            "sqlite",
            ["create trigger g after insert on t begin select case 1 when 1 then 2 end; select 1; end"],
        ),
        ("sqlite", ["select [a;b], `c;`, 'd\\'", "begin", "create table event (begin int)"]),
        ("postgresql", ["do $x$ begin perform $$;$$; end $x$", "select e'\\';', $1 /* /* ; */ ; */"]),
        ("postgresql", ["create function f() returns int begin atomic select 1; end", "select a$b$c"]),
        ("postgresql", ["create rule r as on insert to t do also (select 1; select 2)"]),
        ("mysql", ["select 'a\\';', \"b\\\";\" # ;\n", "/*!40101 set x = 1 */"]),
        ("mysql", ["create definer = a@b procedure p() begin l: loop begin end; leave l; end loop; end"]),
        ("oracle", ["select q'[it's;]' from dual"]),
    ],
)
def test_scripts_split_only_between_statements(dialect, statements):
    found = split(";\n".join([*statements, "select 9"]), dialect)
    assert ["".join(piece.text for piece in each.pieces) for each in found] == [*statements, "select 9"]


@pytest.mark.parametrize(
    ("dialect", "delimiter", "script"),
    [
        ("mysql", ";", "DELIMITER $$\nbegin a; end$$\nDELIMITER ;\nselect 4 / 2;"),
        ("sqlite", "GO", "begin a; end\nGO\nselect 4 / 2"),
        ("sqlite", "/", "begin a; end\n/\nselect 4 / 2"),
        ("oracle", ";", "begin a; end\n/\nselect 4 / 2;"),
    ],
)
def test_other_delimiters(dialect, delimiter, script):
    assert [" ".join(each.words) for each in split(script, dialect, delimiter)] == [
        "begin a ; end",
        "select 4 / 2",
    ]
