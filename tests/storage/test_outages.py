"""Servers that fail in the middle of a job: a clear error, nothing lost, and a resume that finishes."""

import contextlib
import dataclasses
import os
import re
from urllib.parse import urlsplit

import paramiko
import pytest

from tests.servers.base import HOST
from tests.servers.places import Place
from tests.servers.relay import Relay

pytestmark = pytest.mark.timeout(60)

NEW = "new " * 1_500_000
REMOTE = {"REMOTE": {"secure": True}}
CAUSES = {
    "cut": "(?i)connection (was closed|reset)|broken pipe",
    "freeze": "did not answer in time|connection was closed",
    "full": "No space left.* Free some space",
    "short": r"only \d+ of its 6000000 bytes arrived",
}


@pytest.fixture(autouse=True)
def no_pauses_in_boto(monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0.001)


@pytest.fixture
def broken(new_place):
    """Gives a folder, the way to reach it, and a block in which transfers there break."""

    @contextlib.contextmanager
    def between(start, end):
        start()
        try:
            yield
        finally:
            end()

    def create(kind, fault):
        place = new_place(kind)
        if kind.startswith("ftp"):
            switch = place.server.root.parent / "fault"
            return place, place.url, between(lambda: switch.write_text(fault), switch.unlink)
        if kind == "s3":
            relay = stack.enter_context(Relay(urlsplit(place.options["endpoint"]).port, narrow=True))
            route = dataclasses.replace(
                place, options=place.options | {"endpoint": f"http://{HOST}:{relay.port}"}
            )
        else:
            relay = stack.enter_context(Relay(place.server, narrow=True))
            route = Place(place.folder, relay.server)
        return place, route.url, between(lambda: relay.break_after(50_000, fault), relay.mend)

    with contextlib.ExitStack() as stack:
        yield create


def reaching(url, fault=None):
    option = f"{'&' if '?' in url else '?'}timeout=1" if fault == "freeze" else ""
    return {"REMOTE": url + option}


@pytest.mark.parametrize(
    ("kind", "fault", "upload"),
    [(kind, "cut", upload) for kind in ("sftp", "ftp", "ftps", "s3") for upload in (True, False)]
    + [("sftp", "freeze", True), ("ftps", "freeze", True), ("sftp", "freeze", False), ("s3", "freeze", False)]
    + [("ftp", "full", True), ("ftps", "full", True)],
)
def test_a_move_that_breaks_loses_nothing(project, new_place, broken, kind, fault, upload):
    (remote, url, outage), local = broken(kind, fault), new_place("local")
    source, target = (local, remote) if upload else (remote, local)
    source.fill({"f": NEW})
    target.fill({"f": "old"})
    ends = [local.url("f"), "${REMOTE}"][:: 1 if upload else -1]
    project.job(
        {"move": {"type": "MoveFiles", "sourceURL": ends[0], "targetURL": ends[1]}}, parameters=REMOTE
    )
    with outage:
        error = project.fail(parameters=reaching(url("f"), fault))
    assert re.search(CAUSES[fault], error), error
    assert (len(source.read_bytes("f")), target.read_bytes("f")) == (len(NEW), b"old")
    assert project.resume(parameters=reaching(url("f"))).ok
    assert (source.names(), target.names()) == ([], ["f"]) and target.read_bytes("f") == NEW.encode()


def test_a_reader_notices_an_ftp_download_that_ends_early(project, broken):
    remote, url, outage = broken("ftp", "short")
    remote.fill({"f.csv": "a\n" * 3_000_000})
    read = {"type": "FlatFileReader", "fileURL": "${REMOTE}"}
    project.graph(
        {"read": read, "drop": {"type": "Trash"}},
        "read > drop Row",
        parameters=REMOTE,
        records={"Row": {"a": "string"}},
    )
    with outage:
        assert re.search(CAUSES["short"], project.fail(parameters=reaching(url("f.csv"))))


def test_a_server_that_breaks_every_transfer_is_given_up(project, broken):
    remote, url, outage = broken("ftp", "short")
    remote.fill(dict.fromkeys(map(str, range(30)), "x" * 300_000))
    copy = {"type": "CopyFiles", "sourceURL": "${REMOTE}", "targetURL": "in/", "makeParentDirs": True}
    project.job({"copy": copy}, parameters=REMOTE)
    log = remote.server.root.parent / "ftpd.log"
    before = log.read_text().count("RETR")
    with outage:
        assert "30 of 30 failed" in project.fail(parameters=reaching(url("*")))
    assert log.read_text().count("RETR") - before <= 10
    assert project.resume(parameters=reaching(url("*"))).ok and len(list((project / "in").iterdir())) == 30


def test_a_rename_whose_answer_was_lost_is_finished_by_a_retry(project, new_place, monkeypatch):
    place = new_place("sftp")
    place.fill({"a": "1"})
    read_packet = paramiko.SFTPClient._read_packet

    def lose_one(client):
        packet = read_packet(client)
        if place.names() == ["b"]:
            monkeypatch.setattr(paramiko.SFTPClient, "_read_packet", read_packet)
            raise EOFError
        return packet

    monkeypatch.setattr(paramiko.SFTPClient, "_read_packet", lose_one)
    move = {"type": "MoveFiles", "sourceURL": place.url("a"), "targetURL": place.url("b")}
    project.job({"move": move | {"retry": {"attempts": 2, "delay": "1ms"}}})
    project.succeed()
    assert place.tree() == {"b": "1"}


@pytest.mark.parametrize(
    ("owner", "stage", "fault"),
    [(paramiko.Channel, "invoke_subsystem", "freeze"), (paramiko.Transport, "auth_publickey", "cut")],
)
def test_an_ssh_server_that_fails_early(project, sftp_server, monkeypatch, owner, stage, fault):
    original = getattr(owner, stage)

    def break_first(*arguments):
        relay.break_after(0, fault)
        return original(*arguments)

    monkeypatch.setattr(owner, stage, break_first)
    with Relay(sftp_server) as relay:
        project.job({"list": {"type": "ListFiles", "fileURL": "${REMOTE}"}}, parameters=REMOTE)
        assert re.search(CAUSES[fault], project.fail(parameters=reaching(relay.server.url(), fault)))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_temporary_folder_is_named(project, new_place, web, monkeypatch):
    place = new_place("sftp")
    project.job({"get": {"type": "HTTPConnector", "url": web.url(), "outFileUrl": place.url("f")}})
    with monkeypatch.context() as patch:
        patch.setattr("tempfile.TemporaryFile", lambda: open("/dev/full", "r+b"))  # noqa: SIM115
        assert re.search("No space left.*TMPDIR", project.fail())
    assert place.names() == []
    assert project.resume().ok and place.tree() == {"f": "ok"}
