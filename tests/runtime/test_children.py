import json

import pytest

from jobflow import JobflowError
from tests.projects import is_running, shared, wait_until
from tests.runtime.parts import FIXED, SEEN, child, count, keep, note, script

BACKGROUND = {"executionType": "asynchronous"}
LINGER = "echo $$ > pid.new; mv pid.new pid; exec sleep 600"


@pytest.mark.parametrize(
    ("name", "size", "result"),
    [("hello", None, None), ("scripts", 30, 435), ("nested", 30, 870), ("chain", 30, 30)],
)
def test_the_shared_jobs_run_unchanged(project, name, size, result):
    project.copy_from(shared("jobs"))
    assert project.succeed(f"{name}.json", parameters={"N": size} if size else {}).get("result") == result


def test_parameters_dictionary_and_tracking_cross_the_call(project):
    project.graph(
        {
            "count": count("${N}"),
            "sum": {"type": "Success", "mapping": 'dictionary.text = dictionary.word + "${P}${Q}";'},
        },
        "count > sum",
        name="inner.json",
        parameters={"N": {"type": "long", "default": 1}, "P": "own", "Q": "own"},
        dictionary={"word": {"input": True}, "text": {"output": True}},
    )
    call = child(
        "inner.json",
        passParameters=["P"],
        inputMapping='$out.parameters.N = 5; $out.dictionary.word = "w";',
        outputMapping="$out.0.all = $in.dictionary.text + $in.3.outputPort_0_count_totalRecords + $in.1.status + $in.1.runId;",
    )
    project.job(
        {"call": call, "keep": keep("$in.0.all")},
        "call > keep",
        parameters={"P": "P", "Q": "Q"},
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == ["wPown5FINISHED_OK2"]


def test_a_failed_grandchild_fails_all_its_ancestors(project):
    project.job({"bad": script("exit 7")}, name="c.json")
    project.job({"inner": child("c.json")}, name="b.json")
    project.job({"middle": child("b.json")})
    done = project.cli("run", "job.json", "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["error"] == (
        "job.json > middle (ExecuteJobflow) > b.json > inner (ExecuteJobflow) > c.json > bad (ExecuteScript): "
        "The script exited with status 7."
    )
    assert "Traceback" not in done.stderr
    assert project.journal("SELECT status FROM runs") == [("ERROR",)] * 3


def test_a_failed_child_reports_its_component_and_entries(project):
    stop = {"type": "Fail", "errorMessage": "no luck", "mapping": "dictionary.reached = 3;"}
    project.job({"stop": stop}, name="inner.json", dictionary={"reached": {"type": "long", "output": True}})
    mapping = "$out.1.all = $in.1.errComponent + $in.1.errComponentType + $in.1.errMessage + $in.2.reached;"
    project.job(
        {"call": child("inner.json", errorMapping=mapping), "keep": keep("$in.0.all")},
        "call:error > keep",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == ["stopFailno luck3"]


def test_a_child_that_overruns_is_aborted(project):
    project.job({"wait": script(LINGER)}, name="inner.json")
    project.job(
        {"call": child("inner.json", timeout="500ms"), "keep": keep("$in.0.status + $in.0.runId")},
        "call:error > keep",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == ["TIMEOUT2"]
    assert project.journal("SELECT status FROM runs WHERE id = 2") == [("TIMEOUT",)]
    assert not is_running(project.read("pid").strip())


def test_endless_recursion_stops_at_the_limit(project):
    project.job({"again": child("job.json")})
    assert "nested deeper than the limit of 64" in project.fail()


def test_required_entries_are_enforced(project):
    project.job(
        {}, dictionary={"a": {"input": True, "required": True}, "b": {"output": True, "required": True}}
    )
    with pytest.raises(JobflowError, match='needs a value for the dictionary entry "a"'):
        project.run()
    assert 'The required output entry "b" was never set' in project.fail(dictionary={"a": "x"})


def test_a_childs_warnings_reach_the_top(project):
    project.job({"bad": script("exit 1", onError="warn")}, name="inner.json")
    project.job({"call": child("inner.json")})
    assert project.run().warnings == ["inner.json > bad (ExecuteScript): The script exited with status 1."]


def test_the_parent_waits_for_background_children(project):
    project.job({"late": script("sleep 0.1; echo child >> trace")}, name="inner.json")
    project.job(
        {"call": child("inner.json", **BACKGROUND), "keep": keep("$in.0.status + $in.0.endTime")},
        "call > keep",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == ["RUNNINGnull"]
    assert project.lines("trace") == ["child"]


def test_a_background_failure_fails_the_parent_unless_it_is_monitored(project):
    project.job({"bad": script("exit 5")}, name="inner.json")
    project.job({"call": child("inner.json", **BACKGROUND)})
    assert "inner.json > bad (ExecuteScript): The script exited with status 5" in project.fail()
    project.job(
        {
            "call": child("inner.json", **BACKGROUND),
            "watch": {"type": "MonitorJobflow"},
            "keep": keep("$in.0.status"),
        },
        "call > watch",
        "watch:error > keep",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == ["ERROR"]


def test_a_monitor_that_times_out_can_lead_to_a_kill(project):
    project.job({"wait": script("sleep 600")}, name="inner.json")
    watch = {"type": "MonitorGraph", "timeout": "250ms", "monitoringInterval": "50ms"}
    project.job(
        {
            "call": child("inner.json", **BACKGROUND),
            "watch": watch,
            "kill": {"type": "KillGraph"},
            "keep": keep("$in.0.status"),
        },
        "call > watch > keep",
        "watch:error > kill > keep",
        dictionary=SEEN,
    )
    seen = project.succeed()["seen"]
    assert (set(seen[:-1]), seen[-1]) == ({"RUNNING"}, "ABORTED")


def test_a_group_is_killed_together(project):
    project.job({"wait": script("sleep 600")}, name="inner.json")
    kill = {"type": "KillJobflow", "executionGroup": "g", "phase": 1}
    project.job(
        {
            "count": count(3),
            "call": child("inner.json", executionGroup="g", **BACKGROUND),
            "kill": kill,
            "keep": keep("$in.0.status") | {"phase": 1},
        },
        "count > call",
        "kill > keep",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == ["ABORTED"] * 3


def test_a_daemon_outlives_its_parent(project):
    project.job(
        {"wait": script('until test -e go; do sleep 0.02; done; echo "$WORD" > done')},
        name="inner.json",
        parameters={"WORD": ""},
    )
    project.job({"call": child("inner.json", daemon=True, jobParameters={"WORD": "hi"}, **BACKGROUND)})
    try:
        assert project.cli("run", "job.json").returncode == 0
        assert project.journal("SELECT status FROM runs") == [("FINISHED_OK",), ("RUNNING",)]
    finally:
        project.write("go", "")
    wait_until(lambda: project.journal("SELECT status FROM runs WHERE id = 2") == [("FINISHED_OK",)])
    assert project.read("done") == "hi\n"


def test_a_daemon_can_be_killed(project):
    project.job({"wait": script(LINGER)}, name="inner.json")
    project.job(
        {
            "call": child("inner.json", daemon=True, **BACKGROUND),
            "ready": script("until test -e pid; do sleep 0.02; done"),
            "kill": {"type": "KillJobflow"},
        },
        "call > ready > kill",
    )
    project.succeed()
    assert project.journal("SELECT status FROM runs") == [("FINISHED_OK",), ("ABORTED",)]
    assert not is_running(project.read("pid").strip())


def test_next_follows_the_outcome(project):
    for name in ("good", "bad", "any"):
        project.job({"say": note(name)}, name=f"{name}.json")
    following = ["good.json", {"job": "bad.json", "on": "failure"}, {"job": "any.json", "on": "always"}]
    project.job({"step": script(FIXED)}, next=following)
    assert [each.job for each in project.run().following] == ["bad.json", "any.json"]
    project.write("fixed", "")
    project.run()
    assert project.lines("trace") == ["bad", "any", "good", "any"]


def test_an_exclusive_job_refuses_a_second_run_only_while_one_lives(project):
    project.job({"wait": script(f"{FIXED} || {{ {LINGER}; }}")}, exclusive=True)
    first = project.start("run", "job.json")
    wait_until((project / "pid").exists)
    second = project.cli("run", "job.json")
    assert (second.returncode, "its run 1 is still alive" in second.stderr) == (2, True)
    first.kill()
    first.wait()
    project.write("fixed", "")
    project.succeed()


def test_a_watermark_moves_only_with_success(project):
    advance = {"type": "Success", "mapping": "dictionary.mark += 1;"}
    entry = {"type": "long", "default": 10, "persistent": True, "output": True}
    project.job({"advance": advance, "step": script(FIXED, phase=1)}, dictionary={"mark": entry})
    project.fail()
    project.write("fixed", "")
    assert [project.succeed()["mark"] for _ in range(2)] == [11, 12]
    assert project.resume(1).dictionary == {"mark": 11}
    assert project.succeed()["mark"] == 13


@pytest.mark.parametrize(("passed", "warnings"), [([], 1), (["DB"], 0)])
def test_a_child_that_misses_an_override_of_the_projects_is_pointed_out(project, passed, warnings):
    project.write("jobflow.toml", '[parameters]\nDB = "live"\n')
    project.job({"say": {"type": "Success", "message": "${DB}"}}, name="inner.json")
    project.job({"count": count(2), "call": child("inner.json", passParameters=passed)}, "count > call")
    assert project.run().warnings == []
    found = project.run(parameters={"DB": "test"}).warnings
    assert ['takes "DB" from jobflow.toml' in each for each in found] == [True] * warnings


def test_a_job_inside_execute_graph_should_name_its_kind(project):
    project.job({"call": {"type": "ExecuteGraph", "job": {"components": {"end": {"type": "Success"}}}}})
    assert [each.hint for each in project.check()] == ['Give it "kind": "graph".']
