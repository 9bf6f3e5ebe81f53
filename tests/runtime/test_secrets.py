import base64
import json
import random
from datetime import UTC, datetime
from decimal import Decimal
from urllib.parse import quote

import pytest

from jobflow import JobflowError
from jobflow.journal.codec import Codec
from jobflow.masking import Masker
from tests.runtime.parts import FAIL, FIXED, SEEN, child, keep, script

PASSWORD = "p!w^d$1"
FORMS = [PASSWORD, quote(PASSWORD, safe=""), base64.b64encode(PASSWORD.encode()).decode()]


def assert_hidden(project, *outputs):
    everything = project.stored_bytes() + "".join(outputs).encode()
    assert [form for form in FORMS if form.encode() in everything] == []


@pytest.mark.parametrize("reference", ["${PW}", "${secret:PW}"])
def test_no_form_of_a_secret_is_shown_or_stored(project, reference):
    text = 'echo "$X $URL"; printf %s "$X" | base64; echo "$X" >&2; exit 1'
    mapping = f'$out.environment.URL = escapeUrlFragment("{reference}"); printLog(info, "{reference}");'
    project.job(
        {
            "leak": script(text, environmentVariables={"X": reference}, inputMapping=mapping),
            "keep": keep("$in.0.stdOut"),
            "fail": FAIL | {"phase": 1},
        },
        "leak:error > keep",
        "leak:error > fail",
        parameters={"PW": {"secure": True}},
        dictionary=SEEN,
    )
    given = ["-p", f"PW={PASSWORD}"] if reference == "${PW}" else []
    done = project.cli("run", "job.json", "--json", "--debug", *given, env={"JOBFLOW_SECRET_PW": PASSWORD})
    assert json.loads(done.stdout)["dictionary"] == {"seen": ["*** ***\n***\n"]}
    assert_hidden(project, done.stdout, done.stderr)


def test_a_url_password_is_hidden_wherever_it_is_carried(project):
    project.job(
        {"keep": keep('"${URL}" + split("${URL}", "[:@]")[2]')},
        name="inner.json",
        parameters={"URL": ""},
        dictionary=SEEN,
    )
    project.job({"call": child("inner.json", jobParameters={"URL": f"sftp://me:{FORMS[1]}@host/in"})})
    done = project.cli("run", "job.json")
    assert done.returncode == 0
    assert_hidden(project, done.stdout, done.stderr)


def test_a_script_gets_no_secret_that_it_does_not_name(project, monkeypatch):
    monkeypatch.setenv("JOBFLOW_SECRET_PW", PASSWORD)
    parameters = {
        "PLAIN": "yes",
        "SECURE": {"secure": True, "default": PASSWORD},
        "MADE": "a${secret:PW}",
        "URL": f"ftp://u:{FORMS[1]}@h",
    }
    project.job({"dump": script("env > env.txt")}, parameters=parameters)
    project.succeed()
    assert "PLAIN=yes" in project.lines("env.txt")
    assert not any(form in project.read("env.txt") for form in FORMS)
    assert_hidden(project)


def test_a_missing_secret_is_refused_before_anything_runs(project):
    project.job({"use": script("true", environmentVariables={"X": "${secret:NOPE}"})}, name="inner.json")
    project.job({"first": script("touch ran"), "call": child("inner.json")}, "first > call")
    with pytest.raises(JobflowError, match="JOBFLOW_SECRET_NOPE"):
        project.run()
    assert not (project / "ran").exists()


def test_resume_asks_for_a_secure_value_and_a_new_one_changes_nothing(project):
    first = script('echo first >> trace; printf %s "$X"', environmentVariables={"X": "${PW}"})
    second = script(f'{FIXED} && echo "$X" >> trace', inputMapping="$out.environment.X = $in.0.stdOut;")
    project.job(
        {"first": first, "second": second},
        "first > second",
        parameters={"PW": {"secure": True, "required": True}},
    )
    project.fail(parameters={"PW": PASSWORD})
    project.write("fixed", "")
    with pytest.raises(JobflowError, match="-p PW=VALUE"):
        project.resume()
    assert project.resume(parameters={"PW": "another one"}).ok
    assert project.lines("trace") == ["first", "another one"]


def test_the_journal_encoding_is_lossless():
    dice = random.Random(1)
    masker = Masker()
    masker.add("secret A", "hunter2")
    codec = Codec(masker)
    texts = [
        "",
        "$date",
        "hunter2",
        "x hunter2!",
        "\ue000",
        "\ue000secret A\ue001",
        "\udcff",
        "é😀",
        "a://b:c0de@d",
    ]
    scalars = [
        None,
        True,
        2**63 - 1,
        0.1,
        float("inf"),
        Decimal("1.10"),
        b"\xff\x00hunter2",
        datetime(1, 1, 1, 0, 0, 0, 7, UTC),
    ]

    def value(depth):
        if depth and dice.random() < 0.6:
            items = [value(depth - 1) for _ in range(dice.randrange(4))]
            return items if dice.random() < 0.5 else {dice.choice(texts + scalars): item for item in items}
        return dice.choice(texts + scalars)

    for _ in range(500):
        row = {"field": value(3)}
        encoded = codec.encode(row)
        assert "hunter2" not in encoded
        assert repr(codec.decode(encoded)) == repr(row)


def test_what_a_python_function_prints_or_logs_is_masked(project):
    project.write(
        "loud.py", "import logging\ndef tell(key):\n    print('said', key)\n    logging.error(key)\n"
    )
    project.job(
        {"tell": {"type": "ExecutePython", "function": "loud:tell", "arguments": {"key": "${secret:K}"}}}
    )
    done = project.cli("run", "job.json", env={"JOBFLOW_SECRET_K": PASSWORD})
    assert done.stdout == "said ***\n"
    assert "ERROR:root:***" in done.stderr
    assert_hidden(project, done.stdout, done.stderr)
