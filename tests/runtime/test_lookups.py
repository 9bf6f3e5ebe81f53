import random
import sqlite3
from contextlib import closing

import pytest

from tests.runtime.parts import FIXED, SEEN, count, keep, note, numbered

RECORDS = {
    "Name": {"id": "long", "name": "string"},
    "Band": {"low": "long", "high": "long", "name": "string"},
}
NAMES = {
    "record": "Name",
    "key": ["id"],
    "data": [{"id": 1, "name": "one"}, {"id": 1, "name": "uno"}, {"id": 2, "name": "two"}],
}
BANDS = {
    "record": "Band",
    "ranges": [{"start": "low", "end": "high"}],
    "data": [
        {"low": 2, "name": "big"},
        {"high": 1, "name": "small"},
        {"low": 0, "high": 3, "name": "middle"},
    ],
}
BOTH_KINDS = pytest.mark.parametrize("kind", ["jobflow", "graph"])


@pytest.mark.parametrize(("duplicates", "found"), [("all", "2one"), ("first", "1one"), ("last", "1uno")])
def test_a_table_written_in_place(project, duplicates, found):
    seen = keep("lookup(Names).count(1) + lookup(Names).get(1).name + isnull(lookup(Names).get(7))")
    project.job(
        {"keep": seen},
        records=RECORDS,
        lookups={"Names": NAMES | {"duplicates": duplicates}},
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == [f"{found}true"]


@BOTH_KINDS
def test_a_reader_fills_a_table_when_a_phase_first_needs_it(project, kind):
    create = {
        "type": "DatabaseExecute",
        "connection": "db",
        "sqlQuery": "create table names as select 5 as id, 'five' as name",
    }
    source = {"type": "DatabaseReader", "connection": "db", "sqlQuery": "select * from names"}
    project.job(
        {"create": create, "keep": keep("lookup(Names).get(5).name") | {"phase": 1}},
        records=RECORDS,
        lookups={"Names": {"record": "Name", "key": ["id"], "source": source}},
        connections={"db": "sqlite:///db.sqlite"},
        dictionary=SEEN,
        kind=kind,
    )
    assert project.succeed()["seen"] == ["five"]


def test_a_resumed_jobflow_sees_the_table_as_it_was(project):
    with closing(sqlite3.connect(project / "db.sqlite", isolation_level=None)) as database:
        database.execute("create table names as select 0 as id, 'old' as name")
        source = {"type": "DatabaseReader", "connection": "db", "sqlQuery": "select * from names"}
        project.job(
            {"keep": keep("lookup(Names).get(0).name"), "last": note("last", FIXED, phase=1)},
            records=RECORDS,
            lookups={"Names": {"record": "Name", "key": ["id"], "source": source}},
            connections={"db": "sqlite:///db.sqlite"},
            dictionary=SEEN,
        )
        project.fail()
        database.execute("update names set name = 'new'")
    project.write("fixed", "")
    assert project.resume().dictionary == {"seen": ["old"]}


@BOTH_KINDS
def test_a_join_by_ranges_finds_every_band(project, kind):
    join = {
        "type": "LookupJoin",
        "lookup": "Bands",
        "joinKey": ["i"],
        "transform": "$out.0.text = $in.0.i + $in.1.name;",
    }
    project.job(
        {"count": count(4), "join": join, "keep": keep("$in.0.text")},
        "count > join > keep",
        records=RECORDS,
        lookups={"Bands": BANDS},
        dictionary=SEEN,
        kind=kind,
    )
    assert project.succeed()["seen"] == ["0small", "0middle", "1middle", "2middle", "2big", "3big"]


def test_nested_and_overlapping_ranges_match_a_plain_search(project):
    chance = random.Random(1)
    spans = [(low := chance.randrange(200), low + chance.choice([1, 2, 5, 30, 150])) for _ in range(120)]
    data = [{"low": low, "high": high, "name": f":{n}"} for n, (low, high) in enumerate(spans)]
    join = {
        "type": "LookupJoin",
        "lookup": "Bands",
        "joinKey": ["i"],
        "transform": "$out.0.text = $in.0.i + $in.1.name;",
    }
    project.graph(
        {"count": count(220), "join": join, "keep": keep("$in.0.text")},
        "count > join > keep",
        records=RECORDS,
        lookups={"Bands": BANDS | {"data": data}},
        dictionary=SEEN,
    )
    expected = [f"{i}:{n}" for i in range(220) for n, (low, high) in enumerate(spans) if low <= i < high]
    assert sorted(project.succeed()["seen"]) == sorted(expected)


@BOTH_KINDS
def test_what_one_phase_put_and_drew_survives_a_resume(project, kind):
    make = {
        "type": "DataGenerator",
        "recordsNumber": 2,
        "generate": '$out.0.id = sequence(Id).next(); $out.0.name = "n";',
    }
    late = {"phase": 1}
    project.job(
        {
            "make": make,
            "put": {"type": "LookupTableWriter", "lookup": "Names"},
            "wait": note("wait", FIXED) | late,
            "list": {"type": "LookupTableReader", "lookup": "Names", "phase": 2},
            "keep": keep('$in.0.id + "/" + sequence(Id).next()') | {"phase": 2},
        },
        "make > put",
        "list > keep",
        records=RECORDS,
        lookups={"Names": {"record": "Name", "key": ["id"]}},
        sequences={"Id": {"start": 10, "step": 5}},
        dictionary=SEEN,
        kind=kind,
    )
    project.fail()
    project.write("fixed", "")
    assert project.resume().dictionary == {"seen": ["10/20", "15/25"]}


def test_a_persistent_sequence_carries_on_and_a_resume_draws_nothing_twice(project):
    draw = {"type": "DataGenerator", "recordsNumber": 2, "generate": "$out.0.i = sequence(Id).next();"}
    project.job(
        {"draw": draw, "use": numbered("n", FIXED)}, "draw > use", sequences={"Id": {"persistent": True}}
    )
    project.fail()
    project.write("fixed", "")
    project.succeed()
    assert project.resume(1).ok
    project.succeed()
    assert project.lines("trace") == ["n1", "n3", "n4", "n1", "n2", "n5", "n6"]


def test_mistakes_in_a_table_are_reported(project):
    broken = {"record": "Name", "key": ["idd"], "data": [{"id": "x"}], "source": {"type": "DatabaseReadr"}}
    project.job(
        {"keep": keep("lookup(Nmes).count(1)")}, records=RECORDS, lookups={"Names": broken}, dictionary=SEEN
    )
    assert [each.code for each in project.check()] == [
        "unknown-field",
        "bad-value",
        "unknown-type",
        "unknown-lookup",
    ]
