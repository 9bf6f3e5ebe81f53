"""What the page of one run asks for."""

PLUGIN = "from jobflow.api import Component\n\n\nclass Idle(Component):\n    async def run(self, context):\n        pass\n"


def test_a_failure_leads_to_the_child_that_caused_it(project, serve):
    for name in ("a", "b", "c"):
        project.write(f"in/{name}.csv", name)
    load = {"type": "ExecuteScript", "inputMapping": "$out.environment.NAME = dictionary.name;"}
    child = {"components": {"load": load | {"script": 'echo "bad $NAME" >&2; [ "$NAME" = a.csv ]'}}}
    project.job({"intake": {"type": "ProcessFiles", "incomingURL": "in", "job": child}})
    project.fail()
    served = serve()
    failure = served.get("/api/runs/1")["failure"]
    assert "bad b.csv" in failure["message"]
    assert [(each["component"], each["runId"]) for each in failure["path"]] == [("intake", 1), ("load", 3)]
    culprit = served.get("/api/runs/3")
    assert culprit["label"] == "b.csv"
    assert culprit["callers"] == [{"job": "job.json", "component": "intake", "runId": 1}]


def test_a_run_is_drawn_after_what_it_used_has_gone(project, serve):
    project.write("idle.py", PLUGIN)
    project.job({"done": {"type": "Success"}}, name="child.json")
    components = {
        "idle": {"type": "Idle"},
        "call": {"type": "ExecuteJobflow", "jobURL": "child.json"},
        "off": {"type": "ExecuteScript", "script": "false", "enabled": False},
        "done": {"type": "Success", "description": "See sftp://ann:hunter2-secret@localhost/"},
    }
    project.job(components, "call > off > done", layout={"call": [10, 20]})
    project.succeed()
    for name in ("idle.py", "child.json", "job.json"):
        (project / name).unlink()
    response = serve().client("viewer").get("/api/runs/1/definition")
    drawn = {each["id"]: each for each in response.json()["components"]}
    assert list(drawn) == list(components)
    assert drawn["call"]["position"] == [10, 20]
    assert len({tuple(each["position"]) for each in drawn.values()}) == len(components)
    assert drawn["off"]["disabled"]
    assert [(edge["source"], edge["target"]) for edge in response.json()["edges"]] == [
        ("call", "off"),
        ("off", "done"),
    ]
    assert "hunter2" not in response.text
