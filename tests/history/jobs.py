from tests.projects import wait_until


def script(text, **settings):
    return {"type": "ExecuteScript", "script": text, **settings}


def child(name, **settings):
    return {"type": "ExecuteJobflow", "jobURL": name, **settings}


def tokens(count):
    code = "integer n = 0; function integer generate() { n++; $out.0.n = n; return OK; }"
    return {"type": "DataGenerator", "recordsNumber": count, "generate": code}


def start_waiting(project, **call):
    """Run 1 calls run 2, whose script waits."""
    project.job({"wait": script("touch waiting; sleep 300")}, name="child.json")
    project.job({"call": child("child.json", **call)})
    engine = project.start("run", "job.json")
    wait_until((project / "waiting").exists)
    return engine
