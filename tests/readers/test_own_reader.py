"""The reader in the manual, as a file of the project and as an installed package."""

import gzip
import re

import pytest

from tests.projects import REPOSITORY

MANUAL = (REPOSITORY / "docs/plugins.md").read_text()
EXAMPLE = next(code for code in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL) if "(Reader)" in code)
RECORDS = {"Event": {"id": "long", "amount": "decimal(6,2)"}}


def copy_job(project, *edges, url="in.log", record="Event", **settings):
    components = {
        "read": {"type": "KeyValueReader", "fileURL": url, **settings},
        "write": {"type": "FlatFileWriter", "fileURL": "out.csv"},
    }
    if edges:
        components["bad"] = {"type": "FlatFileWriter", "fileURL": "bad.csv"}
    project.graph(components, f"read > write {record}", *edges, records=RECORDS)


@pytest.fixture
def lib(project):
    project.write("lib/key_values.py", EXAMPLE)
    return project


@pytest.mark.parametrize("count", [2, 20_000])
def test_names_are_matched_and_values_converted(lib, count):
    lib.write("a.log.gz", gzip.compress("".join(f"Amount=1.5 ID={n}\r\n" for n in range(count)).encode()))
    copy_job(lib, url="*.gz")
    lib.succeed()
    assert lib.lines("out.csv") == ["id,amount", *(f"{n},1.50" for n in range(count))]


def test_the_first_bad_record_is_named_even_if_a_later_one_is_rejected(lib):
    lib.write("in.log", "id=1 amount=1\n\nid=2 amount=1.005\nnonsense\n")
    copy_job(lib)
    assert 'in.log, line 3, record 2, field "amount": "1.005" has more decimal places' in lib.fail()


def test_rejects_and_warnings_have_their_place(lib):
    lib.write("in.log", "nonsense\nid=x amount=1\nid=3 amount=2 retry=1\n")
    copy_job(lib, "read:error > bad")
    result = lib.run()
    assert lib.lines("out.csv") == ["id,amount", "3,2.00"]
    assert [line.split(",")[:5] for line in lib.lines("bad.csv")[1:]] == [
        ["in.log", "1", "1", "", ""],
        ["in.log", "2", "2", "id", "x"],
    ]
    assert lib.lines("bad.csv")[2].endswith("id=x amount=1")
    assert "in.log, line 3, record 3: This event was retried." in result.warnings[0]


def test_without_a_record_the_keys_are_text_fields(lib):
    lib.write("in.log", "id=007\nid=008 note=late\n")
    copy_job(lib, record="")
    lib.succeed()
    assert lib.lines("out.csv") == ["id,note", "007,", "008,late"]


def test_a_field_that_no_record_has_is_warned_of(lib):
    lib.write("in.log", "id=1 amuont=2\n")
    copy_job(lib)
    assert 'No record has "amount"' in lib.run().warnings[0]


def test_an_exception_gets_the_position(lib):
    lib.write("lib/key_values.py", EXAMPLE.replace('"retry" in record', '1 / int(record["id"]) > 1'))
    lib.write("in.log", "id=1\nid=0\n")
    copy_job(lib)
    assert "in.log, line 2, record 2: ZeroDivisionError" in lib.fail()


def test_as_an_installed_package(project, tmp_path):
    site = tmp_path / "site"
    (site / "acme_readers-1.0.dist-info").mkdir(parents=True)
    (site / "acme_readers.py").write_text(EXAMPLE)
    entry = re.search(r'(KeyValueReader) = "(.+)"', MANUAL)
    (site / "acme_readers-1.0.dist-info/METADATA").write_text("Name: acme-readers\nVersion: 1.0\n")
    (site / "acme_readers-1.0.dist-info/entry_points.txt").write_text(
        f"[jobflow.components]\n{entry[1]} = {entry[2]}\n"
    )
    project.write("in.log", "id=1 amount=2\n")
    copy_job(project)
    finished = project.cli("run", "job.json", env={"PYTHONPATH": str(site)})
    assert finished.returncode == 0, finished.stderr
    assert project.lines("out.csv") == ["id,amount", "1,2.00"]
