"""Most tests run twice: here, and over SSH against a real OpenSSH."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import paramiko
import pytest

from tests.projects import is_running, wait_until
from tests.servers.relay import Relay

FIELDS = {"stdOut": "string", "errOut": "string", "exitValue": "integer", "status": "string"}
FIELDS |= {"errorMessage": "string", "reachedTimeout": "boolean", "stdOutFile": "string"}
HOSTILE = 'it\'s "$(touch pwned)" `touch pwned`; \\n %s {0} ! *\nžluťoučký ${HOME}'
# Leaves a grandchild that ignores SIGTERM and holds no pipe.
FAMILY = (
    "(trap '' TERM; exec sleep 300) >/dev/null 2>&1 & echo $! $$ >new; mv new pids; echo begun; sleep 300"
)


class Scripts:
    def __init__(self, project, server=None):
        self.project = project
        self.place = {"connection": "host"} if server else {}
        self.keys = {"connections": {"host": server.connection(project.root)}} if server else {}

    def job(self, script, keys=None, read=FIELDS, **settings):
        action = {"type": "ExecuteScript", "redirectErrorOutput": True, **self.place, **settings}
        action["outputMapping"] = "".join(f"$out.0.{name} = $in.result.{name};" for name in read)
        self.project.job(
            {"script": action | ({"script": script} if script else {}), "keep": {"type": "SetJobOutput"}},
            "script > keep",
            dictionary={name: {"type": FIELDS[name], "output": True} for name in read},
            **self.keys | (keys or {}),
        )

    def run(self, script, keys=None, parameters=None, **settings):
        self.job(script, keys, **settings)
        return self.project.succeed(parameters=parameters or {})

    def output(self, script, **settings):
        result = self.run(script, **settings)
        assert result["status"] == "FINISHED_OK", result
        return result["stdOut"]

    def pids(self):
        return wait_until(lambda: self.project.lines("pids"))[0].split()


@pytest.fixture(params=["here", "ssh"])
def scripts(request, project):
    return Scripts(project, request.getfixturevalue("sftp_server") if request.param == "ssh" else None)


def test_streams_and_exit_status(scripts):
    result = scripts.run("printf out; echo err >&2; exit 3")
    assert (result["stdOut"], result["errOut"], result["exitValue"]) == ("out", "err\n", 3)
    assert result["errorMessage"] == "The script exited with status 3: err"


def test_death_by_signal(scripts):
    result = scripts.run("kill -9 $$")
    assert (result["exitValue"], result["errOut"]) == (137, "")


def test_values_stay_data(scripts):
    output = scripts.output(
        'printf "%s|" "${VALUE}" "$given" "$status" "$dir"',
        keys={"parameters": {"VALUE": ""}},
        parameters={"VALUE": HOSTILE},
        environmentVariables={"given": "${VALUE}", "status": 7},
        inputMapping='$out.environment.dir = "${VALUE}";',
    )
    assert output == f"{HOSTILE}|{HOSTILE}|7|{HOSTILE}|"
    assert not (scripts.project / "pwned").exists()


def test_bad_variable_name(scripts):
    assert "cannot be the name" in scripts.run("true", environmentVariables={"a;b": "x"})["errorMessage"]


def test_secrets_come_only_by_name_and_show_nowhere(scripts, monkeypatch):
    monkeypatch.setenv("JOBFLOW_SECRET_KEY", "hunter2-key")
    output = scripts.output(
        'env >env; ps -eww -o args >ps; echo "$NAMED"',
        keys={"parameters": {"PASSWORD": {"secure": True}}},
        parameters={"PASSWORD": "hunter2-password"},
        environmentVariables={"NAMED": "${secret:KEY}"},
    )
    assert [line for line in scripts.project.lines("env") if "hunter2" in line] == ["NAMED=hunter2-key"]
    assert "hunter2" not in scripts.project.read("ps") + output
    assert b"hunter2" not in scripts.project.stored_bytes()


def test_interpreter_and_extension(scripts):
    script = "import sys; print(sys.argv[0][-3:], sys.argv[1:])"
    output = scripts.output(
        script, interpreter=f"{sys.executable} ${{}} 'a b' '' ;", scriptFileExtension="py"
    )
    assert output == ".py ['a b', '', ';']\n"


@pytest.mark.parametrize(
    "text", ["#!/usr/bin/env bash\necho ${BASH:+a}\necho b\n", "\ufeff#!/bin/sh\r\necho a\r\necho b\r\n"]
)
def test_script_files(scripts, text):
    scripts.project.write("my $scripts/it's.sh", text)
    assert scripts.output(None, scriptURL="my $scripts/it's.sh") == "a\nb\n"


def test_inline_script_with_crlf_or_of_great_length(scripts):
    assert scripts.output("echo a\r\necho b\r\n") == "a\nb\n"
    assert scripts.output("#" + "x" * 140_000 + "\necho a") == "a\n"


def test_missing_script_file(scripts):
    assert "nowhere.sh" in scripts.run(None, scriptURL="nowhere.sh")["errorMessage"]


def test_working_directory(scripts):
    folder = scripts.project.write("it's $here/x", "").parent
    assert scripts.output("pwd", workingDirectory="it's $here") == f"{folder}\n"
    result = scripts.run("touch ran", workingDirectory="absent")
    assert 'absent" does not exist' in result["errorMessage"] and result["exitValue"] is None


def test_standard_input(scripts):
    assert scripts.output("cat") == ""
    assert scripts.output("tee raw", stdIn="žluť", dataCharset="cp1250") == "žluť"
    assert (scripts.project / "raw").read_bytes() == "žluť".encode("cp1250")


def test_files_for_the_streams(scripts):
    data = bytes(range(256)) * 12_000
    scripts.project.write("in.bin", data)
    scripts.run("cat", read=["status"], stdInFileURL="in.bin", stdOutFileURL="out/copy.bin")
    assert (scripts.project / "out/copy.bin").read_bytes() == data
    for append in (False, True):
        scripts.output("echo a; echo b >&2", stdOutFileURL="log", errOutFileURL="log", append=append)
    assert scripts.project.read("log") == "a\nb\na\nb\n"


def test_much_stderr_before_stdout(scripts):
    result = scripts.run("head -c 3000000 /dev/zero | tr '\\0' e >&2; echo done")
    assert (result["stdOut"], len(result["errOut"])) == ("done\n", 3_000_000)


def test_output_limit(scripts):
    limit = 4 * 1024 * 1024
    assert len(scripts.output(f"yes | head -c {limit}")) == limit
    path = scripts.run(f"yes | head -c {limit + 1}", read=["stdOutFile"])["stdOutFile"]
    assert Path(path).stat().st_size == limit + 1
    scripts.job(f"yes | head -c {limit + 1}")
    assert "past the limit of 4 MiB" in scripts.project.fail()


def test_the_step_lasts_while_a_process_can_write(scripts):
    assert scripts.output("(sleep 0.2; echo late) & echo early") == "early\nlate\n"


def test_concurrency(scripts):
    meet = "touch at-$N; until [ $(ls at-* | wc -l) -eq 4 ]; do sleep 0.02; done"
    action = {
        "type": "ExecuteScript",
        "script": meet,
        "executorsNumber": 4,
        "timeout": "60s",
        **scripts.place,
    }
    scripts.project.job(
        {
            "make": {"type": "DataGenerator", "recordsNumber": 4, "generate": "$out.0.n = randomUUID();"},
            "meet": action | {"inputMapping": "$out.environment.N = $in.0.n;"},
        },
        "make > meet",
        **scripts.keys,
    )
    scripts.project.succeed()
    assert len(list(scripts.project.root.glob("at-*"))) == 4


def test_timeout_ends_the_group_and_keeps_the_output(scripts):
    result = scripts.run(FAMILY, timeout="2s")
    assert (result["status"], result["reachedTimeout"], result["stdOut"]) == ("TIMEOUT", True, "begun\n")
    wait_until(lambda: not any(map(is_running, scripts.pids())))


@pytest.mark.parametrize("how", ["kill", signal.SIGINT, signal.SIGKILL])
def test_no_orphans(scripts, how):
    scripts.job('echo "$0" >self; ' + FAMILY)
    engine = scripts.project.start("run", "job.json")
    pids = scripts.pids()
    assert all(map(is_running, pids))
    if how == "kill":
        assert scripts.project.cli("kill", 1).returncode == 0
    else:
        engine.send_signal(how)
    assert engine.wait() == (-9 if how == signal.SIGKILL else 130)
    wait_until(lambda: not any(map(is_running, pids)))
    assert not Path(scripts.project.read("self").strip()).exists()


def test_host_url_starts_in_the_login_folder_and_leaves_nothing(project, sftp_server):
    url = sftp_server.url().replace("sftp:", "ssh:").replace(f"{sftp_server.root}", "", 1)
    output = Scripts(project).output(
        '[ -n "$SSH_CONNECTION" ] && [ "$PWD" = "$HOME" ] && echo "$0"', hostURL=url
    )
    assert "jobflow-" in output and not Path(output.strip()).parent.exists()


def test_remote_script_that_ignores_sigterm(project, sftp_server):
    scripts = Scripts(project, sftp_server)
    assert scripts.run("trap '' TERM; " + FAMILY, timeout="1500ms")["status"] == "TIMEOUT"
    wait_until(lambda: not any(map(is_running, scripts.pids())))


def test_lost_connection_fails_the_step(project, sftp_server):
    scripts = Scripts(project, sftp_server)
    scripts.job(FAMILY)
    engine = project.start("run", "job.json", "--json")
    pids = scripts.pids()
    leader = subprocess.check_output(["ps", "-o", "pgid=", "-p", pids[1]], text=True).strip()
    session = subprocess.check_output(["ps", "-o", "ppid=", "-p", leader], text=True).strip()
    assert "sshd" in subprocess.check_output(["ps", "-o", "comm=", "-p", session], text=True)
    subprocess.run(["sh", "-c", f"kill -9 {int(session)}"], check=True)
    assert "connection was lost" in json.loads(engine.communicate()[0])["dictionary"]["errorMessage"]
    wait_until(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hostURL": ""}, "is empty"),
        ({"inputMapping": "$out.0.hostURL = null;"}, "is empty"),
        ({"hostURL": "some-folder"}, "need an SSH server"),
    ],
)
def test_a_bad_host_never_means_here(project, settings, message):
    assert message in Scripts(project).run("touch ran", **settings)["errorMessage"]
    assert not (project / "ran").exists()


def test_a_server_that_freezes_as_the_script_starts(project, sftp_server, monkeypatch):
    start = paramiko.Channel.exec_command

    def freeze_first(*arguments):
        relay.break_after(0, "freeze")
        return start(*arguments)

    monkeypatch.setattr(paramiko.Channel, "exec_command", freeze_first)
    with Relay(sftp_server) as relay:
        scripts = Scripts(project, relay.server)
        scripts.keys["connections"]["host"]["timeout"] = 1
        assert "The SSH session with" in scripts.run("true")["errorMessage"]
