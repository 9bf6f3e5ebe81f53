"""What all writers share: archives, appending, splitting, partitions and servers."""

import gzip
import io
import json
import resource
import zipfile
from datetime import UTC, datetime

import openpyxl
import polars as pl
import pytest
from lxml import etree

from tests.writers.writing import writing_job

ID = {"id": "long"}
KEYED = {"id": "long", "key": "string"}
READERS = {
    "FlatFileWriter": lambda data: [int(line) for line in data.split()[1:]],
    "TemplateWriter": lambda data: [int(line) for line in data.split()],
    "JSONWriter": lambda data: [each["id"] for each in json.loads(data)],
    "XMLWriter": lambda data: [int(each.findtext("id")) for each in etree.fromstring(data)],
    "ParquetWriter": lambda data: pl.read_parquet(data)["id"].to_list(),
    "SpreadsheetWriter": lambda data: [
        row[0] for row in openpyxl.load_workbook(io.BytesIO(data)).active.values
    ][1:],
}


def ids(*values):
    return [(value,) for value in values]


def write(project, url, rows, fields=ID, writer="FlatFileWriter", **settings):
    settings |= {"template": "$id"} if writer == "TemplateWriter" else {}
    project.succeed(writing_job(project, writer, fields, rows, fileURL=url, **settings))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("writer", READERS)
def test_every_format_can_be_compressed_split_and_empty(project, writer):
    read = READERS[writer]
    write(project, "a.gz", ids(1, 2), writer=writer)
    assert read(gzip.decompress((project / "a.gz").read_bytes())) == [1, 2]
    write(project, "zip:(a.zip)!in/$.x", ids(1, 2, 3), writer=writer, recordsPerFile=2)
    assert {name: read(data) for name, data in entries(project / "a.zip").items()} == {
        "in/0.x": [1, 2],
        "in/1.x": [3],
    }
    write(project, "empty", [], writer=writer)
    assert read((project / "empty").read_bytes()) == []


@pytest.mark.parametrize(
    ("url", "file", "entry"),
    [
        ("a.zip", "a.zip", "a.csv"),
        ("a.tsv.ZIP", "a.tsv.ZIP", "a.tsv"),
        ("zip:(b (1))#c.txt", "b (1)", "c.txt"),
    ],
)
def test_the_name_inside_a_zip_file(project, url, file, entry):
    write(project, url, ids(1))
    assert entries(project / file) == {entry: b"id\n1\n"}


@pytest.mark.parametrize("charset", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("url", "unpack"), [("a", bytes), ("gzip:(a)", gzip.decompress)])
def test_appends_write_the_header_once(project, charset, url, unpack):
    for rows in ([], ids(1), [], ids(2, 3)):
        write(project, url, rows, append=True, charset=charset)
    assert unpack((project / "a").read_bytes()) == "id\n1\n2\n3\n".encode(charset)


@pytest.mark.parametrize(
    ("old", "new"), [("", "id\n1\n"), ("id\n0", "id\n0\n1\n"), ('\ufeff"ID"\r\n', '\ufeff"ID"\r\n1\n')]
)
def test_appending_to_a_file_from_elsewhere(project, old, new):
    project.write("a", old)
    write(project, "a", ids(1), append=True)
    assert (project / "a").read_bytes().decode() == new


def test_appending_under_another_header_is_refused(project):
    project.write("a", "name\nx\n")
    error = project.fail(writing_job(project, "FlatFileWriter", ID, ids(1), fileURL="a", append=True))
    assert 'starts with "name", not with the header "id"' in error
    assert project.read("a") == "name\nx\n"


def test_two_writers_of_one_file_must_both_append(project):
    def job(append):
        writer = {"type": "FlatFileWriter", "fileURL": "a", "append": append}
        source = {"type": "DataGenerator", "generate": "$out.0.id = 1;"}
        return project.graph({"make": source, "one": writer, "two": writer}, "make > one", "make > two")

    assert "written twice" in project.fail(job(False))
    assert not (project / "a").exists()
    project.succeed(job(True))
    assert project.read("a") == "id\n1\n1\n"


def test_folders_and_empty_files_can_be_declined(project):
    write(project, "a", [], createEmptyFiles=False)
    assert not (project / "a").exists()
    assert "new/a" in project.fail(
        writing_job(project, "FlatFileWriter", ID, [], fileURL="new/a", makeDirs=False)
    )


@pytest.mark.parametrize("frames", [False, True])
@pytest.mark.parametrize(("url", "name"), [("out/a$$.csv", "a0{}.csv"), ("out/a.b.csv", "a.b-0000{}.csv")])
def test_splitting_by_count(project, frames, url, name):
    write(project, url, ids(*range(260)), recordsPerFile=130, frames=frames)
    lines = ["".join(f"{at}\n" for at in range(start, start + 130)) for start in (0, 130)]
    assert contents(project / "out") == {name.format(at): "id\n" + text for at, text in enumerate(lines)}


def test_a_part_left_by_a_longer_run_is_reported(project):
    project.write("a1", "old")
    [warning] = project.run(
        writing_job(project, "FlatFileWriter", ID, ids(1), fileURL="a$", recordsPerFile=1)
    ).warnings
    assert "a1 is left from an earlier run" in warning


@pytest.mark.parametrize("frames", [False, True])
def test_every_key_gets_a_file_of_its_own_in_the_folder(project, frames):
    keys = [
        "a",
        "A",
        "a/b",
        "a%2Fb",
        "..",
        ".",
        "",
        None,
        "~null",
        "é",
        "e\u0301",
        "$#",
        "*",
        "x" * 300,
        "x" * 301,
        "\0",
    ]
    rows = list(enumerate(keys * 10))
    write(
        project,
        "out/#",
        rows,
        KEYED,
        partitionKey=["key"],
        excludeFields=["key"],
        header=False,
        frames=frames,
    )
    files = contents(project / "out")
    assert sorted(files.values()) == sorted(
        "".join(f"{at}\n" for at, key in rows if key == each) for each in keys
    )
    assert len({name.casefold() for name in files}) == len(keys)
    assert {"A", "a%2Fb", "a%252Fb", "%2E%2E", "~null", "~empty", "é"} < files.keys()


@pytest.mark.parametrize(
    ("url", "settings", "names"),
    [
        ("out/#.csv", {}, ["2024-06_a%5Fb.csv", "2024-07_c.csv"]),
        ("out/k=#/a.csv", {"partitionKey": ["day"]}, ["k=2024-06/a.csv", "k=2024-07/a.csv"]),
        ("out/##.csv", {"partitionFileTag": "number"}, ["00.csv", "01.csv"]),
        (
            "out/a.csv",
            {"partitionKey": ["key"], "recordsPerFile": 1},
            ["a-a_b-00000.csv", "a-a_b-00001.csv", "a-c-00000.csv"],
        ),
    ],
)
def test_the_names_of_partitions(project, url, settings, names):
    fields = {"day": {"type": "date", "format": "yyyy-MM"}, "key": "string"}
    rows = [
        (datetime(2024, month, day, tzinfo=UTC), key)
        for month, day, key in [(6, 1, "a_b"), (7, 1, "c"), (6, 2, "a_b")]
    ]
    write(project, url, rows, fields, **{"partitionKey": ["day", "key"]} | settings)
    assert sorted(contents(project / "out")) == names


@pytest.mark.parametrize("is_remote", [False, True])
def test_more_partitions_than_file_handles(project, request, is_remote):
    server = request.getfixturevalue("sftp_server") if is_remote else None
    folder = server.new_folder() if server else project / "out"
    url = server.url(folder / "p.csv") if server else "out/p.csv"
    job = writing_job(project, "FlatFileWriter", ID, ids(*range(100)) * 2, fileURL=url, partitionKey=["id"])
    done = project.cli("run", job, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (50, 50)))
    assert done.returncode == 0, done.stderr
    assert contents(folder) == {f"p-{at}.csv": f"id\n{at}\n{at}\n" for at in range(100)}


def test_a_failure_in_a_later_file_leaves_all_old_files(project):
    project.write("out/0", "old")
    rows, settings = [(1, "a"), (2, "é")], {"recordsPerFile": 1, "charset": "ascii"}
    assert "U+00E9" in project.fail(
        writing_job(project, "FlatFileWriter", KEYED, rows, fileURL="out/$", **settings)
    )
    assert contents(project / "out") == {"0": "old"}


@pytest.mark.parametrize("fixture", ["sftp_server", "ftp_server"])
def test_writing_to_a_server(project, request, fixture):
    server = request.getfixturevalue(fixture)
    folder = server.new_folder()
    for value in (1, 2):
        write(project, server.url(folder / "new/a.csv"), ids(value), append=True)
        write(project, f"gzip:({server.url(folder / 'b')})", ids(value), append=True)
    write(project, f"zip:({server.url(folder / 'c.zip')})!#.csv", ids(1, 2), partitionKey=["id"])
    assert (
        (folder / "new/a.csv").read_bytes() == gzip.decompress((folder / "b").read_bytes()) == b"id\n1\n2\n"
    )
    assert entries(folder / "c.zip") == {"1.csv": b"id\n1\n", "2.csv": b"id\n2\n"}


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
def test_trash_takes_any_number_of_inputs(project, kind):
    job = writing_job(project, "Trash", ID, ids(1), (KEYED, [(2, "b")]), kind=kind, debugPrint=True)
    done = project.cli("run", job)
    assert done.returncode == 0
    assert '{"id": 1}' in done.stderr
    assert '{"id": 2, "key": "b"}' in done.stderr
