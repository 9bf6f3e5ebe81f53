import json
import tomllib

import pytest
from jsonschema import Draft202012Validator

from jobflow.generate import generated_files
from tests.projects import REPOSITORY, shared


@pytest.fixture(scope="module")
def files():
    return generated_files(REPOSITORY)


@pytest.fixture(scope="module")
def schema(files):
    return Draft202012Validator(json.loads(files["schemas/job.schema.json"]))


def test_generated_files_are_current(files):
    stale = [name for name, text in files.items() if (REPOSITORY / name).read_text(encoding="utf-8") != text]
    assert not stale, "Run: python -m jobflow.generate"


def test_the_schema_is_well_formed(schema):
    Draft202012Validator.check_schema(schema.schema)
    assert schema.is_valid({"kind": "graph"})


@pytest.mark.parametrize(
    "folder", [lambda: REPOSITORY / "graphs", lambda: shared("jobs")], ids=["graphs", "shared"]
)
def test_sample_jobs_fit_the_schema(schema, folder):
    documents = {path: json.loads(path.read_text()) for path in folder().rglob("*.json")}
    jobs = {path: each for path, each in documents.items() if isinstance(each, dict) and "components" in each}
    assert [(path.name, error.message) for path in jobs for error in schema.iter_errors(jobs[path])] == []


@pytest.mark.parametrize(
    ("component", "is_valid"),
    [
        ({"type": "ExecuteScript", "script": ["a", "b"], "append": "${A}", "onError": "${E}"}, True),
        ({"type": "ExecuteScript", "script": {"file": "a.sh"}, "retry": {"attempts": "${N}"}}, True),
        ({"type": "ExecuteGraph", "inputMapping": '$out.0.jobURL = "a.json";'}, True),
        ({"type": "ExecuteGraph", "enabled": False}, True),
        ({"type": "SomePlugin", "anything": 1}, True),
        ({"type": "CopyFiles"}, False),
        ({"type": "ExecuteScript", "scrpit": "true"}, False),
        ({"type": "ExecuteScript", "append": "maybe"}, False),
        ({"type": "ExecuteScript", "retry": {"attempts": 0}}, False),
        ({"script": "true"}, False),
    ],
)
def test_the_schema_judges_settings(schema, component, is_valid):
    assert schema.is_valid({"kind": "jobflow", "components": {"a": component}}) is is_valid


def test_the_project_schema(files):
    schema = Draft202012Validator(json.loads(files["schemas/project.schema.json"]))
    assert schema.is_valid(tomllib.loads('timeZone = "UTC"\n[profiles.live.parameters]\nA = 1'))
    assert not schema.is_valid({"timezone": "UTC"})


def test_the_project_schema_knows_alerts(files):
    schema = Draft202012Validator(json.loads(files["schemas/project.schema.json"]))
    documented = (REPOSITORY / "docs/alerts.md").read_text().split("```")[1].removeprefix("toml")
    schema.validate(tomllib.loads(documented))
    assert schema.is_valid({"profiles": {"test": {"alerts": {"mail": False}}}})
    assert not schema.is_valid({"alerts": {"webhok": "x"}})
    assert not schema.is_valid({"profiles": {"test": {"alerts": {"mail": {"too": "x"}}}}})
