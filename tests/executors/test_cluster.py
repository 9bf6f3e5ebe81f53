import pytest

from tests.projects import wait_until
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
    with running_cluster(folder, "tls", arguments) as cluster:
        project.succeed(executor=as_if_remote(cluster.address))
    assert project.read("got") == "hush-hush\n"


def test_a_scheduler_that_is_down_is_a_clear_failure(project, monkeypatch):
    monkeypatch.setattr("jobflow.runtime.executors.cluster.CONNECT_SECONDS", 0.3)
    jobs(project, monkeypatch)
    assert "Cannot connect to the Dask scheduler" in project.fail(executor=f"tcp://127.0.0.1:{free_port()}")


def test_a_worker_that_loses_its_scheduler_stops_the_child(project, tmp_path_factory):
    stoppable = "trap 'touch stopped; exit 1' TERM; touch started; sleep 600 & wait"
    project.job({"wait": script(stoppable)}, name="inner.json")
    project.job({"call": child("inner.json")})
    with running_cluster(tmp_path_factory.mktemp("lost")) as cluster:
        engine = project.start("run", "job.json", "--executor", cluster.address)
        wait_until((project / "started").exists, 60)
        cluster.scheduler.kill()
        # A script that lasts until its worker exits is killed, and leaves no mark.
        wait_until((project / "stopped").exists, 20)
        assert engine.wait() == 1
