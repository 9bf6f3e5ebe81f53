import json
import sqlite3
from contextlib import closing

import pytest

ENDS = {"in": {"type": "SubgraphInput"}, "out": {"type": "SubgraphOutput"}}
RECORDS = {"Order": {"id": "integer", "city": "string"}}
READ = {"type": "FlatFileReader", "fileURL": "orders.csv"}
WRITE = {"type": "FlatFileWriter", "fileURL": "result.csv"}
SORTED = ["id,city", "2,Bern", "9,Oslo", "10,Rome"]


def call(url="child.json", **settings):
    return {"type": "Subgraph", "jobURL": url, **settings}


def numbers(count, **more):
    code = "integer n = 0; function integer generate() { $out.0.n = n++; return OK; }"
    return {"type": "DataGenerator", "recordsNumber": count, "generate": code, **more}


@pytest.fixture(autouse=True)
def sorter(project):
    project.write("orders.csv", "id,city\n10,Rome\n2,Bern\n9,Oslo\n")
    sort = {"type": "Sort", "sortKey": "${KEY}"}
    project.graph(ENDS | {"sort": sort}, "in > sort > out", name="child.json", parameters={"KEY": "id"})


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
@pytest.mark.parametrize("edges", ["read > sub Order > write", "read > sub > write Order"])
def test_records_are_inferred_through_a_generic_subgraph(project, kind, edges):
    project.job({"read": READ, "sub": call(), "write": WRITE}, edges, kind=kind, records=RECORDS)
    project.succeed()
    assert project.lines("result.csv") == SORTED


def test_a_record_declared_inside_types_the_callers_reader(project):
    sort = {"type": "Sort", "sortKey": "id"}
    project.graph(ENDS | {"sort": sort}, "in > sort Order > out", name="child.json", records=RECORDS)
    project.graph({"read": READ, "sub": call(), "write": WRITE}, "read > sub > write")
    project.succeed()
    assert project.lines("result.csv") == SORTED


def test_a_record_declared_outside_types_the_childs_reader(project):
    project.graph(ENDS | {"read": READ}, "read > out", name="reader.json")
    components = {"read": call("reader.json"), "sub": call(), "write": WRITE}
    project.graph(components, "read > sub > write Order", records=RECORDS)
    project.succeed()
    assert project.lines("result.csv") == SORTED


def test_each_use_is_checked_with_its_own_records(project):
    components = {"read": READ, "make": numbers(2), "one": call(), "two": call(jobParameters={"KEY": "n(d)"})}
    components |= {"write": WRITE, "other": WRITE | {"fileURL": "other.csv"}}
    edges = "read > one Order > write", "make > two > other"
    project.graph(components, *edges, records=RECORDS)
    project.succeed()
    assert (project.lines("result.csv"), project.lines("other.csv")) == (SORTED, ["n", "1", "0"])

    project.graph(components | {"two": call()}, *edges, records=RECORDS)
    [problem] = project.check()
    assert (problem.place.file, problem.component) == ("child.json", "sort")
    assert '"two" in job.json' in problem.hint


def test_a_subgraph_passes_the_check_alone_but_needs_a_caller_to_run(project):
    assert project.check("child.json") == []
    assert "needs a caller" in project.fail("child.json")


def test_parameters_dictionary_and_globals_are_the_childs_own(project):
    code = [
        "integer seen = 0;",
        'function integer transform() { $out.0.text = "${A}${B}${C}" + dictionary.mark + ++seen; return OK; }',
    ]
    project.graph(
        ENDS | {"map": {"type": "Map", "transform": code}},
        "in > map > out",
        name="child.json",
        parameters=dict.fromkeys("ABC", "-"),
        dictionary={"mark": {"type": "string", "input": True, "default": "?"}},
    )
    mapping = '$out.parameters.C = "c"; $out.dictionary.mark = dictionary.mark;'
    first = call(passParameters=["A"], jobParameters={"B": "b"}, inputMapping=mapping)
    project.graph(
        {"make": numbers(2), "one": first, "two": call(), "all": {"type": "Concatenate"}, "write": WRITE},
        *("make > one > all > write", "make > two > all:1"),
        parameters={"A": "a"},
        dictionary={"mark": {"type": "string", "default": "!"}},
    )
    project.succeed()
    assert project.lines("result.csv") == ["text", "abc!1", "abc!2", "---?1", "---?2"]


def test_one_source_can_feed_both_sides_of_joins_inside_and_outside(project):
    join = {"type": "HashJoin", "joinKey": ["n"], "transform": "$out.0.n = $in.1.n;"}
    edges = "in > join > out", "in:1 > join:1", "in > out:1"
    project.graph(ENDS | {"join": join}, *edges, name="child.json")
    edges = "make > sub > join > write", "make > sub:1", "sub:1 > join:1"
    project.graph({"make": numbers(60_000), "sub": call(), "join": join, "write": WRITE}, *edges)
    project.succeed()
    assert project.lines("result.csv")[1:] == [str(n) for n in range(60_000)]


def test_ports_may_be_left_open_on_either_side(project):
    edges = "in > all > out", "in:1 > all:1", "in > out:1"
    project.graph(ENDS | {"all": {"type": "Concatenate"}}, *edges, name="child.json")
    components = {"make": numbers(20_000), "sub": call(), "write": WRITE, "none": {"type": "Fail"}}
    project.graph(components, "make > sub > write", "make > sub:2", "sub:3 > none")
    assert [each.severity for each in project.check()] == ["warning"]
    project.succeed()
    assert len(project.lines("result.csv")) == 20_001


def test_subgraphs_nest_and_errors_name_the_path(project):
    divide = {"type": "Map", "transform": "$out.0.n = 6 / ($in.0.n - ${AT});"}
    at = {"AT": {"type": "integer", "default": 3}}
    project.graph(ENDS | {"divide": divide}, "in > divide > out", name="child.json", parameters=at)
    middle = {"components": ENDS | {"inner": call(passParameters=["AT"])}}
    middle["edges"] = [{"from": "in", "to": "inner"}, {"from": "inner", "to": "out"}]
    outer = {"type": "Subgraph", "job": middle}
    project.graph({"make": numbers(3), "outer": outer, "write": WRITE}, "make > outer > write", parameters=at)
    error = project.fail(parameters={"AT": 1})
    assert error.startswith(
        "job.json > outer (Subgraph) > job.json#outer > inner (Subgraph) > child.json > divide (Map): "
    )
    project.succeed()
    assert project.lines("result.csv") == ["n", "-2", "-3", "-6"]
    shown = project.cli("show", 1)
    assert shown.returncode == 0 and "divide" in shown.stdout


def test_a_subgraph_that_contains_itself_is_refused(project):
    project.graph(ENDS | {"again": call()}, "in > again > out", name="child.json")
    project.graph({"make": numbers(1), "sub": call()}, "make > sub")
    assert [each.message for each in project.check()] == ["The subgraph child.json contains itself."]


def test_files_and_transactions_belong_to_the_calling_phase(project):
    with closing(sqlite3.connect(project / "db.sqlite")) as database:
        database.execute("CREATE TABLE t (n integer)")
        load = {"type": "DatabaseWriter", "connection": "db", "table": "t"}
        connections = {"db": "sqlite:///db.sqlite"}
        edges = "in > write", "in > load", "in > out"
        project.graph(
            ENDS | {"write": WRITE, "load": load}, *edges, name="child.json", connections=connections
        )
        last = {"type": "Aggregate", "aggregates": {"n": "count()"}}
        components = {"make": numbers(3), "sub": call(), "count": last, "end": {"type": "Fail"}}
        project.graph(components, "make > sub > count > end")
        project.fail()
        assert not (project / "result.csv").exists()
        assert database.execute("SELECT count(*) FROM t").fetchone() == (0,)
        project.graph(components | {"end": {"type": "Trash"}}, "make > sub > count > end")
        assert project.resume().ok
        assert len(project.lines("result.csv")) == 4
        assert database.execute("SELECT count(*) FROM t").fetchone() == (3,)


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
def test_later_phases_see_the_edges_and_files_of_earlier_ones(project, kind):
    components = {
        "in": ENDS["in"],
        "save": WRITE | {"fileURL": "between.csv"},
        "read": READ | {"fileURL": "between.csv", "phase": 1},
        "all": {"type": "Concatenate", "phase": 1},
        "out": ENDS["out"] | {"phase": 1},
    }
    edges = "in > save", "read > all N > out", "in > all:1"
    project.graph(components, *edges, name="child.json", records={"N": {"n": "integer"}})
    count = 30_000 if kind == "graph" else 300
    project.job({"make": numbers(count), "sub": call(), "write": WRITE}, "make > sub > write", kind=kind)
    project.succeed()
    assert project.lines("result.csv")[1:] == [str(n) for n in range(count)] * 2


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
def test_an_edit_of_the_child_counts_at_resume(project, kind):
    components = {"read": READ, "sub": call(), "write": WRITE, "end": {"type": "Fail", "phase": 1}}
    project.job(components, "read > sub Order > write", kind=kind, records=RECORDS)
    project.fail()
    project.resume()
    assert project.journal("SELECT count(*) FROM runs") == [(2,)]
    project.write("child.json", project.read("child.json").replace('"id"', '"id(d)"'))
    project.resume()
    assert project.lines("result.csv")[1:] == SORTED[:0:-1]


def test_an_action_inside_makes_the_calling_phase_unsafe_to_repeat(project):
    script = {"type": "ExecuteScript", "script": "echo ran >> log.txt"}
    project.graph(ENDS | {"script": script}, "in > script > out", name="child.json")
    project.graph({"make": numbers(2), "sub": call()}, "make > sub")
    project.succeed()
    assert project.lines("log.txt") == ["ran", "ran"]
    assert project.journal("SELECT repeatable FROM steps WHERE component = 'phase:0'") == [(0,)]


def test_each_use_fills_its_own_lookup_table(project):
    find = {"type": "Map", "transform": "$out.0.n = lookup(Cities).count($in.0.n);", "phase": 1}
    components = ENDS | {"fill": {"type": "LookupTableWriter", "lookup": "Cities"}, "find": find}
    components["out"] = ENDS["out"] | {"phase": 1}
    lookups = {"Cities": {"record": "Order", "key": ["id"]}}
    edges = "in > find > out", "in:1 > fill Order"
    project.graph(components, *edges, name="child.json", records=RECORDS, lookups=lookups)
    components = {
        "make": numbers(3),
        "read": READ,
        "one": call(),
        "two": call(),
        "all": {"type": "Concatenate"},
    }
    edges = "make > one > all > write", "read > one:1", "make > two > all:1"
    project.graph(components | {"write": WRITE}, *edges)
    project.succeed()
    assert project.lines("result.csv")[1:] == list("001000")


def test_a_job_test_runs_through_a_subgraph(project):
    project.graph({"read": READ, "sub": call(), "write": WRITE}, "read > sub Order > write", records=RECORDS)
    case = {
        "files": {"orders.csv": ["id,city", "2,b", "1,a"]},
        "expect": {"files": {"result.csv": ["id,city", "1,a", "2,b"]}},
    }
    project.write("job.test.json", json.dumps(case))
    done = project.cli("test")
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_failure_of_the_caller_stops_the_subgraph(project):
    project.graph(ENDS | {"make": numbers(-1)}, "make > out", name="child.json")
    project.graph({"sub": call(), "end": {"type": "Fail", "errorMessage": "Enough."}}, "sub > end")
    assert "Enough." in project.fail()
    assert project.journal("SELECT status FROM runs ORDER BY id") == [("ERROR",), ("ABORTED",)]
