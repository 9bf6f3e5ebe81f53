"""EncryptFiles and DecryptFiles against the gpg command."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.projects import wait_until
from tests.servers.base import missing_server

PHRASE = "ann's p@ss -- $(x) ž"
TEXT = b"id,amount\n" * 30_000


class Gpg:
    def __init__(self, home):
        self.home = home

    def __call__(self, *arguments, data=b"", passphrase=""):
        options = ["--batch", "--pinentry-mode=loopback", "--s2k-count=65536", f"--passphrase={passphrase}"]
        command = ["gpg", "--homedir", self.home, *options, *arguments]
        return subprocess.run(command, input=data, capture_output=True, check=True)

    def key(self, name):
        return str(self.home / name)


@pytest.fixture(scope="module")
def gpg():
    if not shutil.which("gpg"):
        missing_server("GnuPG is not installed")
    with tempfile.TemporaryDirectory() as home:
        (Path(home) / "gpg-agent.conf").write_text("s2k-count 65536\n")
        gpg = Gpg(Path(home))
        try:
            for name, phrase in (("ann", PHRASE), ("bob", "")):
                gpg("--quick-generate-key", f"<{name}@example.org>", "future-default", passphrase=phrase)
                armour = ["--armor"] * (name == "ann")
                gpg(*armour, "-o", gpg.key(f"{name}.pub"), "--export", f"{name}@")
                gpg(
                    *armour,
                    "-o",
                    gpg.key(f"{name}.sec"),
                    "--export-secret-keys",
                    f"{name}@",
                    passphrase=phrase,
                )
            yield gpg
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)


@pytest.fixture
def scratch(monkeypatch):
    """The temporary folder and the home folder of the job, which must both end up empty."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        for name in ("TMPDIR", "HOME", "GNUPGHOME"):
            monkeypatch.setenv(name, folder)
        yield folder
        wait_until(lambda: not os.listdir(folder) and not commands_in(folder), 10)


def commands_in(folder):
    listed = subprocess.check_output(["ps", "-ww", "-eo", "args"], text=True, errors="replace")
    return [line for line in listed.splitlines() if folder in line]


def test_gpg_reads_a_signed_file_for_two_recipients(act, gpg, tmp_path, scratch):
    (tmp_path / "a").write_bytes(TEXT)
    keys = {"keyFile": [gpg.key("ann.pub"), gpg.key("bob.pub")], "signingKeyFile": gpg.key("ann.sec")}
    [made] = act("EncryptFiles", sourceURL="a", format="openpgp", armor=True, passphrase=PHRASE, **keys).out
    assert made["path"].endswith("a.asc") and Path(made["path"]).read_text().startswith(
        "-----BEGIN PGP MESSAGE"
    )
    read = gpg("--status-fd=2", "--decrypt", made["path"], passphrase=PHRASE)
    assert read.stdout == TEXT and b"GOODSIG" in read.stderr and read.stderr.count(b"ENC_TO") == 2
    [made] = act("EncryptFiles", sourceURL="a", keyFile=keys["keyFile"], recipients=["bob@example.org"]).out
    assert gpg("--status-fd=2", "--decrypt", made["path"]).stderr.count(b"ENC_TO") == 1


def test_a_file_from_gpg_with_a_key_from_a_secret(project, gpg, monkeypatch, scratch):
    private = Path(gpg.key("ann.sec")).read_text()
    monkeypatch.setenv("JOBFLOW_SECRET_KEY", private)
    monkeypatch.setenv("JOBFLOW_SECRET_PHRASE", PHRASE)
    project.write("a.csv.PGP", gpg("-se", "-u", "bob@", "-r", "ann@", data=TEXT).stdout)
    for signer in ({}, {"signerKeyFile": gpg.key("bob.pub")}):
        keys = {"key": "${secret:KEY}", "passphrase": "${secret:PHRASE}", **signer}
        project.job({"open": {"type": "DecryptFiles", "sourceURL": "*.PGP", **keys}})
        project.succeed()
        assert (project / "a.csv").read_bytes() == TEXT
        (project / "a.csv").unlink()
    assert private.splitlines()[3].encode() not in project.stored_bytes()


def test_a_shared_passphrase_in_both_directions(act, gpg, tmp_path, scratch):
    (tmp_path / "a.gpg").write_bytes(gpg("--symmetric", data=TEXT, passphrase=PHRASE).stdout)
    assert "passphrase is wrong" in act("DecryptFiles", sourceURL="a.gpg", passphrase="other").error
    assert act("DecryptFiles", sourceURL="a.gpg", passphrase=PHRASE).out
    assert (
        "Cannot encrypt"
        in act("EncryptFiles", sourceURL="a", targetURL="b", format="openpgp", passphrase="").error
    )
    assert act("EncryptFiles", sourceURL="a", targetURL="b", passphrase=PHRASE).out
    assert gpg("--decrypt", tmp_path / "b", passphrase=PHRASE).stdout == TEXT


def test_nothing_is_published_unless_gpg_vouches_for_it(act, gpg, tmp_path, scratch):
    whole = gpg("-e", "-z0", "-r", "bob@", data=TEXT).stdout
    signer = {"signerKeyFile": gpg.key("ann.pub")}
    for_ann = gpg("-e", "-r", "ann@", data=TEXT).stdout
    altered = gpg("-s", "-z0", "-u", "bob@", data=TEXT).stdout.replace(b"amount", b"AMOUNT", 1)
    forged = gpg("-e", "-z0", "--no-literal", "-r", "bob@", data=altered).stdout
    for content, settings, cause in [
        (whole[:-30], {}, "cut short"),
        (whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:], {}, "manipulated"),
        (b"", {}, "not OpenPGP"),
        (gpg("--store", data=TEXT).stdout, {}, "not encrypted"),
        (for_ann, {}, "which is not the one given"),
        (for_ann, {"keyFile": gpg.key("ann.sec")}, "passphrase is wrong or missing"),
        (for_ann, {"keyFile": gpg.key("ann.sec"), "passphrase": "other"}, "passphrase is wrong"),
        (gpg("-e", "--rfc2440", "-r", "bob@", data=TEXT).stdout, {}, "no integrity check"),
        (whole, signer, "is not signed"),
        (gpg("-se", "-u", "bob@", "-r", "bob@", data=TEXT).stdout, signer, "is not the signer's key"),
        (forged, {"signerKeyFile": gpg.key("bob.pub")}, "does not match its content"),
        (whole, {"maxSize": "1KB"}, "maxSize"),
        (whole, {"keyFile": gpg.key("bob.pub")}, "no OpenPGP private key"),
    ]:
        (tmp_path / "a.gpg").write_bytes(content)
        assert (
            cause
            in act("DecryptFiles", sourceURL="a.gpg", **{"keyFile": gpg.key("bob.sec")} | settings).error
        )
        assert not (tmp_path / "a").exists() and not list(tmp_path.glob("*.part"))


def test_an_expired_key_is_named(act, gpg, tmp_path, scratch):
    past = "--faked-system-time=20200101T000000"
    gpg(past, "--quick-generate-key", "<old@example.org>", "future-default", "default", "1y")
    gpg("-o", tmp_path / "old.pub", "--export", "old@")
    assert "has expired" in act("EncryptFiles", sourceURL="old.pub", keyFile="old.pub").error


def test_plain_text_goes_to_a_server_only_when_asked(act, gpg, new_place, scratch):
    partner = new_place("sftp")
    (partner.folder / "a.gpg").write_bytes(gpg("-e", "-r", "bob@", data=TEXT).stdout)
    settings = {"sourceURL": partner.url("*.gpg"), "keyFile": gpg.key("bob.sec")}
    assert "targetURL" in act("DecryptFiles", **settings).error
    assert partner.names() == ["a.gpg"]
    assert act("DecryptFiles", targetURL=partner.url(), **settings).out


def test_a_killed_run_leaves_no_key_and_no_agent(project, gpg, scratch):
    project.write("a.gpg", gpg("-e", "-r", "ann@", data=TEXT).stdout)
    os.mkfifo(project / "pipe")  # Nobody reads it, so the step waits with its keys loaded.
    keys = {"keyFile": gpg.key("ann.sec"), "passphrase": PHRASE}
    project.job({"open": {"type": "DecryptFiles", "sourceURL": "a.gpg", "targetURL": "pipe", **keys}})
    process = project.start("run", "job.json")
    wait_until(lambda: list(Path(scratch).glob("*/private-keys-v1.d/*.key")))
    assert not any(PHRASE in line for line in commands_in(scratch))
    process.kill()
    wait_until(lambda: not os.listdir(scratch) and not commands_in(scratch), 10)
