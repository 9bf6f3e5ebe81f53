import json
import random
import re

import pytest

from jobflow.masking import Masker
from tests.projects import wait_until
from tests.runtime.parts import FIXED, child, script

LOUD = """
import os, subprocess, sys, threading

def tell(key):
    thread = threading.Thread(target=print, args=("thread", key), kwargs={"flush": True})
    thread.start()
    thread.join()
    subprocess.run(["sh", "-c", 'echo child "$0"; printf "unfinished %s" "$0" >&2', key])
    os.write(1, b"halves " + key[:3].encode())
    os.write(1, key[3:].encode() + b"\\n")
"""
BARE_PASSWORD = "U=ftp://etl:hunter22@db/x; echo $U | cut -d: -f3 | cut -d@ -f1"


@pytest.mark.parametrize("executor", ["inline", "processes"])
def test_what_a_functions_threads_and_processes_print_is_masked(project, executor):
    project.write("loud.py", LOUD)
    tell = {"type": "ExecutePython", "function": "loud:tell", "arguments": {"key": "${secret:K}"}}
    project.job({"tell": tell}, name="inner.json")
    project.job({"call": child("inner.json")})
    done = project.cli("run", "job.json", "--executor", executor, env={"JOBFLOW_SECRET_K": "hunter22"})
    assert done.stdout == "thread ***\nchild ***\nhalves ***\n"
    assert "unfinished ***" in done.stderr and "hunter22" not in done.stderr


def test_masking_a_functions_output_leaves_the_json_lines_whole(project):
    call = {"type": "ExecutePython", "function": "builtins:dict", "arguments": {"key": "${secret:K}"}}
    project.job({"call": call})
    done = project.cli("run", "job.json", "--log-format", "json", env={"JOBFLOW_SECRET_K": "1"})
    assert [json.loads(line)["runId"] for line in done.stderr.splitlines()] == [1, 1, 1]


@pytest.mark.parametrize("executor", ["inline", "processes"])
def test_a_password_in_a_scripts_file_is_hidden_and_put_back_for_a_resume(project, executor):
    project.write("get.sh", BARE_PASSWORD)
    use = script(f'{FIXED} && printf %s "$X" > got', inputMapping="$out.environment.X = $in.0.stdOut;")
    get = {"type": "ExecuteScript", "scriptURL": "get.sh"}
    project.job({"get": get, "use": use}, "get > use", name="inner.json")
    project.job({"call": child("inner.json", executor=executor)})
    project.fail()
    project.write("fixed", "")
    assert project.resume().ok
    assert project.read("got") == "hunter22\n"
    assert b"hunter22" not in project.stored_bytes()


@pytest.mark.parametrize(
    "text",
    [
        'echo ftp://etl:"hunter22"@db',
        "X=ftp://etl:'hunter22'@db; echo ${X#*etl:}",
        "echo s3://AKIA1:hunter22/b+c@bucket/x",
        "echo ftp:SLASHSLASHetl:hunter22@db",
    ],
)
def test_a_password_in_a_scripts_text_is_not_stored(project, text):
    project.job({"a": script(text)})
    project.write("job.json", project.read("job.json").replace("SLASH", "\\/"))
    project.succeed()
    assert b"hunter22" not in project.stored_bytes()


@pytest.mark.parametrize("url", ["http://host:8080/users/a@b.c", "file://C:/a@b", "http://h:$PORT/a@b"])
def test_a_port_is_no_password(url):
    assert Masker().mask(url) == url


@pytest.mark.parametrize("count", [3, 400])
def test_few_secrets_and_many_are_found_alike(count):
    dice, masker = random.Random(count), Masker()
    secrets = {"".join(dice.choices("vwxyz", k=dice.randint(2, 7))) for _ in range(count)}
    for secret in sorted(secrets):
        masker.add("key", secret)
    ordered = sorted(secrets, key=len, reverse=True)
    expected = re.compile("|".join(each if len(each) > 3 else rf"\b{each}\b" for each in ordered))
    for _ in range(100):
        text = "".join(dice.choices([*"vwxyz  ", *ordered[-3:]], k=dice.randrange(30)))
        assert masker.mask(text) == expected.sub("***", text)
        assert masker.reveal(masker.conceal(text)) == text


def test_the_copy_of_a_script_that_a_killed_run_left_goes_with_the_next(project, tmp_path):
    env = {"TMPDIR": str(tmp_path)}
    project.job({"a": script("#!/bin/sh\ntouch started; sleep 600")}, name="slow.json")
    project.job({"a": script("#!/bin/sh\ntrue")})
    engine = project.start("run", "slow.json", env=env)
    wait_until((project / "started").exists)
    project.cli("run", "job.json", env=env)
    assert len(list(tmp_path.glob("jobflow-script-*"))) == 1
    engine.kill()
    engine.wait()
    project.cli("run", "job.json", env=env)
    assert list(tmp_path.glob("jobflow-script-*")) == []
