import pytest

from tests.servers.base import HOST, PASSWORD, free_port

PERSON = {"id": "long", "firstName": "string"}
AWKWARD = "o'x\\' \"; -- 5% %s :a ? $$ ${B}"


@pytest.fixture
def people(db):
    rows = (
        f"insert into t values ({number}, '{name}')" for number, name in enumerate(["Ann", "Bo", "5%"], 1)
    )
    db.sql("create table t (id integer, first_name varchar(99))", *rows)
    return db


def ids(rows):
    return sorted(row["id"] for row in rows)


def test_columns_match_by_name_or_else_by_position(people):
    ann = [{"id": 1, "firstName": "Ann"}]
    assert people.read("select first_name, id as ID, 7 as more from t where id = 1;", PERSON) == ann
    assert people.read("select id as a, first_name as b from t where id = 1", PERSON) == ann
    error = people.reader("select id, first_name as nick from t where id = 9", PERSON).fail()
    assert 'no column for the field "firstName"' in error


def test_without_a_record_the_selected_names_are_text_fields(people):
    assert people.read("select t.id, upper(first_name) as shout from t where id = 1") == [
        {"id": "1", "shout": "ANN"}
    ]
    [problem] = people.reader("select * from t").check()
    assert '"record"' in problem.hint


def test_a_parameter_is_always_a_value(people):
    sql = "select ${A} as a, '<${A}> $${A} 5% :b ?' as b from t /* ${NO} ' */ where id = ${N} -- ${NO}"
    people.reader(sql, parameters={"A": "", "B": "b", "N": {"type": "long", "default": 1}})
    people.project.succeed(parameters={"A": AWKWARD})
    assert people.kept() == [{"a": AWKWARD, "b": f"<{AWKWARD}> ${{A}} 5% :b ?"}]


def test_a_parameter_in_double_quotes_is_a_name(people):
    table = "T" if people.kind == "oracle" else "t"
    assert ids(people.read('select * from "${T}"', PERSON, parameters={"T": table})) == [1, 2, 3]
    assert "says" in people.project.fail(parameters={"T": 't" where "1`'})


@pytest.mark.parametrize(
    ("condition", "values", "expected"),
    [
        ("in (${L})", [1, 3], [1, 3]),
        ("in ${L}", [2], [2]),
        ("in (${L})", [], []),
        ("not in ${L}", [], [1, 2, 3]),
    ],
)
def test_a_list_expands(people, condition, values, expected):
    parameters = {"L": {"type": "list[long]", "default": values}}
    assert (
        ids(people.read(f"select * from t where id {condition}", PERSON, parameters=parameters)) == expected
    )


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
def test_the_query_runs_for_each_record(people, kind):
    people.give([{"low": 3}, {"low": 9}, {"low": 2}])
    sql = "select * from t where id >= $low and id <= $in.0.low and (${dictionary.skip} is null or 1 = 0)"
    people.job(
        {
            "given": {"type": "Given"},
            "read": {"type": "DatabaseReader", "sqlQuery": sql},
            "keep": {"type": "Keep"},
        },
        "given > read In > keep Person",
        kind=kind,
        records={"In": {"low": "long"}, "Person": PERSON},
        dictionary={"skip": {"type": "string"}},
    ).succeed()
    assert [row["id"] for row in people.kept()] == [3, 2]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select ${NAEM}", 'no parameter "NAEM"'),
        ("select '${dictionary.x}'", 'no entry "x"'),
        ("select $in.0.x", 'No field "x"'),
        ("select 'a", "never closed"),
        ("select 1; select 2", "one statement"),
    ],
)
def test_the_check_finds_mistakes_in_sql(sqlite, sql, message):
    [problem] = sqlite.reader(sql, PERSON, parameters={"NAME": "x"}).check()
    assert message in problem.message


def test_a_reader_does_not_create_a_database(sqlite):
    assert "does not exist" in sqlite.reader("select 1 as a").fail()
    assert not (sqlite.project / "data").exists()


@pytest.mark.parametrize("scheme", ["postgresql", "mysql", "oracle"])
def test_a_server_that_is_down_is_named_without_its_password(sqlite, scheme):
    url = f"{scheme}://me:hunter22@{HOST}:{free_port()}/shop"
    error = sqlite.reader("select 1 as a", connections={"db": url}).fail()
    assert 'Could not connect to the database "db"' in error
    assert b"hunter22" not in error.encode() + sqlite.project.stored_bytes()


@pytest.mark.parametrize("server", ["postgresql", "mariadb"])
def test_the_user_and_password_can_stand_apart(request, server):
    db = request.getfixturevalue(server)
    connection = {"url": f"{server}://{db.url.rpartition('@')[2]}", "user": "jobflow", "password": PASSWORD}
    assert db.read("select 1 as a", connections={"db": connection}) == [{"a": "1"}]


def test_a_small_job_imports_nothing_heavy(sqlite):
    sqlite.sql("create table t (id)", "insert into t values (1)")
    done = sqlite.reader("select id from t").cli("run", "job.json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    assert "sqlite3" in done.stderr
    assert "polars" not in done.stderr


def test_a_resume_reads_again_if_an_entry_in_the_query_has_changed(sqlite):
    sqlite.sql("create table t (id)")

    def job(value, ending):
        components = {
            "set": {"type": "Success", "mapping": f"dictionary.n = {value};"},
            "read": {"type": "DatabaseReader", "sqlQuery": "select ${dictionary.n} as n", "phase": 1},
            "keep": {"type": "Keep", "phase": 1},
            "end": {"type": ending, "phase": 2},
        }
        return sqlite.job(components, "read > keep", kind="jobflow", dictionary={"n": {"type": "long"}})

    job(1, "Fail").fail()
    assert job(2, "Success").resume().ok
    assert sqlite.kept() == [{"n": "2"}]


@pytest.mark.parametrize("stored", ["2024-06-01", "2024-06-01 00:00:00"])
def test_sqlite_orders_a_bound_midnight_rightly(sqlite, stored):
    sqlite.sql("create table t (d date)", f"insert into t values ('{stored}')")
    sql = "select d >= ${D} and d <= ${D} and d between ${D} and ${D} and not (d < ${D} or d > ${D}) as ok from t"
    parameters = {"D": {"type": "date", "default": "2024-06-01"}}
    assert sqlite.read(sql, {"ok": "boolean"}, parameters=parameters) == [{"ok": True}]


def test_a_server_that_is_set_to_round_numbers_gives_them_whole(postgresql):
    postgresql.sql(f"alter database {postgresql.url.rpartition('/')[2]} set extra_float_digits = 0")
    assert postgresql.read("select 0.1::float8 + 0.2 as v", {"v": "number"}) == [{"v": 0.1 + 0.2}]
