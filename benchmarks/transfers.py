"""SFTP through real jobs, beside bare paramiko and OpenSSH's sftp, against OpenSSH on loopback.

Run: python benchmarks/transfers.py [large] [small]
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import JOBFLOW, REPOSITORY, median_seconds, precompile, print_heading, print_row, process

sys.path.insert(0, str(REPOSITORY))

from tests.servers.base import HOST, FileServer
from tests.servers.relay import Relay
from tests.servers.sftp import run_sshd

MEGABYTES = 256
SMALL_FILES = 1000
SMALL_SIZE = 2000
ROUND_TRIP_SECONDS = 0.02

PARAMIKO = """
import sys, paramiko
host, port, user, key, verb, source, target = sys.argv[1:]
with paramiko.Transport((host, int(port))) as transport:
    transport.connect(username=user, pkey=paramiko.PKey.from_path(key))
    getattr(paramiko.SFTPClient.from_transport(transport), verb)(source, target)
"""


def copy_job(folder: Path, source: str, target: str) -> Callable[[], str]:
    copy = {"type": "CopyFiles", "sourceURL": source, "targetURL": target}
    job = folder / f"copy-{os.urandom(4).hex()}.json"
    job.write_text(json.dumps({"version": 1, "kind": "jobflow", "components": {"copy": copy}}))
    return process(JOBFLOW, "run", job)


def into_empty(folder: Path, size: int, copy: Callable[[], str]) -> Callable[[], None]:
    def run() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        copy()
        assert sum(file.stat().st_size for file in folder.iterdir()) == size

    return run


def large(folder: Path, server: FileServer) -> None:
    source, target = server.root / "large", server.root / "large-copy"
    source.write_bytes(os.urandom(1 << 20) * MEGABYTES)
    login = HOST, server.port, server.user, server.options["privateKey"]
    for verb, urls in (
        ("put", (str(source), server.url(target))),
        ("get", (server.url(source), str(target))),
    ):
        peer = process(sys.executable, "-c", PARAMIKO, *login, verb, source, target / "large")
        contenders = [into_empty(target, MEGABYTES << 20, each) for each in (copy_job(folder, *urls), peer)]
        ours, theirs = median_seconds(contenders, rounds=3, warm_up=False)
        print_row(f"{verb} {MEGABYTES} MB", "paramiko", ours, theirs, theirs / ours, 1)


def small(folder: Path, server: FileServer) -> None:
    source, target = server.root / "small", server.root / "small-copy"
    source.mkdir()
    for number in range(SMALL_FILES):
        (source / f"{number}.csv").write_bytes(os.urandom(SMALL_SIZE))
    with Relay(server, ROUND_TRIP_SECONDS / 2) as relay:
        far, known = relay.server, folder / "known_hosts"
        known.write_text(f"[{HOST}]:{far.port} {(folder / 'host_key.pub').read_text()}")
        sftp = ["sftp", "-qb-", "-F", os.devnull, "-i", far.options["privateKey"], "-P", far.port]
        sftp += ["-o", f"UserKnownHostsFile={known}", "-o", "IdentitiesOnly=yes", f"{far.user}@{HOST}"]
        urls = {"put": (f"{source}/*", far.url(target)), "get": (far.url(source / "*"), str(target))}
        # sftp spends over a minute each way waiting for the network, so it does that in the background.
        with ThreadPoolExecutor() as pool:
            theirs = pool.map(lambda verb: sftp_seconds(sftp, verb, source), urls)
            ours = {verb: small_seconds(target, copy_job(folder, *pair)) for verb, pair in urls.items()}
    for verb, taken in zip(urls, theirs, strict=True):
        print_row(f"{verb} {SMALL_FILES} files at 20 ms", "sftp", ours[verb], taken, taken / ours[verb], 2)


def sftp_seconds(command: list[object], verb: str, source: Path) -> float:
    target = source.with_name(f"small-{verb}")
    return small_seconds(target, process(*command, input=f"{verb} -r {source}/. {target}\n"))


def small_seconds(target: Path, copy: Callable[[], str]) -> float:
    return median_seconds([into_empty(target, SMALL_FILES * SMALL_SIZE, copy)], 1, warm_up=False)[0]


def main() -> None:
    precompile()
    print_heading("Transfer", "Peer", "jobflow (s)", "Peer (s)", "Times as fast", "Target")
    with tempfile.TemporaryDirectory() as folder, run_sshd(Path(folder)) as server:
        for benchmark in (large, small):
            if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
                benchmark(Path(folder), server)


if __name__ == "__main__":
    main()
