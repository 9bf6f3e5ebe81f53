"""A damaged file is read right or refused by name, in formats that can tell."""

import gzip
import io
import random
import tarfile
import zipfile

import pytest

from tests.readers.formats import reader_job, sent

CSV = b"id,name\n" + b"".join(b"%d,name %d\n" % (n, n) for n in range(20))
FIELDS = {"id": "long", "name": "string"}


def tar():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name in ("a.csv", "b.csv"):
            info = tarfile.TarInfo(name)
            info.size = len(CSV)
            archive.addfile(info, io.BytesIO(CSV))
    return buffer.getvalue()


def zipped():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("a.csv", "b.csv"):
            archive.writestr(zipfile.ZipInfo(name), CSV)
    return buffer.getvalue()


def converted(project, format, name):
    project.write("whole.csv", CSV)
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "whole.csv"},
        "write": {"type": f"{format}Writer", "fileURL": name},
    }
    project.succeed(project.graph(components, "read > write R", records={"R": FIELDS}))
    return (project / name).read_bytes()


@pytest.mark.parametrize(
    ("format", "name", "flips"),
    [
        ("FlatFile", "in.csv.gz", 8),
        ("FlatFile", "in.zip", 8),
        ("Spreadsheet", "in.xlsx", 8),
        ("Parquet", "in.parquet", 12),
        ("JSON", "in.json", 0),
        ("XML", "in.xml", 0),
    ],
)
def test_cut_and_corrupted_files(project, format, name, flips):
    whole, rng = converted(project, format, name), random.Random(name)
    reader_job(project, f"{format}Reader", name, FIELDS, errors=True).succeed()
    expected = sent(project)
    for at in rng.sample(range(len(whole) - 2), 4):
        project.write(name, whole[:at])
        assert name in project.fail()
    for at in rng.sample(range(len(whole)), flips):
        project.write(name, whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        result = project.run()
        assert sent(project) == expected if result.ok else name in result.error


@pytest.mark.parametrize(
    "content",
    [
        tar()[:1024],
        tar()[:1100],
        tar()[:1600],
        tar().replace(b"b.csv", b"c.csv"),
        gzip.compress(tar())[:-8] + bytes(8),
    ],
    ids=["between files", "in a header", "in a file", "a wrong header", "a wrong checksum"],
)
def test_a_damaged_tar_does_not_pass_for_a_shorter_one(project, content):
    project.write("in.tar", content)
    error = reader_job(project, "FlatFileReader", "tar:(in.tar)", FIELDS, errors=True).fail()
    assert "in.tar cannot be unpacked" in error or "is damaged or cut short" in error


def test_a_zip_index_that_hides_an_entry(project):
    content = bytearray(zipped())
    content[content.index(b"PK\x01\x02") + 32] = 128
    project.write("in.zip", bytes(content))
    assert "1 of its 2 entries" in reader_job(project, "FlatFileReader", "in.zip", FIELDS).fail()


@pytest.mark.parametrize(
    ("format", "content"),
    [("JSON", '{"r":' + "[" * 900 + "]" * 900 + "}"), ("XML", "<r>" * 1500 + "</r>" * 1500)],
    ids=["JSON", "XML"],
)
def test_endless_nesting(project, format, content):
    project.write("in", content)
    assert " nested " in reader_job(project, f"{format}Reader", "in", {"r": "variant"}).fail()
