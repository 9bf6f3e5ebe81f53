import json
import os
import random
import subprocess
import sys
import threading
import time

import pytest

from jobflow.errors import JobflowError
from jobflow.storage import copy_file

APPENDER = """
import json, pathlib, sys
from jobflow.storage import Files
files = Files(pathlib.Path(sys.argv[1]))
for pending in json.loads(sys.argv[2]):
    print(flush=True)
    files.publish(pending)
"""


def start_appender(folder, pendings):
    command = [sys.executable, "-c", APPENDER, folder, json.dumps(pendings)]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def test_appends_of_killed_and_repeated_processes_are_whole_and_single(files, tmp_path):
    chance = random.Random(1)
    blocks = [f"{number:03}".encode() * 400_000 + b"\n" for number in range(18)]
    pendings = []
    for block in blocks:
        staged = files.locate("log").stage(append=True)
        staged.stream.write(block)
        pendings.append(staged.seal())
    for kill in (True, True, False):
        for process in [start_appender(tmp_path, pendings[start::3]) for start in range(3)]:
            with process:
                if kill:
                    process.stdout.readline()
                    time.sleep(chance.random() / 200)
                    process.kill()
                assert process.wait() == 0 or kill
    assert sorted((tmp_path / "log").read_bytes().splitlines(keepends=True)) == blocks
    assert not list(tmp_path.glob("*.append"))


def test_only_urls_are_percent_decoded(files, tmp_path):
    assert files.locate("a%20b").local_path == tmp_path / "a%20b"
    assert files.locate(f"file://{tmp_path}/a%20b").local_path == tmp_path / "a b"
    assert files.locate("file:x/../a%20b").url == (tmp_path / "a b").as_uri()


def test_a_write_goes_through_a_link(files, tmp_path):
    (tmp_path / "link").symlink_to("real")
    for text in (b"new", b"newer"):
        with files.locate("link").open_write() as stream:
            stream.write(text)
        assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_bytes() == text


def test_a_pipe_is_written_to_not_replaced(files, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    with files.locate("pipe").open_write() as stream:
        stream.write(b"1")
    reader.join()
    assert received == [b"1"] and pipe.is_fifo()


def test_a_copy_of_a_private_file_is_private(files, tmp_path):
    (tmp_path / "key").touch(0o600)
    copy_file(files.locate("key"), files.locate("copy"))
    assert (tmp_path / "copy").stat().st_mode & 0o777 == 0o600


def test_many_stars_do_not_backtrack(files, tmp_path):
    (tmp_path / ("a" * 200)).touch()
    assert files.expand("*a" * 40 + "*b") == []


@pytest.mark.parametrize(
    ("url", "connection", "message"),
    [
        ("", None, "is empty"),
        ("a\0b", None, "NUL"),
        ("stfp://u:secret@127.0.0.1/f", None, 'Did you mean "sftp"'),
        ("ftp://u:secret/x@127.0.0.1/f", None, "%2F"),
        ("ftp://u:secret@127.0.0.1/f?timeot=1", None, 'Did you mean "timeout"'),
        ("ftp://u:secret@127.0.0.1/f?timeout=soon", None, "number of seconds"),
        ("ftp://u:secret@127.0.0.1/f?verifySize=maybe", None, "true or false"),
        ("file://data/f", None, "three slashes"),
        ("f", "partnr", 'Did you mean "partner"'),
    ],
)
def test_bad_urls(files, connections, url, connection, message):
    connections["partner"] = {"url": "ftp://127.0.0.1"}
    with pytest.raises(JobflowError, match=message) as caught:
        files.locate(url, connection)
    assert "secret" not in str(caught.value)


def test_local_work_imports_nothing_heavy(tmp_path):
    program = """
import pathlib, sys
from jobflow.storage import Files
with Files(pathlib.Path(sys.argv[1]), None).locate("f").open_write():
    print(*{"paramiko", "ssl", "ftplib", "pydantic", "dataclasses"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True) == "\n"


def test_a_file_that_is_written_back_early_is_whole(files, tmp_path):
    block = bytes(range(256)) * 4097
    with files.locate("big").open_in_place() as stream:
        for _ in range(9):
            stream.write(block)
    assert (tmp_path / "big").read_bytes() == block * 9
