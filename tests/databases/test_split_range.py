import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

TABLE = {"connection": "db", "table": "t", "column": "v"}
QUERY = "select id from t where v >= $in.0.start and v < $in.0.end or $in.0.isNull and v is null"
TOP = 2**63 - 1
ZONE = "America/Chicago"


def splitter(db, **settings):
    components = {"split": {"type": "SplitRange", **settings}, "keep": {"type": "Keep"}}
    return db.job(components, "split > keep", kind="jobflow")


def slices(db, **settings):
    splitter(db, **settings).succeed()
    return db.kept()


def edges(db, **settings):
    found = slices(db, **settings)
    assert all(a["end"] == b["start"] for a, b in pairwise(found))
    assert [(each["index"], each["sliceCount"]) for each in found] == [
        (n, len(found)) for n in range(len(found))
    ]
    return [each["start"] for each in found] + [each["end"] for each in found[-1:]]


def fill(db, column_type, values):
    rows = ", ".join(f"({n}, {'null' if each is None else repr(str(each))})" for n, each in enumerate(values))
    db.sql("drop table if exists t", f"create table t (id int, v {column_type})", "create index i on t (v)")
    if values:
        db.sql(f"insert into t values {rows}")


def assert_covered(db, column_type, values, **settings):
    fill(db, column_type, values)
    components = {
        "split": {"type": "SplitRange", **TABLE, **settings},
        "read": {"type": "DatabaseReader", "sqlQuery": QUERY},
        "keep": {"type": "Keep"},
    }
    db.job(components, "split > read > keep R", records={"R": {"id": "long"}}).succeed()
    assert sorted(each["id"] for each in db.kept()) == list(range(len(values))), (
        column_type,
        values,
        settings,
    )


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"start": 0, "end": 10, "count": 3}, [0, 3, 6, 10]),
        ({"start": -5, "end": 5, "size": 4}, [-5, -1, 3, 5]),
        ({"start": "1", "end": "3", "count": 9}, [1, 2, 3]),
        ({"start": 7, "end": 7, "count": 2}, []),
        ({"start": -TOP - 1, "end": TOP, "count": 2}, [-TOP - 1, -1, TOP]),
        ({"start": TOP - 3, "end": TOP, "size": 2}, [TOP - 3, TOP - 1, TOP]),
        ({"start": 0, "end": 0.25, "size": 0.1}, [Decimal(each) for each in ("0", "0.1", "0.2", "0.25")]),
        ({"start": 0, "end": 1, "count": 2, "valueType": "number"}, [0, 0.5, 1]),
        ({"inputMapping": "$out.0.start = 2; $out.0.end = 6L;", "count": 2}, [2, 4, 6]),
        (
            {"start": f"{10**30}.01", "end": f"{10**30}.03", "count": 2},
            [Decimal(f"{10**30}.0{n}") for n in (1, 2, 3)],
        ),
    ],
)
def test_given_numbers(sqlite, settings, expected):
    assert edges(sqlite, **settings) == expected


@pytest.mark.parametrize(
    ("start", "end", "size", "cuts"),
    [
        ("2024-03-09T12:00", "2024-03-12", "1 day", ["03-10 00:00", "03-11 00:00"]),
        ("2024-03-10", "2024-03-12", "24h", ["03-11 01:00"]),
        ("2024-01-31", "2024-04-01", "1 month", ["02-01 00:00", "03-01 00:00"]),
        ("2023-12-15", "2024-05-01", "2 Months", ["02-01 00:00", "04-01 00:00"]),
        ("2024-10-28", "2024-11-12", "1w", ["11-04 00:00", "11-11 00:00"]),
        ("9998-06-01", "9999-12-31", "year", ["01-01 00:00"]),
        ("2024-11-03", "2024-11-03T03:00", "1h", ["11-03 01:00", "11-03 02:00"]),
    ],
)
def test_given_dates_are_cut_in_the_projects_zone(sqlite, start, end, size, cuts):
    sqlite.set_zone(ZONE)
    found = [each.astimezone(ZoneInfo(ZONE)) for each in edges(sqlite, start=start, end=end, size=size)]
    assert [f"{each:%m-%d %H:%M}" for each in found[1:-1]] == cuts
    assert [found[0].replace(tzinfo=None), found[-1].replace(tzinfo=None)] == list(
        map(datetime.fromisoformat, (start, end))
    )


def test_bounds_from_parameters(sqlite):
    split = {"type": "SplitRange", "start": "${FROM}", "end": "${TO}", "count": 2}
    parameters = {"FROM": {"type": "date", "required": True}, "TO": "2024-01-03"}
    job = sqlite.job({"split": split, "keep": {"type": "Keep"}}, "split > keep", parameters=parameters)
    assert job.check() == []
    job.succeed(parameters={"FROM": "2024-01-01"})
    assert [each["start"] for each in sqlite.kept()] == [datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [([], []), ([None], [(None, None, True)]), ([5, 5, None], [(5, 6, False), (None, None, True)])],
)
def test_small_tables(db, values, expected):
    fill(db, "bigint", values)
    assert [(each["start"], each["end"], each["isNull"]) for each in slices(db, **TABLE, count=3)] == expected


def test_longs_at_their_limits(db):
    assert_covered(db, "bigint", [-TOP - 1, -TOP, 0, TOP - 2, TOP - 1], count=5)
    assert_covered(db, "bigint", [TOP - n for n in range(6)], count=4, valueType="decimal(20,0)")
    assert "decimal(20,0)" in splitter(db, **TABLE, count=2).fail()


def test_a_column_of_days_is_cut_at_midnights(db):
    db.set_zone(ZONE)
    fill(db, "date", ["2024-03-09", "2024-03-13"])
    found = edges(db, **TABLE, count=2, valueType="date")
    assert found == [datetime(2024, 3, day, tzinfo=ZoneInfo(ZONE)) for day in (9, 11, 14)]
    assert_covered(db, "date", ["2024-03-09", "9999-12-31"], count=3, valueType="date")


def test_every_row_is_in_exactly_one_slice(db):
    db.set_zone(ZONE)
    chance = random.Random(8)
    moment = "datetime(6)" if db.kind == "mariadb" else "timestamp"
    second = "datetime" if db.kind == "mariadb" else "timestamp(0)"
    # The clocks go back at 02:00.
    night = datetime(2024, 11, 3)
    kinds = [
        ("bigint", "long", lambda n: 2**62 + n, 7),
        ("decimal(12,2)", "decimal(12,2)", lambda n: Decimal(n - 20) / 100, "0.07"),
        ("double precision", "number", lambda n: n / 10, 0.7),
        ("float" if db.kind == "mariadb" else "real", "number", lambda n: n / 10, 0.3),
        (moment, "date", lambda n: night + timedelta(microseconds=n), "1ms"),
        (moment, "date", lambda n: night + timedelta(minutes=5 * n), "25m"),
        (moment, "date", lambda n: (night + timedelta(hours=5 * n)).isoformat(), "1 day"),
        (second, "date", lambda n: night + timedelta(seconds=n), "1500ms"),
        ("date", "date", lambda n: night.date() + timedelta(3 * n), "1 month"),
    ]
    for column_type, value_type, make, size in kinds:
        for way in ({"count": chance.randint(1, 9)}, {"count": chance.randint(10, 60)}, {"size": size}):
            values = [make(chance.randrange(40)) for _ in range(chance.choice([1, 30, 30]))]
            assert_covered(
                db, column_type, values + [None] * chance.randrange(3), valueType=value_type, **way
            )


def test_instants_in_a_repeated_hour(postgresql):
    postgresql.set_zone(ZONE)
    values = [datetime(2024, 11, 3, 6, tzinfo=UTC) + timedelta(minutes=7 * n) for n in range(16)]
    assert_covered(postgresql, "timestamptz", values, size="10m")


@pytest.mark.parametrize(
    ("column_type", "value", "settings", "message"),
    [
        ("varchar(9)", 10, {}, "holds text"),
        ("decimal(5,2)", 1.5, {}, '"valueType"'),
        ("date", "2024-01-01", {}, '"valueType"'),
        ("int", 1, {"column": "vv"}, 'no column "vv"'),
        ("int", 1, {"table": "u"}, 'no table "u"'),
    ],
)
def test_a_column_that_does_not_suit(db, column_type, value, settings, message):
    fill(db, column_type, [value])
    assert message in splitter(db, **TABLE | settings, count=2).fail()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": 0, "end": TOP, "size": 1}, "more than 100,000 slices"),
        ({"start": 2, "end": 1, "count": 1}, "is after"),
        ({"start": 1, "end": 2, "size": 0}, "more than 0"),
        ({"start": "2024-01-01", "end": "2024-02-01", "size": 7}, "not a span of time"),
        ({"start": 0, "end": "inf", "count": 2, "valueType": "number"}, "cannot hold inf"),
    ],
)
def test_a_bad_range_fails(sqlite, settings, message):
    assert message in splitter(sqlite, **settings).fail()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": 1, "count": 2}, '"start" and "end"'),
        ({"start": 1, "end": 2, "count": 2, **TABLE}, '"start" and "end"'),
        ({"start": 1, "end": 2}, '"count" or "size"'),
        ({"start": 1, "end": "x", "count": 1}, "not a valid long"),
        ({"start": 1, "end": 2, "count": 1, "valueType": "string"}, "cannot be split"),
    ],
)
def test_the_check(sqlite, settings, message):
    [problem] = splitter(sqlite, **settings).check()
    assert message in problem.message


def test_a_resume_keeps_the_slices(sqlite):
    fill(sqlite, "int", [0, 9])
    work = {
        "type": "ExecuteScript",
        "inputMapping": '$out.environment.START = "" + $in.0.start;',
        "script": 'test "$START" = 0 -o -e fixed && echo "$START" >> trace',
    }
    project = sqlite.job(
        {"split": {"type": "SplitRange", **TABLE, "count": 2}, "work": work}, "split > work", kind="jobflow"
    )
    project.fail()
    sqlite.sql("insert into t values (2, 99)")
    project.write("fixed", "")
    assert project.resume().ok
    assert project.lines("trace") == ["0", "5"]


@pytest.mark.parametrize(
    ("settings", "edge"),
    [
        ({"start": "${dictionary.since}", "end": "${dictionary.until}"}, ""),
        ({"inputMapping": "$out.0.start = dictionary.since; $out.0.end = dictionary.until;"}, ""),
        (TABLE, "Slice"),
    ],
)
def test_the_type_is_taken_from_whatever_the_job_declares(sqlite, settings, edge):
    fill(sqlite, "date", ["2024-01-01", "2024-01-02"])
    sqlite.job(
        {"split": {"type": "SplitRange", "count": 2, **settings}, "keep": {"type": "Keep"}},
        f"split > keep {edge}",
        kind="jobflow",
        records={"Slice": {"start": "date"}},
        dictionary={name: {"type": "date", "input": True} for name in ("since", "until")},
    ).succeed(dictionary={"since": "2024-01-01", "until": "2024-01-03"})
    assert [each["start"] for each in sqlite.kept()] == [datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2)]
