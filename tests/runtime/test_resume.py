import json
import resource
import signal

import pytest

from jobflow import JobflowError
from tests.projects import wait_until
from tests.runtime.parts import FAIL, FIXED, SEEN, child, count, keep, note, numbered, script

HANG = f"{FIXED} || {{ touch hanging; sleep 600; }}"


def fail_then_resume(project, **options):
    """Fail, repair, and resume. Gives what only the resume ran."""
    project.fail()
    return resumed(project, **options)


def resumed(project, **options):
    before = len(project.lines("trace"))
    project.write("fixed", "")
    result = project.resume(**options)
    assert result.ok, result.failure.trace or result.error
    assert result.run_id == 1
    return project.lines("trace")[before:]


def crash(project, number=signal.SIGKILL):
    engine = project.start("run", "job.json")
    wait_until((project / "hanging").exists)
    engine.send_signal(number)
    engine.wait()


def inner_job(project, then):
    project.job(
        {
            "get": {"type": "GetJobInput"},
            "a": numbered("a"),
            "b": numbered("b", then),
            "set": {"type": "SetJobOutput", "mapping": "$out.0.twice = 2 * $in.0.i;"},
        },
        "get > a > b > set",
        name="inner.json",
        dictionary={"i": {"type": "long", "input": True}, "twice": {"type": "long", "output": True}},
    )
    return child(
        "inner.json",
        inputMapping="$out.dictionary.i = $in.0.i;",
        outputMapping="$out.0.twice = $in.dictionary.twice;",
    )


def test_only_the_failed_step_of_the_failed_child_runs_again(project):
    call = inner_job(project, f'test "$I" != 2 || {FIXED}')
    project.job(
        {"count": count(3), "call": call, "keep": keep("$in.0.twice")}, "count > call > keep", dictionary=SEEN
    )
    project.fail()
    project.write("fixed", "")
    done = project.cli("resume", 1, "--json")
    assert json.loads(done.stdout)["dictionary"] == {"seen": ["0", "2", "4"]}
    assert project.lines("trace") == ["a0", "b0", "a1", "b1", "a2", "b2", "b2"]
    assert "Reused 3 finished steps: call (2), call/a" in done.stderr
    assert project.journal("SELECT count(*), min(status), max(status) FROM runs") == [
        (4, "FINISHED_OK", "FINISHED_OK")
    ]


def test_a_handled_failure_is_replayed(project):
    project.job(
        {"try": note("try", "false"), "catch": note("catch"), "last": note("last", FIXED)},
        "try:error > catch > last",
        "try > last",
    )
    assert fail_then_resume(project) == ["last"]


def test_a_fatal_failure_runs_again_with_its_branch_and_its_skipped_tokens(project):
    step = numbered("s", f'test "$I" != 1 || {FIXED}', retry={"attempts": 2, "delay": 0})
    project.job(
        {"count": count(3), "step": step, "log": numbered("log"), "fail": FAIL | {"phase": 1}},
        "count > step",
        "step:error > log > fail",
    )
    project.fail()
    assert project.resume().status == "ERROR"
    assert project.lines("trace") == ["s0", *["s1", "s1", "log1", "log2"] * 2]
    assert resumed(project) == ["s1", "s2"]


def test_try_finally_reruns_the_failure_and_the_clean_up(project):
    project.job(
        {
            "before": note("before"),
            "try": note("try", FIXED, redirectErrorOutput=True),
            "finally": note("finally"),
            "ok": {"type": "Condition", "filterExpression": "isnull($in.0.errorMessage)"},
            "fail": FAIL,
        },
        "before > try > finally > ok",
        "ok:1 > fail",
    )
    assert fail_then_resume(project) == ["try", "finally"]


def test_a_failure_that_reaches_fail_through_the_dictionary_runs_again(project):
    late = {"phase": 1}
    project.job(
        {
            "try": note("try", FIXED),
            "flag": {"type": "Success", "mapping": "dictionary.bad = true;"},
            "start": {"type": "GetJobInput"} | late,
            "bad": {"type": "Condition", "filterExpression": "dictionary.bad"} | late,
            "fail": FAIL | late,
        },
        "try:error > flag",
        "start > bad > fail",
        dictionary={"bad": {"type": "boolean", "default": False}},
    )
    assert fail_then_resume(project) == ["try"]


def test_only_the_failed_members_of_a_barrier_run_again(project):
    step = numbered("s", f'test "$((I % 2))" = 0 || {FIXED}', redirectErrorOutput=True, executorsNumber=2)
    project.job(
        {
            "count": count(4),
            "step": step,
            "wait": {"type": "Barrier", "grouping": "all"},
            "last": note("last"),
        },
        "count > step > wait > last",
    )
    assert sorted(fail_then_resume(project)) == ["last", "s1", "s3"]


def test_the_clock_random_values_and_a_listing_are_replayed(project):
    project.write("in/a", "")
    mapping = "$out.0.i = $in.0.name + date2long(today()) + random() + randomUUID();"
    project.job(
        {
            "list": {"type": "ListFiles", "fileURL": "in/*"},
            "vary": {"type": "Map", "transform": mapping},
            "a": numbered("x"),
            "b": numbered("x", FIXED),
        },
        "list > vary > a > b",
    )
    project.fail()
    project.write("in/b", "")
    assert resumed(project) == project.lines("trace")[:1]


def test_an_edit_reruns_the_changed_step_and_what_follows(project):
    def write(word, **settings):
        project.job(
            {
                "a": note("a", **settings),
                "b": note(word),
                "c": note("c"),
                "side": note("side"),
                "d": note("d", FIXED, phase=1),
            },
            "a > b > c",
            "a > side",
            layout={"a": [len(word), 0]},
        )

    write("b")
    project.fail()
    write("edited", timeout="1h", retry={"attempts": 2}, description="new", outputMapping="$out.0.n = 1;")
    plan = project.cli("resume", 1, "--dry-run", "--query", "plan[].[component, reason]")
    assert sorted(json.loads(plan.stdout)) == [
        ["a", "reused"],
        ["b", "changed"],
        ["c", "follows a step that runs again"],
        ["d", "follows a step that runs again"],
        ["side", "reused"],
    ]
    assert resumed(project) == ["edited", "c", "d"]


def test_an_edit_inside_a_finished_child_is_noticed(project):
    project.job(
        {"count": count(1), "call": inner_job(project, "true"), "last": note("last", FIXED)},
        "count > call > last",
    )
    project.fail()
    inner_job(project, "true # edited")
    assert resumed(project) == ["b0", "last"]


def test_referenced_code_counts_but_other_functions_do_not(project):
    source = "def log(word):\n    open(__file__.replace('work.py', 'trace'), 'a').write(word + '\\n')\n"
    source += "def one():\n    log('one')\ndef two():\n    log('two')\ndef three():\n    1 / 0\n"
    project.write("work.py", source)
    project.write("run.sh", "echo old >> trace")
    steps = {name: {"type": "ExecutePython", "function": f"work:{name}"} for name in ("one", "two")}
    last = {"type": "ExecutePython", "function": "work:three", "phase": 1}
    project.job({**steps, "file": {"type": "ExecuteScript", "scriptURL": "run.sh"}, "three": last})
    assert "ZeroDivisionError: division by zero (work.py:8)" in project.fail()
    project.write("work.py", source.replace("1 / 0", "pass").replace("'two'", "'second'"))
    project.write("run.sh", "echo new >> trace")
    assert sorted(resumed(project)) == ["new", "second"]


def test_an_edit_before_a_move_asks_where_to_start(project):
    def write(word):
        move = {"type": "MoveFiles", "sourceURL": "file", "targetURL": "moved"}
        project.job({"a": note(word), "move": move, "last": note("last", FIXED)}, "a > move > last")

    project.write("file", "")
    write("a")
    project.fail()
    write("edited")
    with pytest.raises(JobflowError, match=r"a has changed, so move would run again.*--from"):
        project.resume()
    assert resumed(project, start_from="last") == ["last"]


@pytest.mark.parametrize(
    ("start", "ran"),
    [("count", ["a0", "b0", "last"]), ("b", ["b0", "last"]), ("call/a", ["a0", "b0", "last"])],
)
def test_from_forces_a_rerun(project, start, ran):
    project.job(
        {"count": count(1), "call": inner_job(project, "true"), "last": note("last", FIXED)},
        "count > call > last",
    )
    assert fail_then_resume(project, start_from=start) == ran


@pytest.mark.parametrize(("choice", "ran"), [("rerun", ["b0", "last"]), ("skip", ["last"])])
def test_a_step_in_flight_at_a_crash_is_in_doubt(project, choice, ran):
    project.job(
        {"count": count(1), "call": inner_job(project, HANG), "last": note("last")}, "count > call > last"
    )
    crash(project)
    refused = project.cli("resume", 1)
    assert refused.returncode == 2
    assert "inner.json > b" in refused.stderr
    assert "--in-doubt rerun" in refused.stderr
    assert resumed(project, in_doubt=choice) == ran


@pytest.mark.parametrize(
    ("settings", "number"), [({"repeatable": True}, signal.SIGKILL), ({}, signal.SIGINT)]
)
def test_a_repeatable_or_knowingly_stopped_step_just_runs_again(project, settings, number):
    project.job({"a": note("a"), "b": note("b", HANG, **settings)}, "a > b")
    crash(project, number)
    assert resumed(project) == ["b"]


def test_two_resumes_cannot_both_proceed(project):
    project.job({"step": note("step", f"{FIXED} && touch hanging && until test -e go; do sleep 0.02; done")})
    project.fail()
    project.write("fixed", "")
    both = [project.start("resume", 1) for _ in range(2)]
    wait_until(lambda: (project / "hanging").exists() and any(each.poll() for each in both))
    project.write("go", "")
    assert sorted(each.wait() for each in both) == [0, 2]
    assert project.lines("trace") == ["step", "step"]
    with pytest.raises(JobflowError, match="already succeeded"):
        project.resume()


@pytest.mark.parametrize("is_monitored", [False, True])
def test_a_failed_background_child_is_continued(project, is_monitored):
    call = inner_job(project, f'test "$I" = 0 || {{ sleep 0.1; {FIXED}; }}') | {
        "executionType": "asynchronous",
        "outputMapping": "",
    }
    watch = {"type": "MonitorJobflow" if is_monitored else "Success"}
    project.job({"count": count(2), "call": call, "watch": watch}, "count > call > watch")
    assert fail_then_resume(project) == ["b1"]


def test_a_killed_background_child_stays_killed(project):
    project.job({"wait": note("child", "sleep 600")}, name="inner.json")
    project.job(
        {
            "call": child("inner.json", executionType="asynchronous"),
            "kill": {"type": "KillJobflow"},
            "last": note("last", FIXED),
        },
        "call > kill > last",
    )
    assert fail_then_resume(project) == ["last"]


def test_a_graph_resumes_at_its_failed_phase_with_the_records_that_crossed(project):
    total = {"type": "Success", "phase": 1, "mapping": "dictionary.sum += $in.0.i;"}
    project.graph(
        {
            "count": count(5000),
            "first": note("first"),
            "mark": {"type": "Success", "mapping": "dictionary.sum = 1;"},
            "total": total,
            "second": note("second", FIXED, phase=1),
        },
        "count > total",
        dictionary={"sum": {"type": "long", "output": True}},
    )
    project.fail()
    project.write("fixed", "")
    assert project.resume().dictionary == {"sum": 1 + sum(range(5000))}
    assert project.lines("trace") == ["first", "second", "second"]


def rejecting_graph(project, **writer):
    """It writes the good rows, and fails for a bad one only after that."""
    project.write("in.csv", "n\n1\nx\n")
    project.graph(
        {
            "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
            "write": {"type": "FlatFileWriter", "fileURL": "out.csv", **writer},
            "fail": FAIL | {"phase": 1},
        },
        "read > write Number",
        "read:error > fail",
        records={"Number": {"n": "long"}},
    )
    error = project.fail()
    project.write("in.csv", "n\n1\n2\n")
    return error


def test_a_committed_phase_whose_rejects_failed_the_graph_runs_again(project):
    rejecting_graph(project)
    assert project.resume().ok
    assert project.lines("out.csv") == ["n", "1", "2"]


def test_such_a_phase_is_not_repeated_unasked_if_it_has_appended(project):
    assert "resume with --from read" in rejecting_graph(project, append=True)
    assert "resume with --from read" in project.resume().error
    assert project.lines("out.csv") == ["n", "1"]


def appending_days(project, **changes):
    """Each of three children appends a line. The third fails until it is fixed."""
    day = {
        "make": {"type": "DataGenerator", "recordsNumber": 1, "generate": "$out.0.day = ${DAY};"},
        "write": {"type": "FlatFileWriter", "fileURL": "days.csv", "append": True, **changes},
        "test": script(f'test "$DAY" != 2 || {FIXED}', repeatable=True),
    }
    project.graph(day, "make > write", name="day.json", parameters={"DAY": {"type": "long"}})
    days = child("day.json", inputMapping="$out.parameters.DAY = $in.0.i;")
    project.job({"count": count(3), "days": days}, "count > days")


def test_an_edit_does_not_repeat_finished_appends_unasked(project):
    appending_days(project)
    assert project.fail().endswith("status 1. [DAY=2]")
    appending_days(project, delimiter=";")
    project.write("fixed", "")
    with pytest.raises(JobflowError, match=r"(?s)added records.*--keep-finished"):
        project.resume()
    assert project.resume(keep_finished=True).ok
    assert project.lines("days.csv") == ["day", "0", "1", "2"]


@pytest.mark.parametrize("edges", ["count > only > days", "count > each", "numbers > days"])
def test_renaming_or_rewiring_does_not_repeat_finished_appends_unasked(project, edges):
    appending_days(project)
    project.fail()
    days = child("day.json", inputMapping="$out.parameters.DAY = $in.0.i;")
    parts = {"count": count(3), "numbers": count(3), "days": days, "each": days}
    parts["only"] = {"type": "Filter", "filterExpression": "$in.0.i != 2"}
    project.job({id: parts[id] for id in edges.split(" > ")}, edges)
    project.write("fixed", "")
    with pytest.raises(JobflowError, match=r"(?s)renamed or rewired.*--from") as refusal:
        project.resume(keep_finished=True)
    assert project.lines("days.csv") == ["day", "0", "1"]
    assert project.resume(start_from=str(refusal.value).split()[-1].rstrip(".")).ok
    assert project.lines("days.csv")[3:5] == ["0", "1"]


def test_an_error_branch_that_appended_is_no_reason_to_stop(project):
    def write(test):
        parts = {"count": count(3), "step": numbered("step", test), "log": child("log.json"), "fail": FAIL}
        project.job(parts, "count > step", "step:error > log > fail")

    log = {"make": count(1), "write": {"type": "FlatFileWriter", "fileURL": "log.csv", "append": True}}
    project.graph(log, "make > write", name="log.json")
    write("false")
    project.fail()
    write("true")
    assert resumed(project) == ["step0", "step1", "step2"]


def test_a_run_that_a_later_one_has_covered_does_not_write_its_records_again(project):
    fetch = script(FIXED, outputMapping="$out.0.since = dictionary.since++;")
    write = {"type": "FlatFileWriter", "fileURL": "out.csv", "append": True}
    since = {"type": "long", "default": 1, "persistent": True}
    project.job({"fetch": fetch, "write": write}, "fetch > write", dictionary={"since": since})
    project.fail()
    project.write("fixed", "")
    project.succeed()
    with pytest.raises(JobflowError, match="Run 2 has since succeeded"):
        project.resume(1)
    assert project.lines("out.csv") == ["since", "1"]
    assert project.resume(1, start_from="fetch").ok


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_result_that_failed_its_mapping_is_fetched_again_unless_the_mapping_is_edited(project, is_edited):
    def write(value):
        fetch = note(
            "fetch", f"{FIXED} && echo 7 || echo down", repeatable=True, outputMapping=f"$out.0.n = {value};"
        )
        project.job({"fetch": fetch, "keep": keep("$in.0.n")}, "fetch > keep", dictionary=SEEN)

    write("str2long(trim($in.result.stdOut))")
    project.fail()
    if is_edited:
        write("0")
    assert resumed(project) == ([] if is_edited else ["fetch"])


def test_a_resume_that_fails_as_before_points_to_what_it_reused(project):
    project.job({"a": note("a"), "b": note("b", "false")}, "a > b")
    assert "--from" not in project.fail()
    assert "It failed as before" in project.resume().error


def test_a_watermark_with_a_default_survives_a_run_that_ends_with_null(project):
    entries = {
        "since": {"type": "long", "default": 1, "persistent": True},
        "found": {"type": "long", "input": True},
    }
    mapping = 'dictionary.seen += ["" + dictionary.since]; dictionary.since = dictionary.found;'
    project.job({"set": {"type": "Success", "mapping": mapping}}, dictionary=entries | SEEN)
    project.succeed(dictionary={"found": 5})
    assert "keeps its earlier value" in project.run().warnings[0]
    assert project.succeed()["seen"] == ["5"]


def test_stop_on_fail_without_an_error_edge_is_pointed_out(project):
    project.job({"a": script("true", stopOnFail=False)})
    assert [(each.severity, "still ends the job" in each.message) for each in project.check()] == [
        ("warning", True)
    ]


def test_success_can_end_the_run_with_a_warning(project):
    project.job({"none": {"type": "Success", "message": "No file tonight.", "warning": True}})
    assert project.run().warnings == ["job.json > none (Success): No file tonight."]


def test_the_scratch_folder_is_kept_for_a_resume_and_removed_on_success(project):
    project.job(
        {"a": script('echo kept > "$RUN_DIR/x"'), "b": script(f'{FIXED} && cat "$RUN_DIR/x" >> trace')},
        "a > b",
    )
    assert fail_then_resume(project) == ["kept"]
    assert list((project / ".jobflow/runs").iterdir()) == []


def test_a_journal_that_cannot_grow_fails_the_run_and_loses_nothing(project):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    project.job({"count": count(200), "step": numbered("s")}, "count > step")
    done = project.cli("run", "job.json", "-q", preexec_fn=limit_files)
    assert (done.returncode, "journal.sqlite cannot be used" in done.stderr) == (1, True), done.stderr
    assert project.resume(in_doubt="rerun").ok
    assert set(project.lines("trace")) == {f"s{number}" for number in range(200)}
    assert len(project.lines("trace")) <= 201


def test_a_default_does_not_replace_the_secure_value_that_a_run_was_given(project):
    use = script(f'echo "$A" >> seen; {FIXED}', environmentVariables={"A": "${TARGET}"})
    project.job({"use": use}, parameters={"TARGET": {"secure": True, "default": "staging"}})
    assert project.cli("run", "job.json", "-p", "TARGET=production").returncode == 1
    project.write("fixed", "")
    refused = project.cli("resume", 1)
    assert (refused.returncode, "-p TARGET=VALUE" in refused.stderr) == (2, True)
    assert project.cli("resume", 1, "-p", "TARGET=production").returncode == 0
    assert project.lines("seen") == ["production"] * 2
