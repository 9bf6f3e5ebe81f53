"""OpenSSH, logged in to as the current user with a key made for the test run."""

import contextlib
import os
import pwd
import shutil
import subprocess

import pytest

from tests.servers.base import HOST, FileServer, missing_server, serve


def make_key(path, kind="ed25519", passphrase=""):
    """Write a key pair and give its fingerprint."""
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path], check=True)
    return subprocess.check_output(["ssh-keygen", "-lf", f"{path}.pub"], text=True).split()[1]


@contextlib.contextmanager
def run_sshd(folder, sftp_flags=""):
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
    if not sshd:
        missing_server("OpenSSH's sshd is not installed")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # As root, sshd needs this empty folder of its service.
    root = folder / "root"
    root.mkdir()
    fingerprint = make_key(folder / "host_key")
    make_key(folder / "host_key_ecdsa", "ecdsa")
    make_key(folder / "user_key")
    settings = [
        f"ListenAddress {HOST}",
        f"HostKey {folder}/host_key",
        f"HostKey {folder}/host_key_ecdsa",
        f"AuthorizedKeysFile {folder}/user_key.pub",
        f"Subsystem sftp internal-sftp -d {root} {sftp_flags}",
        "PidFile none",
        "StrictModes no",
        "UsePAM no",
        "PasswordAuthentication no",
        "KbdInteractiveAuthentication no",
        "MaxStartups 100",
    ]
    config = folder / "sshd_config"
    config.write_text("\n".join(settings))
    log = folder / "sshd.log"
    with serve(lambda port: [sshd, "-D", "-e", "-f", config, "-p", str(port)], log, "listening") as port:
        options = {"privateKey": str(folder / "user_key"), "hostKey": fingerprint}
        yield FileServer("sftp", port, pwd.getpwuid(os.geteuid()).pw_name, root, options=options)


@pytest.fixture(scope="session")
def sftp_server(tmp_path_factory):
    """It runs commands too. Its keys and `sshd.log` are in `root.parent`."""
    with run_sshd(tmp_path_factory.mktemp("sftp")) as server:
        yield server


@pytest.fixture(scope="session")
def basic_sftp_server(tmp_path_factory):
    """Without OpenSSH's extensions, so it cannot rename over a file."""
    with run_sshd(tmp_path_factory.mktemp("basic-sftp"), "-P posix-rename,fsync") as server:
        yield server
