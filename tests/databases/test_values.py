"""Values go in and come out exactly, or are refused."""

import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

ALL = {
    "id": "long",
    "small": "integer",
    "ratio": "number",
    "price": "decimal(10,2)",
    "huge": "decimal(38,6)",
    "words": "string",
    "flag": "boolean",
    "moment": "date",
    "raw_bytes": "byte",
}
JUNE = datetime(2024, 6, 1, 5, 30, tzinfo=UTC)
TEXTS = ["0870", 'it\'s "x", 5% \\N \\', "\\.", "a\r\nb\t", "NULL", "žluť 🐎", " "]
both_forms = pytest.mark.parametrize("as_frames", [False, True], ids=["rows", "frames"])


def samples(count, has_empty):
    chance = random.Random(1)
    rows = [
        (
            -(2**63),
            -(2**31),
            1e-300,
            Decimal("-0.01"),
            Decimal("9" * 32 + ".999999"),
            "x",
            False,
            JUNE,
            b"\0",
        ),
        (0, *[None] * 8),
    ]
    for number in range(1, count):
        values = [
            chance.randrange(2**31),
            chance.random(),
            Decimal(chance.randrange(10**10)).scaleb(-2),
            Decimal("5000000000.000001"),
            chance.choice(TEXTS + [""] * has_empty),
            chance.random() < 0.5,
            JUNE + timedelta(days=chance.randrange(999), microseconds=chance.randrange(2) * number),
            chance.randbytes(chance.randrange(not has_empty, 9)),
        ]
        rows.append((number, *(None if chance.random() < 0.1 else value for value in values)))
    return rows


@pytest.mark.parametrize(("count", "as_frames"), [(300, False), (12_600, True)])
def test_every_type_round_trips(db, count, as_frames):
    db.set_zone("Europe/Prague")
    rows = samples(count, has_empty=db.kind != "oracle")
    db.writer(ALL, rows, as_frames=as_frames, createTable=True).succeed()
    assert [tuple(row.values()) for row in db.read("select * from t order by id", ALL)] == rows


def timestamp(db):
    return "datetime" if db.kind == "mariadb" else "timestamp(0)"


@both_forms
def test_columns_without_a_zone_are_in_the_projects(db, as_frames):
    db.set_zone("Asia/Kolkata")
    db.sql(f"create table t (moment {timestamp(db)}, day date)")
    record, row = {"moment": "date", "day": "date"}, (JUNE, datetime(2024, 5, 31, 18, 30, tzinfo=UTC))
    db.writer(record, [row], as_frames=as_frames).succeed()
    [(moment, day)] = db.sql("select * from t")
    assert (str(moment), str(day)[:10]) == ("2024-06-01 11:00:00", "2024-06-01")
    parameters = {"AT": {"type": "date", "default": "2024-06-01T05:30:00Z"}}
    [read] = db.read("select * from t where moment = ${AT}", record, parameters=parameters)
    assert tuple(read.values()) == row


def test_a_timestamp_column_of_mariadb_holds_the_instant_in_any_season(mariadb):
    mariadb.set_zone("Europe/Prague")
    mariadb.sql("create table t (moment timestamp)")
    rows = [(JUNE,), (JUNE.replace(month=12),)]
    mariadb.writer({"moment": "date"}, rows).succeed()
    assert mariadb.sql("select unix_timestamp(moment) from t") == [(each.timestamp(),) for (each,) in rows]
    assert mariadb.read("select * from t", {"moment": "date"}) == [{"moment": each} for (each,) in rows]


@both_forms
def test_the_repeated_hour_is_kept_or_refused(db, as_frames):
    db.set_zone("Europe/Prague")
    second = datetime(2024, 10, 27, 1, 30, tzinfo=UTC)
    job = db.writer({"moment": "date"}, [(second,)], as_frames=as_frames, createTable=True)
    if db.kind in ("mariadb", "oracle"):
        assert "the hour that Europe/Prague repeats" in job.fail()
    else:
        job.succeed()
        assert db.read("select * from t", {"moment": "date"}) == [{"moment": second}]


@both_forms
@pytest.mark.parametrize(
    ("column", "field", "good", "bad", "message"),
    [
        ("numeric(10,2)", "decimal(10,3)", Decimal("1.230"), Decimal("1.234"), "1.234 has more"),
        ("numeric(10,2)", "string", "1.20", "1.234", "1.234 has more"),
        ("integer", "number", 5.0, 5.5, "5.5 has more"),
        ("date", "date", JUNE.replace(hour=0, minute=0), JUNE, "has a time of day"),
        ("date", "string", "2024-06-01", "2024-06-01 05:30", "has a time of day"),
        (None, "date", JUNE, JUNE.replace(microsecond=5000), "places of a second"),
    ],
)
@pytest.mark.parametrize("server", ["postgresql", "mariadb"])
def test_a_value_that_would_be_rounded_is_refused(
    request, server, as_frames, column, field, good, bad, message
):
    db = request.getfixturevalue(server)
    db.sql(f"create table t (v {column or timestamp(db)})")
    db.writer({"v": field}, [(good,), (bad,)], as_frames=as_frames, rejects=True).succeed()
    [reject] = db.kept()
    assert reject["errorMessage"].startswith('Row 2, column "v": ')
    assert message in reject["errorMessage"]
    assert db.read("select v from t", {"v": field}) == [{"v": good}]


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("decimal(30,2)", Decimal("1" * 20 + ".01"), "as TEXT"), ("number", float("nan"), "cannot hold")],
)
def test_sqlite_does_not_get_what_it_would_change(sqlite, field, value, message):
    sqlite.sql("create table t (v numeric)")
    assert message in sqlite.writer({"v": field}, [(value,)], as_frames=True).fail()


@pytest.mark.parametrize(
    ("value", "field", "message"),
    [
        ("1.005", "decimal(10,2)", "1.005"),
        ("1.5", "long", "1.5"),
        ("3000000000", "integer", "3000000000"),
        ("9007199254740993", "number", "9007199254740993"),
        ("2", "boolean", "2 is not"),
        ("null", {"type": "long", "nullable": False}, "not nullable"),
    ],
)
def test_a_value_that_does_not_fit_its_field_fails(db, value, field, message):
    db.sql("create table t (id integer)", "insert into t values (1)", "insert into t values (2)")
    error = db.reader(
        f"select case id when 1 then 1 else {value} end as v from t order by id", {"v": field}
    ).fail()
    assert 'row 2, column "v"' in error.lower()
    assert message in error


@pytest.mark.parametrize(
    ("good", "bad", "field"),
    [
        ("1.5", "1.005", "decimal(10,2)"),
        ("'1.5'", "'1.005'", "decimal(10,2)"),
        ("1.5", "1e9", "decimal(10,2)"),
        ("1", "3000000000", "integer"),
        ("1", "'A17'", "long"),
        ("'2024-06-01 00:00:00'", "'2024-03-31 02:30:00'", "date"),
        ("'2024-06-01 00:00:00'", "'2024-02-30 02:30:00'", "date"),
    ],
)
def test_a_misfit_far_into_a_result_fails_too(sqlite, good, bad, field):
    sqlite.set_zone("Europe/Prague")
    sqlite.sql("create table t (v)")
    numbers = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 12500)"
    error = sqlite.reader(f"{numbers} select iif(i = 12400, {bad}, {good}) v from n", {"v": field}).fail()
    assert 'Row 12400, column "v"' in error


def test_arrays_and_json_of_postgresql(postgresql):
    postgresql.sql("create table t (tags text[], doc jsonb, id uuid default gen_random_uuid())")
    record, row = {"tags": "list[string]", "doc": "variant"}, (["a,b", None], {"k": [1, "x"]})
    postgresql.writer(record, [row], as_frames=True).succeed()
    [read] = postgresql.read("select * from t where doc ? 'k'", record | {"id": "string"})
    assert (read["tags"], read["doc"], len(read["id"])) == (*row, 36)


def test_bits_and_times_of_mariadb(mariadb):
    mariadb.sql("create table t (b bit(1), c time)", "insert into t values (1, '05:30:00')")
    assert mariadb.read("select * from t", {"b": "boolean", "c": "string"}) == [{"b": True, "c": "05:30:00"}]


@pytest.mark.parametrize("column", ["timestamp", "timestamptz"])
def test_a_long_result_of_postgresql_keeps_its_zone_and_digits(postgresql, column):
    postgresql.set_zone("Asia/Kolkata")
    moment = f"'2024-06-01 11:00'::{column} + n * interval '1 second'"
    sql = f"select {moment} as a, n * 0.010 as b, n * 1.0 as c, 1.50 as d from generate_series(0, 12400) n"
    rows = postgresql.read(sql, {"a": "date", "b": "decimal(9,2)", "c": "long", "d": "string"})
    expected = [(JUNE + timedelta(seconds=n), Decimal(n) / 100, n, "1.50") for n in range(12401)]
    assert [tuple(row.values()) for row in rows] == expected
