import json
from decimal import Decimal

import pytest

from tests.projects import Folder, is_running, wait_until

TASKS = """
import asyncio, os, sys, time
from decimal import Decimal

def add(a, b=1):
    return a + b

def price():
    return Decimal("12.50")

def broken():
    return {}["missing"]

def leave():
    sys.exit(3)

def crash():
    os._exit(7)

async def later():
    await asyncio.sleep(0)
    return 5

def chatty():
    print("chatter")
    os.system("echo from a child")
    return 1

def stuck():
    open(os.path.join(os.path.dirname(__file__), "pid"), "w").write(str(os.getpid()))
    time.sleep(300)
"""


def write_job(project, function, returns="long", **settings):
    project.write("tasks.py", TASKS)
    call = {"type": "ExecutePython", "function": function, "returns": returns, **settings}
    project.job(
        {
            "call": call | {"outputMapping": "$out.0.value = $in.result.value;"},
            "keep": {"type": "SetJobOutput"},
        },
        "call > keep",
        dictionary={"value": {"type": returns, "output": True}},
    )


@pytest.fixture(params=[{}, {"timeout": "60s"}], ids=["thread", "subprocess"])
def where(request):
    return request.param


def test_arguments_from_settings_and_mapping(project, where):
    write_job(
        project, "tasks:add", arguments={"a": 1, "b": 2}, inputMapping="$out.arguments.b = 40;", **where
    )
    assert project.succeed() == {"value": 41}


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("tasks:add", {}, 'needs the argument "a"'),
        ("tasks:add", {"a": 1, "c": 2}, 'no argument "c"'),
        ("tasks:ad", {}, 'Did you mean "add"'),
        ("absent:add", {}, 'no module "absent"'),
    ],
)
def test_the_check_reads_the_function(project, function, arguments, message):
    write_job(project, function, arguments=arguments)
    assert [message in str(problem) for problem in project.check()] == [True]


def test_returns(project):
    write_job(project, "tasks:price", "decimal(10,2)")
    assert project.succeed() == {"value": Decimal("12.50")}
    write_job(project, "tasks:price", "long")
    assert "returned the wrong type" in project.fail()


@pytest.mark.parametrize(
    ("function", "message"), [("broken", "KeyError: 'missing' (tasks.py:12)"), ("leave", "SystemExit: 3")]
)
def test_errors_fail_the_step(project, where, function, message):
    write_job(project, f"tasks:{function}", **where)
    assert message in project.fail()


def test_async_function_in_lib(project, where):
    project.write("lib/library.py", TASKS)
    write_job(project, "library:later", **where)
    assert project.succeed() == {"value": 5}


def test_timeout_ends_the_process(project):
    write_job(project, "tasks:stuck", timeout="3s")
    assert "timeout" in project.fail()
    wait_until(lambda: not any(map(is_running, project.lines("pid"))))


def test_a_crash_of_the_process_fails_the_step(project):
    write_job(project, "tasks:crash", timeout="60s")
    assert "exited with status 7" in project.fail()


def test_prints_stay_out_of_the_json(project, where):
    write_job(project, "tasks:chatty", **where)
    done = project.cli("run", "job.json", "--json")
    assert json.loads(done.stdout)["dictionary"] == {"value": 1}
    assert "chatter" in done.stderr and "from a child" in done.stderr


def test_two_projects_with_a_module_of_one_name(project, tmp_path):
    projects = [project, Folder(tmp_path / "other")]
    for number, each in enumerate(projects):
        each.write("lib/helper.py", f"NUMBER = {number}")
        each.write("same.py", "def get():\n    import helper\n    return helper.NUMBER")
        write_job(each, "same:get")
    assert [each.succeed()["value"] for each in projects * 2] == [0, 1, 0, 1]
