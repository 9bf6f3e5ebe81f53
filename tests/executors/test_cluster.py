import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.projects import Folder, wait_until
from tests.runtime.parts import child, script
from tests.servers.base import free_port
from tests.servers.dask import running_cluster
from tests.servers.ftp import write_certificate

pytest.importorskip("distributed")


def jobs(project, monkeypatch):
    monkeypatch.setenv("JOBFLOW_SECRET_KEY", "hush-hush")
    project.job(
        {"use": script('echo "$K" > got', environmentVariables={"K": "${secret:KEY}"})}, name="secret.json"
    )
    project.job({"use": script("touch plain")}, name="plain.json")
    project.job({"plain": child("plain.json"), "secret": child("secret.json")}, "plain > secret")


def as_if_remote(address):
    """127.1 reaches loopback, but is not recognised as such."""
    return address.replace("127.0.0.1", "127.1")


def test_no_secret_goes_over_a_clear_connection_beyond_loopback(project, dask, monkeypatch):
    jobs(project, monkeypatch)
    assert "secret KEY, which is not sent over a clear connection" in project.fail(
        executor=as_if_remote(dask.address)
    )
    assert ((project / "plain").exists(), (project / "got").exists()) == (True, False)


def test_secrets_go_over_tls(project, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("tls")
    certificate, key = write_certificate(folder), folder / "key.pem"
    jobs(project, monkeypatch)
    project.write(
        "jobflow.toml", f'[dask]\ncaFile = "{certificate}"\ncertFile = "{certificate}"\nkeyFile = "{key}"\n'
    )
    arguments = ("--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key)
    with running_cluster(folder, "tls", arguments, count=1) as cluster:
        project.succeed(executor=as_if_remote(cluster.address))
    assert project.read("got") == "hush-hush\n"


def test_a_scheduler_that_is_down_is_a_clear_failure(project, monkeypatch):
    monkeypatch.setattr("jobflow.runtime.executors.cluster.CONNECT_SECONDS", 0.3)
    jobs(project, monkeypatch)
    assert "Cannot connect to the Dask scheduler" in project.fail(executor=f"tcp://127.0.0.1:{free_port()}")


def test_a_lost_scheduler_stops_the_child_and_a_retry_finds_the_next(project, tmp_path_factory):
    stoppable = "test -e stopped && exit; trap 'touch stopped; exit 1' TERM; touch started; sleep 600 & wait"
    project.job({"wait": script(stoppable)}, name="inner.json")
    project.job({"call": child("inner.json", retry={"attempts": 5, "delay": 0})})
    with running_cluster(tmp_path_factory.mktemp("lost"), count=1) as cluster:
        engine = project.start("run", "job.json", "--executor", cluster.address)
        wait_until((project / "started").exists, 60)
        cluster.scheduler.kill()
        # A script that lasts until its worker exits is killed, and leaves no mark.
        wait_until((project / "stopped").exists, 20)
        for worker in cluster.workers.values():
            worker.kill()
            worker.wait()
        cluster.start_scheduler()
        cluster.fill_up(1)
        assert engine.wait() == 0
    said = engine.stderr.read()
    assert f"The Dask scheduler {cluster.address} was lost." in said and "Traceback" not in said


MEET = """
import os, time
def name(marks):
    import helper
    open(f"{marks}/{helper.NAME}", "w").close()
    deadline = time.monotonic() + 1.5
    while len(os.listdir(marks)) < 2 and time.monotonic() < deadline:
        time.sleep(0.02)
    import helper
    open(f"{marks}/../trace", "a").write(f"{helper.NAME} {__file__}\\n")
"""


def test_a_worker_with_threads_then_a_stalled_scheduler(project, tmp_path, monkeypatch):
    """One test, since a cluster takes seconds to start."""
    (marks := project / "marks").mkdir()
    projects = [Folder(tmp_path / name) for name in "ab"]
    for each in projects:
        each.write("helper.py", f"NAME = {each.root.name!r}")
        each.write("meet.py", MEET)
        call = {"type": "ExecutePython", "function": "meet:name", "arguments": {"marks": str(marks)}}
        each.job({"name": call}, name="inner.json")
        each.job({"call": child("inner.json")})
    project.job({"wait": script("touch started; sleep 600")}, name="inner.json")
    project.job({"call": child("inner.json")})
    with running_cluster(tmp_path, count=1, threads=2) as cluster, ThreadPoolExecutor() as pool:
        engines = [each.start("run", "job.json", "--executor", cluster.address) for each in projects]
        assert [(each.communicate(), each.returncode)[1] for each in engines] == [0, 0]
        names, files = zip(*(line.split() for line in project.lines("trace")), strict=True)
        assert sorted(names) == ["a", "b"]
        assert all(file.startswith(str(tmp_path / "worker-0")) for file in files)

        monkeypatch.setattr("jobflow.runtime.executors.cluster.STALL_SECONDS", 2)
        monkeypatch.setattr("jobflow.runtime.executors.cluster.CLOSE_SECONDS", 0.2)
        error = pool.submit(project.fail, executor=cluster.address)
        wait_until((project / "started").exists)
        cluster.scheduler.send_signal(signal.SIGSTOP)
        assert "has not answered for 2 seconds" in error.result(60)
        monkeypatch.setattr("jobflow.runtime.executors.cluster.CONNECT_SECONDS", 0.2)
        assert "Cannot connect to the Dask scheduler" in project.fail(executor=cluster.address)
