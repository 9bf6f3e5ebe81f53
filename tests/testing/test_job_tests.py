import json
import socket
from xml.etree import ElementTree

import pytest

from jobflow.model.diagnostics import InvalidJob
from jobflow.testing.runner import checked_cases, run_cases

NUMBERS = {"type": "DataGenerator", "recordsNumber": 10_000, "generate": "$out.0.n = 1;"}


def script(text, **settings):
    return {"type": "ExecuteScript", "script": text, **settings}


def write(project, **case):
    return project.write("job.test.json", json.dumps(case, indent=2))


def failures(project, **case):
    return "\n".join(
        text for verdict in run_cases(checked_cases([write(project, **case)])) for text in verdict.failures
    )


def test_retries_and_sleeps_take_no_time_and_answers_come_in_turn(project):
    ask = script("exit 9", retry={"attempts": 5, "delay": "1h"})
    project.job(
        {"nap": {"type": "Sleep", "delay": "1d"}, "ask": ask, "end": {"type": "Success"}}, "nap > ask > end"
    )
    replace = {"ask": [{"fail": "Busy."}, {"fail": "Busy."}, {"result": [{"stdOut": "a"}, {"stdOut": "b"}]}]}
    tokens = [{"from": "ask", "to": "end", "records": [{"stdOut": "a"}, {"stdOut": "b"}]}]
    assert failures(project, replace=replace, expect={"calls": {"ask": 3}, "tokens": tokens}) == ""
    assert '"timeout" of 100ms' in failures(project, realTime=True, timeout="100ms")


def test_a_graph_has_its_source_and_sink_replaced_and_every_record_seen(project):
    keep = {"type": "Filter", "filterExpression": "$in.0.n > 0"}
    sink = {"type": "Fail", "phase": 1}
    project.graph({"read": NUMBERS, "keep": keep, "write": sink}, "read > keep > write")
    expect = {"tokens": [{"to": "write", "records": [{"n": 1}] * 10_000}]}
    assert failures(project, replace={"write": {}}, expect=expect) == ""
    replace = {"read": {"records": [{"n": 0}, {"n": "7"}]}, "write": {"fail": "Full."}}
    expect = {
        "error": "Full.",
        "tokens": [{"from": "keep", "records": [{"n": 7}]}, {"to": "keep", "count": 2}],
    }
    assert failures(project, replace=replace, expect=expect) == ""


def test_the_real_project_is_left_alone(project, monkeypatch):
    monkeypatch.setenv("JOBFLOW_SECRET_KEY", "the-real-key")
    monkeypatch.setenv("JOBFLOW_HOME", str(project / "home"))
    monkeypatch.chdir(project.root)
    project.write("data/real.csv", "real")
    project.write("samples/one.csv", "sample\n")
    project.write("steps.py", "def note():\n    open('data/note', 'w').close()\n")
    project.write("tools/list.sh", 'ls data > seen; echo "$KEY$JOBFLOW_SECRET_KEY" > key; rm data/*')
    project.job({"mark": script(f"touch {project / 'next-ran'}")}, name="after.json")
    project.job(
        {
            "note": {"type": "ExecutePython", "function": "steps:note"},
            "list": script("sh tools/list.sh", environmentVariables={"KEY": "${secret:KEY}"}),
            "end": {"type": "Success", "mapping": "dictionary.mark += 1;"},
        },
        "note > list > end",
        dictionary={"mark": {"type": "long", "persistent": True, "default": 0}},
        next=["after.json"],
    )
    given = {
        "files": {"data/a.csv": {"copy": "samples/one.csv"}, "data/b.csv": ["x"]},
        "dictionary": {"mark": 41},
    }
    files = {"seen": ["a.csv", "b.csv", "note"], "key": "made-up\n"}
    write(project)
    before = sorted(project.root.rglob("*"))
    expect = {"files": files, "dictionary": {"mark": 42}}
    assert failures(project, **given, secrets={"KEY": "made-up"}, expect=expect) == ""
    assert sorted(project.root.rglob("*")) == before


def test_outside_folders_and_databases_are_refused_even_if_the_job_handles_the_failure(project, tmp_path):
    (victim := tmp_path / "real.csv").write_text("real")
    project.job({"delete": {"type": "DeleteFiles", "fileURL": str(victim), "onError": "warn"}})
    assert "outside the test's copy" in failures(project)
    assert victim.exists()
    assert failures(project, allow=[str(tmp_path)]) == ""
    assert not victim.exists()
    create = {"type": "DatabaseExecute", "connection": "db", "sqlQuery": "CREATE TABLE t (n INTEGER)"}
    project.job({"create": create}, connections={"db": f"sqlite:///{tmp_path}/real.db"})
    assert 'list "db" under "allow"' in failures(project)
    given = {"connections": {"db": "sqlite:///test.db"}, "files": {"test.db": ""}}
    assert failures(project, **given, expect={"files": {"test.db": {"contains": "CREATE TABLE t"}}}) == ""
    assert not (tmp_path / "real.db").exists()


def test_a_server_is_not_even_connected_to(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"sftp://etl:hunter22@127.0.0.1:{server.getsockname()[1]}/in/"
        project.job(
            {"list": {"type": "ListFiles", "fileURL": "*.csv", "connection": "drop"}},
            connections={"drop": url},
        )
        by_name = failures(project)
        project.job({"list": {"type": "ListFiles", "fileURL": f"{url}*.csv"}})
        for shown in (by_name, failures(project)):
            assert "reached for sftp://127.0.0.1" in shown
            assert "hunter22" not in shown
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_replacing_reaches_into_daemons_and_children_that_the_run_picks(project):
    project.write("jobs/code.ctl", "$out.0.n = 5;")
    source = {"type": "DataGenerator", "generate": {"file": "jobs/code.ctl"}}
    project.job({"make": source, "work": script("exit 1")}, "make > work", name="jobs/child.json")
    call = {"type": "ExecuteJobflow", "daemon": True, "inputMapping": '$out.0.jobURL = "jobs/child.json";'}
    project.job({"call": call})
    expect = {"calls": {"call/work": [{"token": {"n": 5}}]}}
    assert failures(project, replace={"call/work": {}}, expect=expect) == ""
    assert 'has a component "wrok"' in failures(project, replace={"call/wrok": {}})


@pytest.mark.parametrize(
    ("expect", "shown"),
    [
        ({"status": "ERROR"}, 'expected: "ERROR"\n  actual:   "FINISHED_OK"'),
        ({"warnings": ["late"]}, 'expected: ["late"]\n  actual:   []'),
        ({"dictionary": {"n": True}}, "expected: true\n  actual:   1"),
        ({"calls": {"say": 2}}, "expected: 2\n  actual:   1"),
        ({"calls": {"say": [{"append": True}]}}, 'actual:   {"append": false}'),
        ({"tokens": [{"to": "end", "records": []}]}, "1, not 0"),
        ({"tokens": [{"to": "end", "anyOrder": True, "records": [{"exitValue": 3}]}]}, '{"exitValue": 0}'),
        ({"files": {"out": ["hi", "there"]}}, 'line 2\n  expected: "there\\n"\n  actual:   null'),
        ({"files": {"out": {"sameAs": "job.json"}}}, 'actual:   "hi\\n"'),
        ({"files": {"out": {"contains": "ho"}}}, 'text that holds "ho"'),
        ({"files": {"out": {"exists": False}}}, "actual:   a file"),
        ({"files": {"put": {}}}, "its folder holds job.json, out"),
    ],
)
def test_a_failed_expectation_shows_both_sides(project, expect, shown):
    entries = {"n": {"type": "long", "default": 1}}
    project.job({"say": script("echo hi > out"), "end": {"type": "Success"}}, "say > end", dictionary=entries)
    assert shown in failures(project, expect=expect)


@pytest.mark.parametrize(
    ("case", "at", "hint"),
    [
        ({"cases": [{"expcet": {}}]}, '"expcet"', '"expect"'),
        ({"replace": {"sya": {}}, "cases": [{}, {"replace": {"end": {}}}]}, '"sya"', '"say"'),
        ({"replace": {"say": {"fial": "x"}}}, '"fial"', '"fail"'),
        ({"cases": [{"replace": {"say": {"result": {"stdout": "x"}}}}]}, '"stdout"', '"stdOut"'),
        ({"replace": {"say": [{}, {"result": {"exitValue": "x"}}]}}, '"x"', "whole number"),
        ({"replace": {"say": {"records": []}}}, '"records"', '"result"'),
        ({"expect": {"tokens": [{"from": "say:error", "count": 0}]}}, '"say:error"', "edges: out"),
        ({"expect": {"tokens": [{"to": "end", "records": [{"stat": 1}]}]}}, '"stat"', '"status"'),
        ({"expect": {"calls": {"say": [{"scirpt": ""}]}}}, '"scirpt"', '"script"'),
        ({"files": {"a": {"copy": "none.csv"}}}, '"none.csv"', "Relative paths"),
        ({"parameters": {"DAY": "x"}}, '"DAY"', "There are: none"),
        ({"job": "jbo.json"}, '"jbo.json"', '"job.json"'),
    ],
)
def test_a_mistake_has_a_place_and_a_suggestion(project, case, at, hint):
    project.job({"say": script("true"), "end": {"type": "Success"}}, "say > end")
    with pytest.raises(InvalidJob) as raised:
        failures(project, **case)
    [problem] = raised.value.diagnostics
    line = project.lines("job.test.json")[problem.place.line - 1]
    assert line[problem.place.column - 1 :].startswith(at)
    assert hint in problem.hint


def test_exit_statuses_and_junit(project):
    project.job({"say": script("true")})
    assert project.cli("test").returncode == 2
    odd = "<&]]>\x00\x1b\uffff"
    write(project, cases=[{"name": "fine"}, {"name": odd, "expect": {"error": odd}}])
    assert project.cli("test", "--junit", "reports/jobs.xml").returncode == 1
    report = ElementTree.parse(project / "reports/jobs.xml").getroot()
    assert (report.get("tests"), report.get("failures")) == ("2", "1")
    assert report.find(".//failure/..").get("name") == r"<&]]>\x00\x1b\uffff"
    write(project)
    done = project.cli("test", "job.json")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "1 case: 1 passed, 0 failed.")


@pytest.mark.parametrize("is_inline", [True, False])
def test_a_case_reaches_into_the_child_of_an_intake(project, is_inline):
    components = {"decrypt": script("exit 1"), "end": {"type": "Success"}}
    entries = {name: {"type": "string", "input": True} for name in ("path", "name")}
    project.job(components, "decrypt > end", name="file.json", dictionary=entries)
    inline = {"kind": "jobflow", "components": components, "edges": [{"from": "decrypt", "to": "end"}]}
    child = {"job": inline} if is_inline else {"jobURL": "file.json"}
    project.job({"intake": {"type": "ProcessFiles", "incomingURL": "in", **child}})
    files, expect = {"in/a": "1", "in/b": "2"}, {"tokens": [{"to": "intake/end", "count": 2}]}
    assert failures(project, files=files, replace={"intake/decrypt": {}}, expect=expect) == ""
    with pytest.raises(InvalidJob, match='Did you mean "decrypt"'):
        failures(project, replace={"intake/decript": {}})


def test_a_name_too_long_for_a_file_is_a_missing_file(project):
    project.job({})
    assert "expected: a file" in failures(project, expect={"files": {"x" * 5000: "text"}})
    with pytest.raises(InvalidJob, match="There is no file"):
        failures(project, files={"a": {"copy": "x" * 5000}})


@pytest.mark.parametrize(("real_time", "taken"), [(False, 1), (True, 0)])
def test_given_files_are_old_enough_unless_time_is_real(project, real_time, taken):
    child = {"components": {"use": {"type": "Success"}}}
    intake = {"type": "ProcessFiles", "incomingURL": "in", "minAge": "5m", "job": child}
    project.job({"intake": intake, "end": {"type": "Success"}}, "intake > end")
    expect = {"tokens": [{"to": "end", "records": [{"fileCount": taken, "youngCount": 1 - taken}]}]}
    assert failures(project, files={"in/a.csv": "x"}, realTime=real_time, expect=expect) == ""
