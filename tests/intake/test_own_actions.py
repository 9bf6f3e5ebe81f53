"""The action in the manual that loads scores."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.projects import REPOSITORY

MANUAL = (REPOSITORY / "docs/plugins.md").read_text()
EXAMPLE, INTAKE = (
    next(code for code in re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL) if "LoadScores" in code)
    for language in ("python", "json")
)
SMITH = '<scores><score id="1" name="O\'Smith %s ?">50</score></scores>'
JONES = '<scores><score id="2" name="Jones">30</score><score id="3" name="White">89</score></scores>'
ROWS = [(1, "O'Smith %s ?", 50, 1), (2, "Jones", 30, 2), (3, "White", 89, 2)]


@pytest.fixture(params=["sqlite", "postgresql"])
def scores(project, request):
    """Sets the project up, and gives a function that reads the table."""
    is_local = request.param == "sqlite"
    url = "sqlite:///db.sqlite" if is_local else request.getfixturevalue("postgresql_url")
    project.write("lib/scores.py", EXAMPLE)
    project.job({"intake": json.loads(INTAKE)}, connections={"warehouse": url})

    def read():
        import psycopg

        with closing(
            sqlite3.connect(project / "db.sqlite") if is_local else psycopg.connect(url)
        ) as connection:
            return connection.execute("SELECT * FROM scores ORDER BY id").fetchall()

    return read


def test_each_file_is_loaded_once_with_its_id(project, scores):
    for _ in range(2):
        for name, text in (("a", SMITH), ("b", JONES), ("c", "<scores/>")):
            project.write(f"incoming/{name}.xml", text)
        assert project.run().ok
        assert scores() == ROWS

    assert project.journal(
        "SELECT record_count FROM file_events WHERE file_id = 2 AND component = 'load'"
    ) == [
        (2,),
        (0,),
    ]


def test_its_warning_ends_up_on_the_run(project, scores):
    project.write("incoming/c.xml", "<scores/>")

    assert "c.xml has no scores." in project.run().warnings[0]


def test_a_failure_rolls_back_the_rows_and_the_ledger(project, scores):
    project.write("incoming/a.xml", SMITH)
    project.write("incoming/b.xml", "<scores>" + '<score id="9">1</score>' * 5000 + "<score/></scores>")
    project.fail()
    assert scores() == ROWS[:1]

    project.write("incoming/b.xml", JONES)
    assert project.resume().ok
    assert scores() == ROWS


def test_values_are_bound_and_settings_are_there_as_written(project, scores):
    last_line = "        step.report(records="
    update = (
        "database.execute(\"INSERT INTO scores VALUES (?, '?%' || ?, 0, 0)\", 0, step.written['connection'])"
    )
    project.write("lib/scores.py", EXAMPLE.replace(last_line, f"        {update}\n{last_line}"))
    job = json.loads(
        project.read("job.json").replace('"connection": "warehouse"', '"connection": "${WHICH}"')
    )
    project.write("job.json", json.dumps(job | {"parameters": {"WHICH": "warehouse"}}))
    project.write("incoming/a.xml", SMITH)

    project.succeed()

    assert scores() == [(0, "?%${WHICH}", 0, 0), ROWS[0]]


@pytest.mark.parametrize(
    ("name", "files"),
    [("LoadScores", ["lib/a.py", "lib/b.py"]), ("LoadScores", ["a.py", "lib/a.py"]), ("Sleep", ["lib/a.py"])],
)
def test_two_components_with_one_type_name_are_an_error(project, name, files):
    for file in files:
        project.write(file, EXAMPLE.replace("LoadScores", name))
    project.job({"load": {"type": name}})

    (problem,) = project.check()

    assert f'The type "{name}" is defined twice' in problem.message
