import pytest

from tests.runtime.parts import FAIL, SEEN, count, keep, note, numbered, script

START = {"type": "GetJobInput", "mapping": "$out.0.i = 0L;"}
ADD = {"type": "Map", "transform": "$out.0.i = $in.0.i + 1;"}


def loop(passes):
    return {"type": "Loop", "whileCondition": f"$in.1.iterationNumber < {passes}"}


def test_each_token_goes_round_its_own_passes(project):
    project.job(
        {"count": count(2), "loop": loop(3), "add": ADD, "keep": keep("$in.0.i")},
        "count > loop",
        "loop:body > add > loop:back",
        "loop:done > keep",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == ["3", "4"]


def test_loops_nest(project):
    project.job(
        {"start": START, "outer": loop(3), "inner": loop(4), "add": ADD, "keep": keep("$in.0.i")},
        "start > outer",
        "outer:body > inner",
        "inner:body > add > inner:back",
        "inner:done > outer:back",
        "outer:done > keep",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == ["12"]


def test_a_loop_that_loses_its_token_names_where(project):
    drop = {"type": "Condition", "filterExpression": "$in.0.i < 2"}
    project.job(
        {"start": START, "loop": loop(5), "add": ADD, "drop": drop},
        "start > loop",
        "loop:body > add > drop > loop:back",
    )
    assert 'it was lost at "drop"' in project.fail()


def test_a_loop_whose_token_doubles_fails(project):
    project.job(
        {"start": START, "loop": loop(2), "one": ADD, "two": ADD},
        "start > loop",
        "loop:body > one > loop:back",
        "loop:body > two > loop:back",
    )
    assert "more than one token" in project.fail()


@pytest.mark.parametrize("kind", ["jobflow", "graph"])
def test_one_source_can_feed_both_sides_of_a_join(project, kind):
    last = {"type": "Filter", "filterExpression": "$in.0.i >= 19000"}
    join = {
        "type": "Combine",
        "incompleteTuples": True,
        "transform": "$out.0.i = $in.0.i + nvl($in.1.i, 0L);",
    }
    total = {"type": "Success", "mapping": "dictionary.sum += $in.0.i;"}
    project.job(
        {"count": count(20_000), "last": last, "join": join, "total": total},
        "count > join > total",
        "count > last > join:1",
        dictionary={"sum": {"type": "long", "output": True}},
        kind=kind,
    )
    assert project.succeed() == {"sum": sum(range(20_000)) + sum(range(19_000, 20_000))}


def test_combine_lets_an_error_branch_finish_and_its_cause_win(project):
    join = {"type": "Combine", "transform": "$out.0.n = 1;"}
    project.job(
        {
            "good": script("true"),
            "bad": script("exit 9"),
            "log": note("log", "sleep 0.1"),
            "fail": FAIL,
            "join": join,
        },
        "good > join",
        "bad > join:1",
        "bad:error > log > fail",
    )
    assert "status 9" in project.fail()
    assert project.lines("trace") == ["log"]


def test_combine_fails_on_an_incomplete_tuple(project):
    join = {"type": "Combine", "transform": "$out.0.n = 1;"}
    project.job({"two": count(2), "one": count(1), "join": join}, "two > join", "one > join:1")
    assert 'no token came from "one"' in project.fail()


@pytest.mark.parametrize(
    ("settings", "passed", "failed"),
    [
        ({}, ["FINISHED_OK"], ["ERROR"]),
        ({"criteria": "or"}, ["FINISHED_OK"] * 2, []),
        ({"grouping": "all"}, [], ["ERROR"]),
        ({"grouping": "all", "expression": "$in.0.i < 5"}, ["FINISHED_OK"], []),
        ({"output": "all"}, ["FINISHED_OK"] * 2, ["ERROR", "FINISHED_OK"]),
    ],
)
def test_barrier(project, settings, passed, failed):
    project.job(
        {
            "count": count(2),
            "a": numbered("a", 'test "$I" = 0', redirectErrorOutput=True),
            "b": numbered("b", "sleep 0.05"),
            "wait": {"type": "Barrier", **settings},
            "passed": keep('"+" + $in.0.status'),
            "failed": keep('"-" + $in.0.status'),
        },
        "count > a > wait > passed",
        "count > b > wait:1",
        "wait:error > failed",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == [f"+{each}" for each in passed] + [f"-{each}" for each in failed]


def test_a_failed_group_with_nowhere_to_go_fails_the_job(project):
    project.job({"a": script("exit 2", redirectErrorOutput=True), "wait": {"type": "Barrier"}}, "a > wait")
    assert "1 of the group's 1 tokens failed: The script exited with status 2" in project.fail()


def test_a_failed_group_names_its_first_causes(project):
    each = numbered("a", "exit $((I == 2 ? 1 : I))", redirectErrorOutput=True)
    project.job(
        {"count": count(9), "a": each, "wait": {"type": "Barrier", "grouping": "all"}}, "count > a > wait"
    )
    error = project.fail()
    assert [number for number in range(9) if f"status {number}" in error] == [1, 3, 4, 5, 6]
    assert all(each in error for each in ("8 of the group's 9 tokens failed", "(2 tokens)", "And 2 more."))


def test_token_gather_copies_by_name_and_simple_copy_by_position(project):
    other = {"type": "GetJobInput", "mapping": '$out.0.i = 7; $out.0.extra = "x";'}
    project.job(
        {
            "count": count(1),
            "other": other,
            "gather": {"type": "TokenGather"},
            "copy": {"type": "SimpleCopy"},
            "keep": keep("$in.0.n + $in.0.text"),
        },
        "count > gather",
        "other > gather:1",
        "gather > copy Gathered > keep Renamed",
        dictionary=SEEN,
        records={"Gathered": {"i": "long", "extra": "string"}, "Renamed": {"n": "long", "text": "string"}},
    )
    assert sorted(project.succeed()["seen"]) == ["0null", "7x"]


def test_map_routes_by_its_return_code(project):
    route = {
        "type": "Map",
        "transform": "$out.0.i = $in.0.i; $out.1.j = $in.0.i; return $in.0.i == 2 ? SKIP : long2integer($in.0.i);",
    }
    project.job(
        {"count": count(3), "route": route, "zero": keep('"i" + $in.0.i'), "one": keep('"j" + $in.0.j')},
        "count > route > zero",
        "route:1 > one",
        dictionary=SEEN,
    )
    assert sorted(project.succeed()["seen"]) == ["i0", "j1"]


def test_sleep_passes_tokens_on_in_order(project):
    nap = {"type": "Sleep", "inputMapping": "$out.0.delayMillis = 20 - 10 * $in.0.i;"}
    project.job(
        {"count": count(3), "nap": nap, "keep": keep("$in.0.i")}, "count > nap > keep", dictionary=SEEN
    )
    assert project.succeed()["seen"] == ["0", "1", "2"]
    assert project.journal("SELECT count(*) FROM steps WHERE component = 'nap'") == [(3,)]
