import json

import jsonschema
import pytest

from jobflow.testing.cases import find_test_files
from jobflow.testing.runner import checked_cases, run_cases
from tests.projects import REPOSITORY

GRAPHS = REPOSITORY / "graphs"
OUTPUTS = {
    "asynchronous": {"outcome": "ABORTED"},
    "backfill": {"loaded": 7},
    "for-each": {"rows": 14},
    "parallel": {"summary": "12 customers, 340 orders"},
    "retry-loop": {"attempts": 3},
    "try-catch": {"rate": "1.1000"},
    "try-finally": {},
}
PATTERNS = sorted(path.stem for path in (GRAPHS / "patterns").glob("*.json") if ".test" not in path.name)


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_runs_with_no_set_up(project, name):
    project.copy_from(GRAPHS)
    assert project.check(f"patterns/{name}.json") == []
    shown = project.run(f"patterns/{name}.json").to_json()
    assert (shown["status"], shown["dictionary"]) == ("FINISHED_OK", OUTPUTS[name])
    assert f"{name}.json" in (REPOSITORY / "docs/patterns.md").read_text()


@pytest.mark.parametrize("path", find_test_files([GRAPHS]), ids=lambda path: path.name)
def test_the_shipped_job_tests_pass(path):
    schema = json.loads((REPOSITORY / "schemas/test.schema.json").read_text())
    jsonschema.validate(json.loads(path.read_text()), schema)
    assert [
        (each.case.name, each.failures) for each in run_cases(checked_cases([path])) if each.failures
    ] == []
