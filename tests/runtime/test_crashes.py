"""Kills real runs at random moments and resumes them. JOBFLOW_KILLS sets how many times."""

import json
import os
import random
import shutil
import subprocess
import time
from collections import Counter

from tests.projects import wait_until
from tests.runtime.parts import child, count, script

KILLS = int(os.environ.get("JOBFLOW_KILLS", "20"))
ITEMS, PASSES = 6, 3
STEPS = ITEMS * (2 + PASSES) + ITEMS + 1


def work(name, **settings):
    """Notes its key and its stamp, which holds clock readings, random values and a shared counter."""
    mapping = f'$out.environment.KEY = "{name}-" + $in.0.key; $out.environment.STAMP = $in.0.stamp + "/" + dictionary.turn++;'
    return script(
        'echo "$KEY $STAMP" >> trace; sleep "0.0$(($$ % 3))"; : crash-test', inputMapping=mapping, **settings
    )


def write_jobs(project):
    turn = {"turn": {"type": "long", "default": 0}}
    stamp = '$out.0.stamp = date2long(today()) + "/" + randomInteger(0, 999999);'
    project.job(
        {
            "get": {"type": "GetJobInput"},
            "loop": {"type": "Loop", "whileCondition": f"$in.1.iterationNumber < {PASSES}"},
            "next": {"type": "Map", "transform": f'$out.0.key = $in.0.key + "x"; {stamp}'},
            "pass": work("pass"),
            "set": {"type": "SetJobOutput"},
        },
        "get > loop",
        "loop:body > next > pass > loop:back",
        "loop:done > set",
        name="inner.json",
        dictionary={"key": {"input": True, "output": True}, **turn},
    )
    project.job(
        {
            "count": count(ITEMS),
            "vary": {"type": "Map", "transform": f'$out.0.key = "" + $in.0.i; {stamp}'},
            "left": work("left", executorsNumber=3),
            "right": work("right", executorsNumber=2),
            "call": child(
                "inner.json",
                executorsNumber=2,
                inputMapping="$out.dictionary.key = $in.0.key;",
                outputMapping="$out.0.key = $in.dictionary.key;",
            ),
            "pair": {
                "type": "Combine",
                "transform": "$out.0.key = $in.0.key; $out.0.stamp = $in.1.key + randomUUID(); dictionary.keys += [$in.0.key, $in.1.key];",
            },
            "paired": work("paired", executorsNumber=2),
            "all": {"type": "Barrier", "grouping": "all"},
            "last": script('echo "last -" >> trace', inputMapping='$out.environment.KEY = "last";'),
        },
        "count > vary > left > pair > paired > all > last",
        "vary > right > call > pair:1",
        dictionary={"keys": {"type": "list[string]", "output": True}, **turn},
    )


def keys_with_status(project, outcome):
    rows = project.journal("SELECT input FROM steps WHERE status = ?", outcome)
    return [found["KEY"] for (input,) in rows if (found := json.loads(input).get("environment"))]


def scripts_alive():
    listing = subprocess.run(["ps", "-eo", "stat=,args="], capture_output=True, text=True).stdout
    return [line for line in listing.splitlines() if line.endswith(": crash-test") and line[0] != "Z"]


def test_crashes_repeat_no_finished_step_and_lose_no_token(project):
    write_jobs(project)
    dice, kills = random.Random(7), 0
    while kills < KILLS:
        project.write("trace", "")
        run_id, in_doubt, finished = None, Counter(), {}
        while True:
            arguments = ("resume", run_id, "--in-doubt", "rerun") if run_id else ("run", "job.json")
            engine = project.start(*arguments, "--json")
            # "run N started" or "run N resumed"; nothing, if the last kill came too late to matter.
            first_line = engine.stderr.readline()
            if "already succeeded" in first_line:
                break
            run_id = int(first_line.split()[-2])
            time.sleep(dice.uniform(0, 0.12))
            engine.kill()
            if engine.wait() == 0:
                break
            kills += 1
            wait_until(lambda: not scripts_alive(), 10)
            in_doubt.update(keys_with_status(project, "RUNNING"))
            ran = Counter(line.split()[0] for line in project.lines("trace"))
            finished = {key: ran[key] for key in keys_with_status(project, "FINISHED_OK")} | finished

        lines = project.lines("trace")
        ran = Counter(line.split()[0] for line in lines)
        assert len(ran) == STEPS
        assert {key: ran[key] for key in finished} == finished
        assert all(times <= 1 + in_doubt[key] for key, times in ran.items())
        # A step that ran again was given the very same input.
        assert len(set(lines)) == STEPS
        [(outcome, outputs)] = project.journal("SELECT status, outputs FROM runs WHERE id = ?", run_id)
        expected = [f"{item}{suffix}" for item in range(ITEMS) for suffix in ("", "x" * PASSES)]
        assert (outcome, sorted(json.loads(outputs)["keys"])) == ("FINISHED_OK", expected)
        shutil.rmtree(project / ".jobflow")
