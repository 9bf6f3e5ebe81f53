import pytest

from tests.databases.test_values import both_forms

ITEM = {"id": "long", "name": "string"}
TABLE = "create table t (id integer primary key, name varchar(9) not null)"


def rows_of(db):
    return db.sql("select * from t order by id")


@both_forms
def test_the_modes(db, as_frames):
    def write(rows, **settings):
        db.writer(ITEM, rows, as_frames=as_frames, createTable=True, key="id", **settings).succeed()
        return rows_of(db)

    assert write([]) == []
    assert write([(1, "a"), (2, "b")], kind="jobflow") == [(1, "a"), (2, "b")]
    assert write([(2, "c"), (3, "d"), (3, "e")], mode="upsert") == [(1, "a"), (2, "c"), (3, "e")]
    assert write([(3, "f")], mode="replace") == [(3, "f")]
    assert write([], mode="replace") == []


@both_forms
def test_a_refused_row_is_named_and_the_old_rows_stay(db, as_frames):
    db.sql(TABLE, "insert into t values (1, 'old')")
    rows = [(number, None if number == 4500 else "new") for number in range(1, 5000)]
    error = db.writer(ITEM, rows, as_frames=as_frames, mode="replace").fail()
    assert "Row 4500:" in error
    assert "name" in error.lower()
    assert rows_of(db) == [(1, "old")]


@both_forms
def test_the_error_port_gets_exactly_the_refused_rows(db, as_frames):
    db.sql(TABLE)
    rows = [(1, "a"), (1, "twice"), (2, "b"), (3, None), (3, "c")]
    db.writer(ITEM, rows, as_frames=as_frames, rejects=True).succeed()
    assert [(row["rowNumber"], row["name"]) for row in db.kept()] == [(2, "twice"), (4, None)]
    assert rows_of(db) == [(1, "a"), (2, "b"), (3, "c")]


def test_a_fault_of_the_statement_is_no_reject(db):
    assert "says" in db.writer(ITEM, [(1, "a")], rejects=True, sqlQuery="insert into u values ($id)").fail()


@pytest.mark.parametrize("server", ["postgresql", "mariadb"])
def test_text_that_is_too_long_names_its_column(request, server):
    db = request.getfixturevalue(server)
    db.sql(TABLE)
    error = db.writer(ITEM, [(1, "a"), (2, "b" * 10)]).fail()
    assert "Row 2" in error
    assert '"name"' in error.replace("'", '"')


def test_an_upsert_changes_only_the_row_with_its_key(db):
    db.sql("create table t (id integer primary key, name varchar(9) unique)", "insert into t values (1, 'a')")
    db.writer(ITEM, [(2, "a"), (None, "b"), (1, "c")], mode="upsert", key=["id"], rejects=True).succeed()
    assert [row["rowNumber"] for row in db.kept()] == [1, 2]
    assert rows_of(db) == [(1, "c")]


@pytest.mark.parametrize("server", ["sqlite", "postgresql", "mariadb"])
def test_an_upsert_needs_a_unique_key(request, server):
    db = request.getfixturevalue(server)
    db.sql("create table t (id integer, name varchar(9))")
    assert "unique" in db.writer(ITEM, [(1, "a")], mode="upsert", key="id").fail().lower()


def test_a_table_without_transactions_is_refused(mariadb):
    mariadb.sql(f"{TABLE} engine = MyISAM", "insert into t values (1, 'old')")
    assert "InnoDB" in mariadb.writer(ITEM, [], mode="replace").fail()
    assert rows_of(mariadb) == [(1, "old")]


def test_fields_find_their_columns(db):
    record, rows = {"ID": "long", "title": "string", "extra": "long"}, [(1, "a", 7)]
    assert '"createTable"' in db.writer(record, rows).fail()
    db.sql(TABLE)
    assert 'no column "title"' in db.writer(record, rows).fail()
    db.writer(record, rows, fields=["ID", "title"], fieldMap={"title": "name"}).succeed()
    assert rows_of(db) == [(1, "a")]


def test_odd_names_stay_names(db):
    db.writer(
        ITEM, [(1, "a")], createTable=True, key="id", mode="upsert", fieldMap={"name": '5% `a"; ?'}
    ).succeed()
    assert rows_of(db) == [(1, "a")]


def test_a_statement_runs_for_each_record(db):
    db.sql(TABLE)
    db.writer(ITEM, [(1, "a"), (2, "b")], sqlQuery="insert into t values ($id, $name)").succeed()
    sql = "update t set name = $in.0.name where id = $id and name not like '%x'"
    db.writer(ITEM, [(2, "it's")], sqlQuery=sql).succeed()
    assert rows_of(db) == [(1, "a"), (2, "it's")]


@pytest.mark.parametrize(
    ("writer", "count"),
    [
        ({"table": "t"}, 18_000),
        ({"table": "t", "mode": "replace"}, 9000),
        ({"sqlQuery": "insert into t values ($id, $name)"}, 18_000),
    ],
)
def test_a_reader_and_a_writer_share_a_table(db, writer, count):
    db.writer(ITEM, [(number, "a") for number in range(9000)], createTable=True).succeed()
    components = {
        "read": {"type": "DatabaseReader", "sqlQuery": "select * from t"},
        "write": {"type": "DatabaseWriter", **writer},
    }
    db.job(components, "read > write R", records={"R": ITEM}).succeed()
    assert db.sql("select count(*), count(distinct id) from t") == [(count, 9000)]


def test_the_writers_of_a_phase_commit_together(db):
    db.sql(TABLE.replace(" t ", " u "))
    db.give([{"id": 1, "name": "a"}, {"id": 1, "name": "b"}])
    components = {
        "given": {"type": "Given"},
        "first": {"type": "DatabaseWriter", "table": "t", "createTable": True},
        "second": {"type": "DatabaseWriter", "table": "u", "connection": "same"},
    }
    db.sql("create table t (id integer, name varchar(9))")
    keys = {"records": {"R": ITEM}, "connections": {"db": db.url, "same": db.url}}
    assert "Row 2" in db.job(components, "given > first R", "given > second R", **keys).fail()
    assert rows_of(db) == []


def test_a_failure_during_a_long_read_leaves_no_lock(db, recwarn):
    db.writer(ITEM, [(number, "a") for number in range(9000)], createTable=True).succeed()
    db.reader("select * from t", {"name": "long"}, name="read.json")
    components = {
        "run": {"type": "ExecuteGraph", "jobURL": "read.json"},
        "tidy": {"type": "DatabaseExecute", "sqlQuery": "drop table t", "timeout": "20s"},
    }
    db.job(components, "run:error > tidy", kind="jobflow").succeed()
    assert '"createTable"' in db.writer(ITEM, []).fail()
    assert not recwarn.list


def test_parallel_children_copy_within_one_database(db):
    db.sql(TABLE, "insert into t values (1, 'a')", "create table u (id integer, name varchar(9))")
    copy = {
        "read": {"type": "DatabaseReader", "sqlQuery": "select * from t"},
        "write": {"type": "DatabaseWriter", "table": "u"},
    }
    db.job(copy, "read > write R", records={"R": ITEM}, name="copy.json")
    db.give([{"id": number} for number in range(12)])
    run = {"type": "ExecuteGraph", "jobURL": "copy.json", "executorsNumber": 4}
    components = {"given": {"type": "Given"}, "run": run}
    db.job(components, "given > run R", kind="jobflow", records={"R": {"id": "long"}}).succeed()
    assert db.sql("select count(*) from u") == [(12,)]


@pytest.mark.parametrize(("mode", "is_repeatable"), [("insert", 0), ("replace", 1), ("upsert", 1)])
def test_only_a_harmless_load_may_be_repeated_after_a_crash(sqlite, mode, is_repeatable):
    job = sqlite.writer(ITEM, [(1, "a")], createTable=True, key="id", mode=mode)
    job.succeed()
    assert job.journal("select repeatable from steps") == [(is_repeatable,)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mode": "upsert"}, 'needs "key"'),
        ({"key": "di"}, 'No field "di"'),
        ({"sqlQuery": "delete from t", "table": "t"}, "no effect"),
        ({"sqlQuery": "delete from t where id = $di"}, 'No field "di"'),
    ],
)
def test_the_check_finds_mistakes(sqlite, settings, message):
    [problem] = sqlite.writer(ITEM, [], **settings).check()
    assert message in problem.message


def test_a_table_is_not_read_beside_its_replacement(sqlite):
    components = {
        "given": {"type": "Given"},
        "write": {"type": "DatabaseWriter", "table": "t", "mode": "replace"},
        "read": {"type": "DatabaseReader", "sqlQuery": "select id from t"},
        "keep": {"type": "Keep"},
    }
    [problem] = sqlite.job(components, "given > write R", "read > keep", records={"R": ITEM}).check()
    assert "while it is being replaced" in problem.message
