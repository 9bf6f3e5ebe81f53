from tests.runtime.parts import child, script


def test_an_operator_cannot_pick_code_through_values(project, serve):
    project.write("jobflow.toml", '[parameters]\nSHARED = "x"')
    project.write("ok.sh", "true")
    project.job(
        {"s": {"type": "ExecuteScript", "scriptURL": "${FILE}"}},
        name="child.json",
        parameters={"FILE": "ok.sh"},
    )
    project.job({"s": script('echo "$TEXT" > said')}, name="other.json", parameters={"TEXT": ""})
    project.job(
        {"a": child("child.json", jobParameters={"FILE": "${SCRIPT}"}), "b": child("${JOB}")},
        parameters={"SCRIPT": "ok.sh", "JOB": "child.json", "OUT": "out.csv"},
        dictionary={"paths": {"type": "list[string]", "input": True}},
    )
    server = serve()

    def start(job="job.json", role="operator", dictionary=None, **parameters):
        return server.client(role).post(
            "/api/runs", json={"job": job, "parameters": parameters, "dictionary": dictionary or {}}
        )

    for values in (
        *(
            {"SHARED": "y"},
            {"SCRIPT": "incoming/theirs.sh"},
            {"JOB": "../theirs.json"},
            {"JOB": "incoming/theirs.json"},
            {"dictionary": {"paths": '["../x"]'}},
        ),
        *(
            {"OUT": each}
            for each in (
                "lib/x.py",
                "a/../../x",
                "ok.sh",
                "./child.json",
                f"{project.root}/job.json",
                "jobflow.toml",
                ".jobflow/x",
            )
        ),
    ):
        assert start(**values).status_code == 403, values
    assert start(ABSENT="1").status_code == 422
    for reply in (start(JOB="other.json", OUT="out/new.json"), start(role="admin", SHARED="y")):
        assert server.ended(reply.json()["runId"])["status"] == "FINISHED_OK"
    text = "$(touch made) ${secret:X} ... " + "x" * 300
    server.ended(start("other.json", TEXT=text).json()["runId"])
    assert (project.lines("said"), (project / "made").exists()) == ([text], False)


def test_values_are_judged_by_the_settings_that_they_come_to(project, serve, tmp_path):
    def copy(target):
        return {"type": "CopyFiles", "sourceURL": "a.csv", "targetURL": target}

    project.job({"s": script("true")}, name="jobs/eu.json")
    project.job({"s": script("touch ran")}, name="incoming/eu.json")
    project.job({"c": copy("${TO}")}, name="jobs/copy.json", parameters={"TO": "out"})
    outside = tmp_path / "exports"
    run_by = lambda **settings: {"type": "ExecuteScript", **settings}  # noqa: E731
    cases = [
        (child("${A}/eu.json"), ["jobs"], ["incoming"]),
        (child("${dictionary.a}"), ["jobs/eu.json"], ["incoming/eu.json"]),
        (run_by(scriptURL="scripts/${A}.sh"), ["eu"], ["a/b", "a b"]),
        (run_by(scriptURL="${A}/run.sh"), [], ["incoming"]),
        (run_by(scriptURL="${PROJECT_DIR}/${A}/run.sh"), [], ["incoming"]),
        (run_by(script="true", interpreter="${A}"), [], ["python3"]),
        (copy("${A}"), ["out/x.json", "x.csv"], ["jobs", "JOBS/", ".", "new.json", "jobs/new.json", "lib/x"]),
        (copy("${A}"), [], [".profile", "j*/x", "jobs/*", str(outside), f"file://{outside}"]),
        (copy("${A}/x.json"), ["out"], ["jobs"]),
        (copy("${A}.py"), [], ["x"]),
        (copy("out/.${A}/x.json"), [], ["."]),
        (copy(f"{outside}/${{A}}"), ["x.json"], [".x/y"]),
        (child("jobs/copy.json", jobParameters={"TO": "${A}/x.json"}), ["out"], ["jobs"]),
        ({"type": "ExecuteJobflow", "job": {"components": {"c": copy("${A}")}}}, ["out"], ["jobs"]),
    ]
    # The queue is full, so nothing that is accepted runs.
    project.job({"s": script("sleep 60")}, name="hold.json")
    server = serve("--max-runs", 1)
    server.start("hold.json")
    for number, (component, accepted, refused) in enumerate(cases):
        entries = {"a": {"input": True}}
        name = project.job(
            {"c": component}, name=f"{number}.json", parameters={"A": {"required": True}}, dictionary=entries
        )
        for value in accepted + refused:
            body = {"job": name, "parameters": {"A": value}, "dictionary": {"a": value}}
            if "dictionary" in str(component):
                body["parameters"]["A"] = ""
            else:
                del body["dictionary"]
            reply = server.client("operator").post("/api/runs", json=body)
            assert reply.status_code == (202 if value in accepted else 403), (component, value, reply.text)
    project.job({"c": copy("${A}")}, parameters={"A": f"{outside}/a.csv"})
    for value, expected in {f"{outside}/b.csv": 202, f"{tmp_path}/b.csv": 403}.items():
        body = {"job": "job.json", "parameters": {"A": value}}
        assert server.client("operator").post("/api/runs", json=body).status_code == expected


def test_only_an_admin_starts_or_checks_a_file_outside_the_job_folders(project, serve):
    project.write("jobflow.toml", "")
    project.job({"s": script("exit 1")}, name="incoming/x.json")
    server = serve()
    operator = server.client("operator")
    run = server.ended(server.start("incoming/x.json")["runId"])

    def replies():
        return [
            operator.get("/api/jobs/incoming/x.json/interface"),
            operator.get("/api/design/check?path=incoming/x.json"),
            operator.post(f"/api/runs/{run['runId']}/resume/plan"),
            operator.post("/api/runs", json={"job": "incoming/x.json"}),
        ]

    for reply in replies():
        assert (reply.status_code, 'jobFolders = ["jobs", "incoming"]' in reply.json()["hint"]) == (403, True)
    assert server.get("/api/jobs")["items"][0]["inJobFolder"] is False
    project.write("jobflow.toml", '[server]\njobFolders = ["incoming"]')
    assert [reply.status_code for reply in replies()] == [200, 200, 200, 201]
