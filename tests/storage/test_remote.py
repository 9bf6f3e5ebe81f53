"""Connections, trust and misbehaving servers."""

import dataclasses
import os
import socket
import subprocess
import threading
import time
from pathlib import Path

import paramiko
import pytest

from jobflow.errors import JobflowError
from jobflow.storage import copy_file, in_flight, move_file
from jobflow.storage.ftp_listing import parse_list_line
from tests.servers.base import HOST, PASSWORD, FileServer, free_port
from tests.servers.ftp import run_ftpd
from tests.servers.relay import Relay
from tests.servers.sftp import make_key


@pytest.fixture(params=["sftp", "ftp", "ftps"])
def place(request, new_place):
    return new_place(request.param)


def test_a_listed_url_finds_its_named_connection(files, connections, place):
    place.fill({"in/a b.csv": "1"})
    connections["warehouse"] = {"url": "postgresql://127.0.0.1/db", "poolSize": 3}
    connections["partner"] = place.server.connection(place.folder)
    (found,) = files.expand("in/*.csv", "partner")
    assert found.url == place.server.bare_url(place.folder / "in/a b.csv")
    assert files.locate(found.url).stat().size == 1
    with pytest.raises(JobflowError):
        files.with_connections(dict).locate(found.url).stat()


def test_one_session_is_reused_and_replaced_when_dropped(files, place):
    with Relay(place.server) as relay:
        top = files.with_connections(dict).locate(relay.server.url(place.folder))
        for name in "abc":
            with (top / name).open_write() as stream:
                stream.write(b"1")
            with files.locate((top / name).url).open_read() as stream:
                assert stream.read() == b"1"
        assert relay.connections == 1
        relay.cut()
        assert len(top.children()) == 3
        assert relay.connections == 2


def test_a_stalled_server_times_out(files, place):
    with Relay(place.server) as relay:
        relay.stalled = True
        with pytest.raises(JobflowError, match=r"in time|banner"):
            files.locate(relay.server.url(timeout=0.2)).stat()


def test_a_source_that_grows_during_a_move_is_kept(files, place, tmp_path):
    (tmp_path / "f").write_text("1")

    def grow(done, total):
        if done == 1:
            (tmp_path / "f").write_text("12")

    with pytest.raises(JobflowError, match="changed while"):
        move_file(files.locate("f"), files.locate(place.url("f")), grow)
    assert (tmp_path / "f").read_text() == "12"


def test_sftp_reads_ahead_but_not_without_limit(files, sftp_server):
    path = sftp_server.new_folder() / "f"
    path.write_bytes(bytes(20_000_000))
    with Relay(sftp_server) as relay, files.locate(relay.server.url(path)).open_read() as stream:
        stream.read(1)
        while relay.bytes_to_client < 1_000_000:
            time.sleep(0.01)
        time.sleep(0.2)
        assert relay.bytes_to_client < 3_000_000


@pytest.mark.timeout(60)  # A round trip for each block would take longer.
def test_a_large_file_crosses_a_slow_link_both_ways(files, sftp_server, tmp_path):
    data = os.urandom(20_000_000)
    (tmp_path / "f").write_bytes(data)
    with Relay(sftp_server, delay=0.025) as relay:
        remote = files.locate(relay.server.url(sftp_server.new_folder() / "f"))
        copy_file(files.locate("f"), remote)
        copy_file(remote, files.locate("back"))
    assert (tmp_path / "back").read_bytes() == data


def test_a_closed_port_is_explained(files):
    with pytest.raises(JobflowError, match=r"Cannot connect to ftp://u@127.0.0.1:\d+: Connection refused"):
        files.locate(f"ftp://u:secret@{HOST}:{free_port()}/f").stat()


def test_paths_start_where_curl_starts_them(files, sftp_server, ftp_server):
    for server, home in ((sftp_server, "/~/"), (ftp_server, "/"), (ftp_server, "/%2F")):
        folder = server.new_folder()
        named = files.with_connections(lambda server=server: {"it": server.connection()})
        url = f"{server.scheme}://{HOST}:{server.port}{home}{folder.name}"
        (named.locate(url) / "f").touch()
        assert (folder / "f").exists()


def test_host_keys(files, sftp_server, tmp_path):
    keys, fingerprint = sftp_server.root.parent, sftp_server.options["hostKey"]
    logins = (keys / "sshd.log").read_text().count("Accepted")
    with pytest.raises(JobflowError, match="is not known") as caught:
        files.locate(sftp_server.url(hostKey="")).stat()
    assert f"?hostKey={fingerprint}" in str(caught.value)
    with pytest.raises(JobflowError, match='is not the one in "hostKey"'):
        files.locate(sftp_server.url(hostKey=make_key(tmp_path / "other"))).stat()
    known = tmp_path / "home/.ssh/known_hosts"
    known.parent.mkdir(parents=True)
    entry = f"[{HOST}]:{sftp_server.port} "
    known.write_text(entry + (tmp_path / "other.pub").read_text())
    with pytest.raises(JobflowError, match=r"is not the one in .*known_hosts"):
        files.locate(sftp_server.url(hostKey="")).stat()
    true_key = (keys / "host_key_ecdsa.pub").read_text()
    known.write_text(f"{entry}{true_key}@revoked * {true_key}")
    with pytest.raises(JobflowError, match="revoked"):
        files.locate(sftp_server.url(hostKey="")).stat()
    assert (keys / "sshd.log").read_text().count("Accepted") == logins

    known.write_text(entry + true_key)
    subprocess.run(["ssh-keygen", "-q", "-H", "-f", known], check=True, capture_output=True)
    assert files.locate(sftp_server.url(hostKey="")).stat().is_directory
    assert files.locate(sftp_server.url(hostKey=true_key)).stat().is_directory
    # The server offers another of its keys first.
    second = paramiko.PKey.from_path(keys / "host_key_ecdsa").fingerprint
    assert files.locate(sftp_server.url(hostKey=second)).stat().is_directory


def test_private_keys(files, sftp_server, tmp_path):
    key = tmp_path / "key"
    key.write_bytes(Path(sftp_server.options["privateKey"]).read_bytes())
    key.chmod(0o600)
    subprocess.run(["ssh-keygen", "-p", "-a", "1", "-N", "a+b c", "-f", key], check=True, capture_output=True)
    assert files.locate(sftp_server.url(privateKey="key", passphrase="a+b c")).stat()
    make_key(tmp_path / "stranger")
    for options, message in [
        ({"privateKey": "key"}, "passphrase"),
        ({"privateKey": "key", "passphrase": "wrong"}, "passphrase"),
        ({"privateKey": "none"}, "Cannot read the private key"),
        ({"privateKey": "stranger"}, "refused the login"),
    ]:
        with pytest.raises(JobflowError, match=message):
            files.locate(sftp_server.url(**options)).stat()


def test_the_agent_logs_in(files, sftp_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    monkeypatch.setenv("SSH_AUTH_SOCK", "agent")
    with subprocess.Popen(["ssh-agent", "-D", "-a", "agent"], stdout=subprocess.DEVNULL) as agent:
        try:
            while not Path("agent").exists():
                time.sleep(0.01)
            subprocess.run(["ssh-add", "-q", sftp_server.options["privateKey"]], check=True)
            assert files.locate(sftp_server.url(privateKey="")).stat().is_directory
        finally:
            agent.terminate()


def test_an_ssh_password_logs_in(files, tmp_path):
    """OpenSSH checks passwords against the machine's accounts, so this server is paramiko's."""

    class Guard(paramiko.ServerInterface):
        def check_auth_password(self, user, password):
            return paramiko.AUTH_SUCCESSFUL if password == PASSWORD else paramiko.AUTH_FAILED

        def check_channel_request(self, kind, number):
            return paramiko.OPEN_SUCCEEDED

    def accept_two():
        for _ in range(2):
            transport = paramiko.Transport(listener.accept()[0])
            transport.add_server_key(key)
            transport.start_server(server=Guard())

    key = paramiko.ECDSAKey.generate()
    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=accept_two, daemon=True).start()
        server = FileServer(
            "sftp", listener.getsockname()[1], "u", tmp_path, PASSWORD, {"hostKey": key.fingerprint}
        )
        with files.connect_ssh(server.url()) as transport:
            assert transport.is_authenticated()
        with pytest.raises(JobflowError, match="refused the login"):
            files.locate(dataclasses.replace(server, password="wrong").url()).stat()


def test_the_ssh_transport_runs_commands(files, connections, sftp_server):
    connections["box"] = sftp_server.connection()
    with files.connect_ssh(None, "box") as transport, transport.open_session() as channel:
        channel.exec_command("echo hello")
        assert channel.makefile().read() == b"hello\n"


def test_ftp_logins_and_certificates(files, ftp_server, ftps_server, implicit_ftps_server):
    for url, message in [
        (dataclasses.replace(ftp_server, password="wrong").url(), "refused the login"),
        (dataclasses.replace(ftp_server, scheme="ftps").url(), "Cannot start TLS"),
        (ftps_server.url(caFile=""), "not trusted"),
        (implicit_ftps_server.url(caFile=""), "not trusted"),
        (ftps_server.url().replace(HOST, "localhost"), "not trusted"),
        (ftps_server.url(caFile="none.pem"), "Cannot load the certificates"),
    ]:
        with pytest.raises(JobflowError, match=message):
            files.locate(url).stat()


def test_a_line_break_in_a_name_is_not_an_ftp_command(files, new_place):
    place = new_place("ftp")
    with pytest.raises(JobflowError, match="line break"):
        (files.locate(place.url()) / "a\r\nMKD b").touch()
    assert place.tree() == {}


def test_a_server_that_takes_uploads_away(files, tmp_path):
    (tmp_path / "f").write_text("1")
    (tmp_path / "server").mkdir()
    with run_ftpd(tmp_path / "server", "hungry") as server:
        with pytest.raises(JobflowError, match='set "verifySize" and "temporaryName" to false'):
            copy_file(files.locate("f"), files.locate(server.url("f")))
        move_file(files.locate("f"), files.locate(server.url("f", verifySize="false", temporaryName="false")))
    assert (tmp_path / "server/f").read_text() == "1" and not (tmp_path / "f").exists()


def test_a_server_that_limits_sessions_gets_every_file(files, tmp_path, new_place):
    here = new_place("local")
    here.fill({str(number): "1" for number in range(20)})
    with run_ftpd(tmp_path, "busy") as server:
        top = files.locate(server.url())
        assert not any(in_flight(files.expand(here.url("*")), lambda file: copy_file(file, top / file.name)))
        assert len(list(server.root.iterdir())) == 20


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "-rw-r--r--    1 1000     1000          12 Jan 04 12:00 a 1 Jan 04 2020 b",
            ("a 1 Jan 04 2020 b", 12, False),
        ),
        ("drwxr-xr-x+ 2 ftp domain users 4096 Mar  3  2019 old", ("old", 4096, True)),
        ("01-04-27  12:00PM       <DIR>          my folder", ("my folder", 0, True)),
        ("01-04-2027  12:00                 1234 a.csv", ("a.csv", 1234, False)),
    ],
)
def test_list_lines(line, expected):
    info = parse_list_line(line)
    assert (info.name, info.size, info.is_directory) == expected
