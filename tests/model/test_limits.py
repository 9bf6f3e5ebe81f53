import json
import sys

import pytest

import jobflow
from jobflow.model.diagnostics import MAX_ERRORS, InvalidJob
from jobflow.model.document import MAX_FILE_BYTES
from jobflow.model.loader import MAX_COMPONENTS, MAX_NESTING


def messages(project):
    try:
        return [each.message for each in project.check()]
    except InvalidJob as error:
        return [each.message for each in error.diagnostics]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (lambda: " " * MAX_FILE_BYTES + "{}", "larger than the limit of 16 MiB"),
        (lambda: "[" * 65 + "]" * 65, "nested deeper than the limit of 64"),
        (lambda: "[" * 1_000_000, "nested deeper than the limit of 64"),
        (lambda: json.dumps({"components": dict.fromkeys(range(MAX_COMPONENTS + 1))}), "at most 10,000"),
        (lambda: '{\n"description": "café"}'.encode("latin-1"), "Line 2"),
    ],
)
def test_a_file_past_a_limit_is_refused(project, content, expected):
    project.write("job.json", content())
    [message] = messages(project)
    assert expected in message


def test_children_nested_too_deeply(project):
    for depth in range(MAX_NESTING + 2):
        name = f"{depth}.json" if depth else "job.json"
        project.job({"call": {"type": "ExecuteJobflow", "jobURL": f"{depth + 1}.json"}}, name=name)
    assert messages(project) == ["Jobs are nested deeper than the limit of 64."]


def test_a_job_may_call_itself_but_not_without_end(project):
    project.job({"again": {"type": "ExecuteJobflow", "jobURL": "job.json"}})
    assert messages(project) == []
    assert "nested deeper than the limit of 64" in project.fail()


def chain(project, length, **link):
    components = {f"c{n}": {"type": "ExecuteScript", "script": "true"} | link for n in range(length)}
    project.job(components, " > ".join(components), dictionary={"folder": "string"})


def test_the_work_of_checking_a_chain_grows_with_its_length(project):
    def calls(length):
        chain(project, length, workingDirectory="${dictionary.folder}")
        count = 0

        def counting(*_):
            nonlocal count
            count += 1

        sys.setprofile(counting)
        try:
            assert messages(project) == []
        finally:
            sys.setprofile(None)
        return count

    calls(1)
    assert calls(1000) < 11 * calls(100)
    chain(project, MAX_COMPONENTS)
    assert messages(project) == []


def test_the_check_stops_after_many_errors(project):
    chain(project, MAX_COMPONENTS, timeout="soon")
    found = messages(project)
    assert len(found) == MAX_ERRORS + 1
    assert f"The check stopped after {MAX_ERRORS} errors." in found


def test_a_profile_overrides_the_project(project):
    project.write("jobflow.toml", '[parameters]\nA = "x"\nB = "y"\n[profiles.live.parameters]\nA = "z"\n')
    end = {"type": "Success", "mapping": 'dictionary.both = "${A}${B}";'}
    project.job({"end": end}, dictionary={"both": {"output": True}})
    assert project.succeed() == {"both": "xy"}
    assert project.succeed(profile="live") == {"both": "zy"}
    with pytest.raises(jobflow.JobflowError, match='Did you mean "live"'):
        project.run(profile="lvie")
