"""graphs/extract.json, run from a copy of its folder."""

import csv
import hashlib
import json
import subprocess
import sys
from urllib.parse import quote

import pytest
from lxml import etree

from tests.projects import REPOSITORY
from tests.servers.base import PASSWORD
from tests.servers.ftp import run_ftpd

NAMES = ["Ada Lovelace", "Antonín Dvořák", "Smith & Sons", "Grace O'Malley"]


@pytest.fixture
def example(project):
    project.copy_from(REPOSITORY / "graphs")
    return project


def run(example, **parameters):
    options = [word for name, value in parameters.items() for word in ("-p", f"{name}={value}")]
    done = example.cli("run", "extract.json", "--json", *options)
    written = b"".join(path.read_bytes() for path in (example / "data-out").rglob("*") if path.is_file())
    everything = (done.stdout + done.stderr).encode() + written + example.stored_bytes()
    assert PASSWORD.encode() not in everything
    assert quote(PASSWORD, "").encode() not in everything
    return done


def assert_exported(example, done, uploaded, names=NAMES):
    assert done.returncode == 0, done.stderr
    entries, xml = json.loads(done.stdout)["dictionary"], (example / "data-out/customers.xml").read_bytes()
    assert [customer.findtext("name") for customer in etree.fromstring(xml)] == names
    assert uploaded.read_bytes() == xml
    assert entries["hash"] == hashlib.sha256(xml).hexdigest()
    assert entries["averageDuration"] > 0
    assert not (example / "data-out/error-log.csv").exists()

    assert b"<customer" not in (example / "data-out/customers.xml.enc").read_bytes()
    files = {"sourceURL": "data-out/customers.xml.enc", "targetURL": "plain.xml"}
    example.succeed(
        example.job({"d": {"type": "DecryptFiles", "keyFile": "data-tmp/customers.key", **files}})
    )
    assert (example / "plain.xml").read_bytes() == xml


def test_the_check_has_nothing_to_say(example):
    assert example.check("extract.json") == []


def test_it_runs_with_its_defaults_again_and_again(example):
    for _ in range(2):
        assert_exported(example, run(example), example / "data-out/uploaded/customers.xml")


def test_it_runs_from_another_folder_and_writes_only_what_git_ignores(example, tmp_path):
    before = {path.name for path in example.root.iterdir()}
    (elsewhere := tmp_path / "elsewhere").mkdir()
    command = [sys.executable, "-m", "jobflow", "run", "../project/extract.json", "--json"]
    done = subprocess.run(command, cwd=elsewhere, capture_output=True, text=True)
    assert {path.name for path in example.root.iterdir()} - before == {".jobflow", "data-out", "data-tmp"}
    assert not list(elsewhere.iterdir())
    assert_exported(example, done, example / "data-out/uploaded/customers.xml")


def test_postgresql_and_sftp_and_an_existing_table_is_left_alone(example, postgresql_url, sftp_server):
    import psycopg

    folder = sftp_server.new_folder()
    parameters = {"DB_URL": postgresql_url, "UPLOAD_URL": sftp_server.url(folder)}
    assert_exported(example, run(example, **parameters), folder / "customers.xml")
    assert not (example / "data-tmp/customers.sqlite").exists()

    with psycopg.connect(postgresql_url) as connection:
        connection.execute("DELETE FROM customers")
    assert_exported(example, run(example, **parameters), folder / "customers.xml", names=[])


def test_ftp(example, ftp_server):
    folder = ftp_server.new_folder()
    assert_exported(example, run(example, UPLOAD_URL=ftp_server.url(folder)), folder / "customers.xml")


def test_a_failed_upload_is_logged_and_fails_the_job(example, tmp_path):
    with run_ftpd(tmp_path, "plain") as server:
        url = server.url()
    for _ in range(2):
        done = run(example, UPLOAD_URL=url)
        assert done.returncode == 1
    first, second = csv.DictReader(example.lines("data-out/error-log.csv"))
    assert first["file"] == second["file"] == "customers.xml"
    assert f":{server.port}" in second["cause"]
    assert "refused" in second["cause"]
    assert f"The upload failed: {second['cause']}" in json.loads(done.stdout)["error"]
    assert "Traceback" not in done.stderr
    assert not (example / "data-out/customers.xml.enc").exists()
