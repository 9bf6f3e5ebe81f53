"""pyftpdlib, in a process of its own because it changes the current directory."""

import contextlib
import ipaddress
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.servers.base import HOST, PASSWORD, FileServer, serve


def write_certificate(folder):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test server")
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))])
    certificate = builder.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    (folder / "certificate.pem").write_bytes(certificate.public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "key.pem").write_bytes(private)
    return str(folder / "certificate.pem")


@contextlib.contextmanager
def run_ftpd(folder, kind):
    """`kind` is a key of `HANDLERS` in ftpd.py. The log is `ftpd.log` in `root.parent`."""
    (folder / "root").mkdir()
    options = {"caFile": write_certificate(folder)} if kind in ("explicit", "implicit") else {}
    if kind == "implicit":
        options["implicitTls"] = "true"
    command = [sys.executable, "-P", Path(__file__).with_name("ftpd.py"), kind, folder, PASSWORD]
    with serve(lambda port: [*command, str(port)], folder / "ftpd.log", "listening") as port:
        yield FileServer("ftps" if options else "ftp", port, "partner", folder / "root", PASSWORD, options)


def _session_fixture(kind):
    @pytest.fixture(scope="session")
    def server(tmp_path_factory):
        with run_ftpd(tmp_path_factory.mktemp(f"ftp-{kind}"), kind) as running:
            yield running

    return server


ftp_server = _session_fixture("plain")
basic_ftp_server = _session_fixture("basic")
ftps_server = _session_fixture("explicit")
implicit_ftps_server = _session_fixture("implicit")
