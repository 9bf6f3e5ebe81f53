"""ETLp's own sample files give the outcomes that its tests assert."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest

from jobflow.errors import JobflowError
from jobflow.model.control_files import read_control_file
from jobflow.model.project import Project
from tests.projects import shared

DATABASE = {"db": "sqlite:///db.sqlite"}
FOUR_ROWS = [(1, "Smith", 50), (2, "Jones", 30), (3, "White", 89), (4, "Brown", 73)]
CUSTOMERS = [f"customer{number}.csv.gz" for number in (1, 2, 3)]


def sample(name):
    return str(shared(f"samples/etlp/{name}"))


def query(project, sql):
    with closing(sqlite3.connect(project / "db.sqlite")) as connection:
        return connection.execute(sql).fetchall()


@pytest.fixture
def fields(project):
    return lambda name: read_control_file(Project.around(project.root), sample(f"control/{name}")).fields


def test_control_files_that_are_read(fields):
    first = fields("file_def1.cfg")
    assert [each.name for each in first] == ["custname", "cost", "phone", "city", "rec_date", "period"]
    assert [each.name for each in first if not each.is_required] == ["cost", "phone"]
    assert first[4].rules == (("date", ("yyyy-MM-dd HH:mm:ss",)),)
    assert fields("file_def3.cfg") == (("period", True, (("range", (1, 50)), ("integer", ()))),)
    bounds = [each.rules[0].arguments for each in fields("file_def5.cfg")]
    assert bounds == [(None, 20), (1, 50), (None, 40), (19, None)]
    assert [each.rules[0].kind for each in fields("file_def6.cfg")] == ["length", "integer", "float"]
    assert [each.name for each in fields("score_def.cfg")] == ["id", "name", "score"]
    assert [(each.is_required, each.rules[0].kind) for each in fields("customer.ctl")] == [
        (True, "length")
    ] * 8


@pytest.mark.parametrize(
    ("name", "cause", "line"),
    [
        ("file_def2.cfg", 'flag is "B"', "city       B    qr/^(Auckland|Wellington)$/"),
        ("file_def4.cfg", 'no rule "flot"', "period     N    flot"),
        ("file_def7.cfg", "stray double quote", 'period     N    range(1,50); integer""'),
        ("file_def8.cfg", "has no rule", "period     N"),
    ],
)
def test_control_files_that_are_refused(fields, name, cause, line):
    with pytest.raises(JobflowError, match=cause) as caught:
        fields(name)
    assert caught.value.message.endswith(line)


def loading(project, name, *, has_table=True, **options):
    read = {"type": "FlatFileReader", "fileURL": sample(f"csv/{name}"), "header": False, **options}
    load = {"type": "DatabaseWriter", "connection": "db", "table": "scores", "fileIdColumn": "file_id"}
    query(project, f"CREATE TABLE {'scores' if has_table else 'other'} (id, name, score, file_id)")
    records = {"Score": {"controlFile": sample("control/score_def.cfg")}}
    return project.graph(
        {"read": read, "load": load}, "read > load Score", records=records, connections=DATABASE
    )


@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("scores.csv", {}, FOUR_ROWS),
        ("scores_header.csv", {"skipRows": 1}, FOUR_ROWS),
        ("scores_header_2rows.csv", {"skipRows": 2}, FOUR_ROWS),
        (
            "scores_missing.csv",
            {"ignoreFieldCount": True},
            [FOUR_ROWS[0], (2, "Jones", None), *FOUR_ROWS[2:]],
        ),
        (
            "scores_whitespace.csv",
            {},
            [(1, "  Smith  ", 50), (2, "Jones ", 30), (3, "White    ", 89), (4, "Brown ", 73)],
        ),
        ("scores_whitespace.csv", {"trim": True}, FOUR_ROWS),
    ],
)
def test_loading(project, name, options, rows):
    project.succeed(loading(project, name, **options))

    assert query(project, "SELECT * FROM scores") == [(*row, 1) for row in rows]


def test_loading_without_the_table(project):
    assert 'no table "scores"' in project.fail(loading(project, "scores.csv", has_table=False))
    assert query(project, "SELECT name FROM sqlite_master") == [("other",)]


def test_loading_a_short_row(project):
    error = project.fail(loading(project, "scores_bad.csv"))

    assert "line 2" in error
    assert '"2,Jones" has 2 fields, not 3 (id, name, score)' in error
    assert query(project, "SELECT * FROM scores") == []


def validating(project, data, settings, *edges):
    components = {
        "read": {"type": "FlatFileReader", "fileURL": sample(f"csv/{data}"), "header": False},
        "check": {"type": "Validate", **settings},
        **{
            name: {"type": "FlatFileWriter", "fileURL": f"{name}.csv"}
            for name in ("good", "bad")[: 1 + len(edges)]
        },
    }
    return project.graph(components, "read > check > good", *edges)


ERRORS = {
    ("v1.csv", "file_def1.cfg", 1): [],
    ("v2.csv", "file_def1.cfg", 9): [
        (2, "phone", "(09) 444-3456", "does not match"),
        (3, "rec_date", "2008-13-12 12:00:03", "is not a date"),
        (4, "period", "51", "is outside 1 to 50"),
        (5, "custname", "Roger Ramjet III, Esquire", "is longer than 20 characters"),
        (6, "custname", "", "is required"),
        (8, "cost", "12.99", "is not an integer"),
    ],
    ("v3.csv", "file_def5.cfg", 6): [
        (2, "val1", "99", "is outside 1 to 50"),
        (3, "val2", "41", "is above 40"),
        (5, "val3", "18", "is below 19"),
        (6, "val1", "a", "is not a number"),
    ],
    ("v4.csv", "file_def6.cfg", 8): [
        (2, "val1", "99.9", "is not an integer"),
        (4, "val2", "a", "is not a float"),
        (5, "val1", "a", "is not an integer"),
    ],
}


@pytest.mark.parametrize(("data", "control", "count"), ERRORS)
def test_validation(project, data, control, count):
    expected, settings = ERRORS[data, control, count], {"controlFile": sample(f"control/{control}")}

    result = project.run(validating(project, data, settings))
    listed = [line for line in (result.error or "").splitlines() if ", line " in line]
    project.succeed(validating(project, data, settings, "check:error > bad"))

    assert result.ok == (not expected)
    assert len(project.lines("good.csv")) == 1 + count - len(expected)
    diverted = csv.DictReader(project.lines("bad.csv"))
    for (line, field, value, fault), text, row in zip(expected, listed, diverted, strict=True):
        assert all(part in text for part in (f"line {line},", f'field "{field}"', value, fault))
        assert (row["errorLine"], row["errorField"], row["errorValue"]) == (str(line), field, value)


def test_validation_stops_at_a_wrong_field_count(project):
    error = project.fail(validating(project, "v5.csv", {"controlFile": sample("control/file_def6.cfg")}))

    assert "line 2" in error
    assert "has 4 fields, not 3" in error


def test_signed_integers(project):
    project.write("one.ctl", "n N integer")

    project.succeed(validating(project, "v6.csv", {"controlFile": "one.ctl"}))

    assert project.lines("good.csv") == ["n", "12", "-6", "+75"]


def renaming(type):
    mappings = {"inputMapping": "$out.0.sourceURL = dictionary.path;"}
    return {"type": type, "replace": True, "outputMapping": "dictionary.path = $in.result.path;", **mappings}


def reading_into(target):
    read = {"type": "FlatFileReader", "fileURL": "dict:path", "header": False, "delimiter": "|"}
    job = {
        "kind": "graph",
        "dictionary": {"path": {"input": True}},
        "components": {"read": read | {"skipRows": 1, "trim": True}, "use": target},
        "edges": [{"from": "read", "to": "use", "record": "Customer"}],
    }
    return {"type": "ExecuteGraph", "job": job, "inputMapping": "$out.dictionary.path = dictionary.path;"}


def script(text):
    return {
        "type": "ExecuteScript",
        "script": text,
        "inputMapping": "$out.environment.FILE = dictionary.path;",
    }


LOAD = {
    "type": "DatabaseWriter",
    "connection": "db",
    "table": "t",
    "createTable": True,
    "fileIdColumn": "file_id",
}
ITEMS = {
    "validate": reading_into({"type": "Validate"}),
    "load": reading_into(LOAD),
    "gzip": renaming("CompressFiles"),
}


def customer_intake(project, items, *, packed_suffix=".gz", **settings):
    (project / "incoming").mkdir()
    for name in CUSTOMERS:
        shutil.copyfile(
            sample(f"customers/{name}"), project / "incoming" / name.replace(".gz", packed_suffix)
        )
    job = {"components": items, "edges": [{"from": a, "to": b} for a, b in pairwise(items)]}
    folders = {"incomingURL": "incoming", "archiveURL": "archive", "failURL": "fail"}
    intake = {
        "type": "ProcessFiles",
        "regex": r"(customer\d.csv)(?:\.gz)?$",
        "job": job,
        **folders,
        **settings,
    }
    records = {"Customer": {"controlFile": sample("control/customer.ctl")}}
    return project.run(project.job({"intake": intake}, records=records, connections=DATABASE))


def audited(project, items):
    """The file id, item, status and record count of each item's step, in order."""
    files = json.loads(project.cli("files", "--json").stdout)
    steps = [(step, file["fileId"]) for file in files for step in file["steps"] if step["component"] in items]
    steps.sort(key=lambda each: (each[0]["runId"], each[0]["step"]))
    return [(id, step["component"], step["status"], step["recordCount"]) for step, id in steps]


def folders(project):
    found = {
        name: sorted(path.name for path in (project / name).glob("*"))
        for name in ("incoming", "archive", "fail")
    }
    return {name: files for name, files in found.items() if files}


def test_customers_are_unzipped_validated_loaded_and_zipped(project):
    items = {"gunzip": renaming("ExtractFiles"), **ITEMS}

    result = customer_intake(project, items)

    assert (result.error, result.warnings) == (None, [])
    assert query(project, "SELECT file_id, count(*) FROM t GROUP BY 1") == [(1, 100), (2, 100), (3, 100)]
    assert audited(project, items) == [
        (id, item, "FINISHED_OK", 100 if item == "load" else None) for id in (1, 2, 3) for item in items
    ]
    assert project.journal("SELECT sum(record_count) FROM file_events") == [(300,)]
    assert folders(project) == {"archive": CUSTOMERS}


def test_readers_need_no_gunzip(project):
    assert customer_intake(project, ITEMS).ok
    assert query(project, "SELECT count(*) FROM t") == [(300,)]


@pytest.mark.parametrize(("policy", "steps", "failed"), [("die", 1, 1), ("skip", 3, 3), ("ignore", 9, 3)])
def test_unreadable_customers(project, policy, steps, failed):
    """A reader unpacks a .gz file, so here the packed data goes by a plain name."""
    result = customer_intake(project, ITEMS, packed_suffix="", onError=policy)

    assert (result.ok, bool(result.warnings)) == (policy != "die", policy != "die")
    assert len(audited(project, ITEMS)) == steps
    assert [name[:13] for name in folders(project)["fail"]] == [name[:13] for name in CUSTOMERS[:failed]]
    assert len(folders(project).get("incoming", [])) == 3 - failed


def test_a_command_that_moves_the_file(project):
    assert customer_intake(project, {"move": script('mkdir -p archive; mv "$FILE" archive')}).ok
    assert folders(project) == {"archive": CUSTOMERS}


def test_a_command_that_fails(project):
    assert not customer_intake(project, {"fail": script("exit 1")}).ok
    assert folders(project) == {"fail": CUSTOMERS[:1], "incoming": CUSTOMERS[1:]}


def test_a_function_that_renames_the_file(project):
    project.write(
        "lib/names.py",
        "import os\n\ndef back_up(path):\n    os.rename(path, path + '_bak')\n    return path + '_bak'\n",
    )
    rename = {
        "type": "ExecutePython",
        "function": "names:back_up",
        "inputMapping": "$out.arguments.path = dictionary.path;",
        "outputMapping": "dictionary.path = toString($in.result.value);",
    }

    result = customer_intake(project, {"rename": rename}, archiveURL=None)

    assert result.error is None
    assert folders(project) == {"incoming": [f"{name}_bak" for name in CUSTOMERS]}
