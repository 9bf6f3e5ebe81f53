"""graphs/intake.json, run from a copy of its folder."""

import gzip
import io
import json
import os
import random
import shutil
import sqlite3
import tarfile
import time
from contextlib import closing

import pytest

from tests.projects import REPOSITORY, wait_until

HEADER = "order_id,customer,ordered_on,quantity,status\n"
SAMPLES = ["orders-north.csv.gz", "orders-south.csv.gz", "orders-west.csv.gz"]
STEMS = [
    "a b",
    "it's",
    'say "x"',
    "r[1]",
    "r1",
    "*",
    "a?",
    "$(touch x)",
    "${HOME}",
    "50%20",
    "#1",
    "-n",
    "žluť 日本",
]
COUNTS = "SELECT count(*), count(DISTINCT order_id), count(DISTINCT file_id) FROM orders"


@pytest.fixture
def example(project):
    project.copy_from(REPOSITORY / "graphs")
    return project


def orders(number, count=5):
    return HEADER + "".join(f"{number * 1000 + n},Ada,2024-06-01,1,paid\n" for n in range(count))


def deliver(example, files):
    with tarfile.open(example / "data-in/orders.tar.gz", "w:gz") as tarball:
        for name, text in files.items():
            member, content = tarfile.TarInfo(name), gzip.compress(text.encode())
            member.size = len(content)
            tarball.addfile(member, io.BytesIO(content))


def places(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def query(example, sql):
    with closing(sqlite3.connect(example / "data-tmp/customers.sqlite")) as connection:
        return connection.execute(sql).fetchall()


def assert_archived(folder, files):
    assert places(folder) == sorted(f"archive/{name}" for name in files)
    for name, text in files.items():
        assert gzip.decompress((folder / "archive" / name).read_bytes()).decode() == text


def test_the_check_and_its_own_tests_pass(example):
    assert example.check("intake.json") == []
    done = example.cli("test", "intake.test.json")
    assert done.returncode == 0, done.stdout + done.stderr


def test_it_runs_with_its_defaults_again_and_again(example):
    for loaded in (12, 0, 0):
        result = example.run("intake.json")

        assert (result.dictionary, result.warnings) == (
            {"fileCount": 3, "failedCount": 0, "recordCount": loaded},
            [],
        )
        assert query(example, COUNTS) == [(12, 12, 3)]
        assert places(example / "data-out/intake") == [f"archive/{name}" for name in SAMPLES]


def test_changed_content_reaches_neither_the_table_nor_the_archive(example):
    deliver(example, {"a.csv.gz": orders(1)})
    example.succeed("intake.json")
    deliver(example, {"a.csv.gz": orders(2)})

    assert "with other content" in example.run("intake.json").warnings[0]

    assert query(example, COUNTS) == [(5, 5, 1)]
    assert (example / "data-out/intake/failed/a.csv").read_text() == orders(2)
    assert gzip.decompress((example / "data-out/intake/archive/a.csv.gz").read_bytes()).decode() == orders(1)


def test_odd_names_are_plain_names(example):
    files = {f"{stem}.csv.gz": orders(number) for number, stem in enumerate(STEMS)}
    deliver(example, files)

    example.succeed("intake.json")

    assert query(example, COUNTS) == [(5 * len(files), 5 * len(files), len(files))]
    assert_archived(example / "data-out/intake", files)
    audited = json.loads(example.cli("files", "--json").stdout)
    assert sorted(each["name"] for each in audited) == sorted(f"{stem}.csv" for stem in STEMS)


@pytest.mark.parametrize("has_remote_folders", [False, True])
def test_sftp_and_postgresql(example, sftp_server, postgresql_url, has_remote_folders):
    import psycopg

    files = {f"{stem}.csv.gz": orders(number) for number, stem in enumerate(STEMS)}
    deliver(example, files)
    outbox, folder = sftp_server.new_folder(), example / "data-out/intake"
    shutil.move(example / "data-in/orders.tar.gz", outbox)
    parameters = {"SOURCE_URL": sftp_server.url(outbox / "orders.tar.gz"), "DB_URL": postgresql_url}
    if has_remote_folders:
        parameters["INTAKE_DIR"] = sftp_server.url(folder := sftp_server.new_folder())

    for _ in range(2):
        assert example.succeed("intake.json", parameters=parameters)["failedCount"] == 0

    with psycopg.connect(postgresql_url) as connection:
        assert connection.execute(COUNTS).fetchall() == [(5 * len(files), 5 * len(files), len(files))]
    assert_archived(folder, files)


def kill_at_work(example, chance, *command):
    """False if it ended first. The wait for its first progress line keeps the kill out of the imports."""
    with (example / "progress").open("w") as progress:
        process = example.start(*command, stderr=progress)
    wait_until(lambda: example.read("progress") or process.poll() is not None)
    time.sleep(chance.random() ** 2 * 0.25)
    process.kill()
    assert process.wait() in (0, -9), example.read("progress")
    return process.returncode == -9


@pytest.mark.parametrize("seed", range(int(os.environ.get("JOBFLOW_CRASH_SEEDS", 1))))
@pytest.mark.parametrize("way", ["resume", "run", "either"])
def test_killed_at_random_moments(example, way, seed):
    chance = random.Random(f"{way}{seed}")
    files = {f"{stem}.csv.gz": orders(number) for number, stem in enumerate([*STEMS, *range(12)])}
    deliver(example, files)

    def next_command():
        runs = example.journal("SELECT id, status FROM runs WHERE parent_id IS NULL ORDER BY id DESC")
        if (
            runs
            and runs[0][1] != "FINISHED_OK"
            and (chance.random() < 0.5 if way == "either" else way != "run")
        ):
            return "resume", runs[0][0]
        return "run", "intake.json"

    command = "run", "intake.json"
    for _ in range(4):
        kill_at_work(example, chance, *command)
        command = next_command()
    done = example.cli(*command, "--json")

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["dictionary"]["failedCount"] == 0, done.stderr
    assert query(example, COUNTS) == [(5 * len(files), 5 * len(files), len(files))]
    assert_archived(example / "data-out/intake", files)
