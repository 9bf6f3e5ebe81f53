import pytest

from tests.runtime.parts import FAIL, SEEN, count, keep, note, numbered, script


def test_success_carries_the_token_and_the_result(project):
    project.job(
        {"count": count(2), "say": script("echo hi"), "keep": keep("$in.0.i + $in.0.stdOut + $in.0.status")},
        "count > say > keep",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == ["0hi\nFINISHED_OK", "1hi\nFINISHED_OK"]


def test_an_unhandled_failure_fails_the_job_and_names_the_component(project):
    project.job({"bad": script("echo oops >&2; exit 3"), "after": note("after")}, "bad > after")
    assert project.fail() == "job.json > bad (ExecuteScript): The script exited with status 3: oops"
    assert project.lines("trace") == []


@pytest.mark.parametrize(
    ("stop", "ran", "seen"),
    [(True, ["s0", "s1"], ["1ERROR", "2SKIPPED"]), (False, ["s0", "s1", "s2"], ["1ERROR"])],
)
def test_stop_on_fail(project, stop, ran, seen):
    step = numbered("s", 'test "$I" != 1', stopOnFail=stop)
    project.job(
        {"count": count(3), "step": step, "keep": keep("$in.0.i + $in.0.status")},
        "count > step",
        "step:error > keep",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == seen
    assert project.lines("trace") == ran


def test_redirected_failures_use_the_output_mapping(project):
    step = script("exit 4", redirectErrorOutput=True, outputMapping="$out.0.code = $in.result.exitValue;")
    project.job({"step": step, "keep": keep("$in.0.code")}, "step > keep", dictionary=SEEN)
    assert project.succeed()["seen"] == ["4"]


def test_a_redirected_failure_with_nowhere_to_go_fails_the_job(project):
    project.job({"step": script("exit 4", redirectErrorOutput=True)})
    assert "status 4" in project.fail()


def test_the_error_mapping_writes_port_one(project):
    step = script("exit 4", errorMapping="$out.1.code = $in.1.exitValue;")
    project.job({"step": step, "keep": keep("$in.0.code")}, "step:error > keep", dictionary=SEEN)
    assert project.succeed()["seen"] == ["4"]


def test_a_warned_failure_passes_the_token_on(project):
    project.job({"bad": script("exit 1", onError="warn"), "after": note("after")}, "bad > after")
    result = project.run()
    assert (result.status, project.lines("trace")) == ("FINISHED_OK", ["after"])
    assert result.warnings == ["job.json > bad (ExecuteScript): The script exited with status 1."]


@pytest.mark.parametrize("mapping", ["", "$out.0.other = 1;"])
def test_fail_tells_the_first_cause_after_later_successes(project, mapping):
    project.job(
        {
            "bad": script("echo disk full >&2; exit 1"),
            "log": script("true", outputMapping=mapping),
            "fail": FAIL,
        },
        "bad:error > log > fail",
    )
    assert project.fail().endswith("fail (Fail): The script exited with status 1: disk full")


def test_executors_work_at_once_but_no_more_than_allowed(project):
    text = 'touch "in-$I"; ls in-* | wc -l >> widths; while [ "$(ls started-* in-* | wc -l)" -lt 3 ]; do sleep 0.01; done'
    step = numbered("s", f'{text} 2>/dev/null; mv "in-$I" "started-$I"', executorsNumber=3)
    project.job({"count": count(9), "step": step}, "count > step")
    project.succeed()
    assert len(project.lines("trace")) == 9
    assert max(map(int, project.lines("widths"))) <= 3


def test_phases_run_in_order_and_hold_any_number_of_tokens(project):
    total = {"type": "Success", "phase": 7, "mapping": "dictionary.sum += $in.0.i;"}
    project.job(
        {
            "late": note("late", phase=5),
            "early": note("early", "sleep 0.05"),
            "count": count(3000),
            "total": total,
        },
        "count > total",
        dictionary={"sum": {"type": "long", "output": True}},
    )
    assert project.succeed() == {"sum": 3000 * 2999 // 2}
    assert project.lines("trace") == ["early", "late"]


def test_retry_tries_again_until_it_works(project):
    step = note("try", 'test "$(wc -l < trace)" -ge 3', retry={"attempts": 5, "delay": "1ms", "backoff": 2})
    project.job({"step": step})
    project.succeed()
    assert project.lines("trace") == ["try"] * 3
    pauses = [message.rpartition(" ")[2] for (message,) in project.journal("SELECT message FROM logs")]
    assert pauses == ["1ms.", "2ms."]


def test_each_attempt_has_its_own_timeout(project):
    step = note("try", "echo partial; sleep 600", timeout="300ms", retry={"attempts": 2, "delay": 0})
    seen = keep("$in.0.status + $in.0.reachedTimeout + $in.0.exitValue + $in.0.stdOut")
    project.job({"step": step, "keep": seen}, "step:error > keep", dictionary=SEEN)
    assert project.succeed()["seen"] == ["TIMEOUTtrue1partial\n"]
    assert project.lines("trace") == ["try", "try"]


def test_a_retry_waits_for_a_thread_that_outlived_its_timeout(project, monkeypatch):
    monkeypatch.setattr("jobflow.runtime.step.GRACE_SECONDS", 0.01)
    project.write(
        "slow.py",
        "import time\nfrom jobflow.api import Action\n"
        "class Slow(Action):\n"
        "    repeatable = True\n"
        "    def work(self, step):\n"
        "        with open(step.project.root / 'trace', 'a', buffering=1) as file:\n"
        "            file.write('start\\n'); time.sleep(0.3); file.write('end\\n')\n"
        "        return {}\n",
    )
    project.job({"slow": {"type": "Slow", "timeout": "50ms", "retry": {"attempts": 2, "delay": 0}}})
    assert "timeout of 50ms" in project.fail()
    assert project.lines("trace")[:3] == ["start", "end", "start"]


def test_a_mapping_error_names_its_place(project):
    project.job({"step": script("echo x", outputMapping="$out.0.n = str2long($in.result.stdOut);")})
    assert "step (ExecuteScript): In outputMapping at job.json:8:" in project.fail()


def test_a_mapped_setting_does_not_carry_over(project):
    step = script("echo plain", inputMapping='if ($in.0.i == 1) $out.0.script = "echo mapped";')
    project.job(
        {"count": count(3), "step": step, "keep": keep("trim($in.0.stdOut)")},
        "count > step > keep",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == ["plain", "mapped", "plain"]


def test_a_disabled_component_passes_tokens_on_and_never_fails(project):
    project.job(
        {"first": note("first"), "off": note("off", enabled=False), "last": note("last"), "fail": FAIL},
        "first > off > last",
        "off:error > fail",
    )
    project.succeed()
    assert project.lines("trace") == ["first", "last"]


def test_profiles_override_parameters_and_the_caller_wins(project):
    project.write(
        "jobflow.toml",
        '[parameters]\nA = "toml"\nB = "toml"\nC = "toml"\n[profiles.prod.parameters]\nB = "prod"\nC = "prod"',
    )
    project.job(
        {"keep": keep('"${A} ${B} ${C} ${D}"')}, parameters={"A": "own", "D": "${B}!"}, dictionary=SEEN
    )
    assert project.succeed(profile="prod", parameters={"C": 'a"b'})["seen"] == ['toml prod a"b prod!']
