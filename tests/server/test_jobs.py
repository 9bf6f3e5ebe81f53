import json

from jobflow.server.job_files import MAX_ENTRIES_IN_A_FOLDER
from tests.runtime.parts import script

TEXT = '{"kind":   "jobflow",\r\n\t"description": "žluťoučký"}'


def test_files_are_listed_read_and_saved_exactly(project, serve):
    project.write("a.json", b"\xef\xbb\xbf" + TEXT.encode()).chmod(0o640)
    project.write("sub/late.json", json.dumps({"description": "x" * 9000, "kind": "graph"}))
    project.write("sub/broken.json", '{"kind": "graph", ')
    for name in ("a.test.json", ".hidden/b.json"):
        project.write(name, TEXT)
    project.write("rows.json", '[{"kind": "cat"}]')
    for number in range(MAX_ENTRIES_IN_A_FOLDER + 1):
        project.write(f"data/{number}.csv", "")
    server = serve()
    admin, listing = server.client(), server.get("/api/jobs")
    assert [(each["path"], each["kind"]) for each in listing["items"]] == [
        ("a.json", "jobflow"),
        ("sub/broken.json", "graph"),
        ("sub/late.json", "graph"),
    ]
    assert listing["skipped"] == ["data"]

    def save(text, **more):
        return admin.put("/api/jobs/a.json", json={"text": text, **more})

    read, written = server.get("/api/jobs/a.json"), (project / "a.json").stat().st_mtime_ns
    assert read["text"] == TEXT
    assert save(TEXT, version=read["version"]).json()["version"] == read["version"]
    assert (project / "a.json").stat().st_mtime_ns == written
    version = save(TEXT + "\n", version=read["version"]).json()["version"]
    assert (project / "a.json").read_bytes() == b"\xef\xbb\xbf" + TEXT.encode() + b"\n"
    assert (project / "a.json").stat().st_mode & 0o777 == 0o640
    assert server.get("/api/jobs/a.json/version")["version"] == version != read["version"]

    project.write("a.json", "theirs")
    conflict = save("mine", version=version)
    assert (conflict.status_code, conflict.json()["text"], project.read("a.json")) == (
        409,
        "theirs",
        "theirs",
    )
    assert save("mine").status_code == 422
    (project / "a.json").unlink()
    assert save("mine", version=version).status_code == 409
    assert (save("mine", force=True).status_code, project.read("a.json")) == (200, "mine")

    assert [admin.post("/api/jobs", json={"path": "new/b.json"}).status_code for _ in range(2)] == [201, 409]
    assert all(each.severity == "warning" for each in project.check("new/b.json"))
    assert admin.post("/api/jobs", json={"path": "rows.json/c.json"}).status_code == 422
    assert admin.post("/api/jobs", json={"path": "x" * 300 + ".json"}).status_code == 422
    audit = server.get("/api/audit")["items"]
    assert [(each["action"], each["subject"]) for each in audit] == [
        ("create", "new/b.json"),
        ("edit", "a.json"),
        ("edit", "a.json"),
    ]


def test_only_jobs_and_code_inside_the_project_are_served(project, serve, tmp_path):
    (tmp_path / "outside.json").write_text(TEXT)
    project.write("jobflow.toml", "")
    for name in (".jobflow/x.json", ".env.json", "state/x.json", "module.py", "key.pem"):
        project.write(name, TEXT)
    project.write("credentials.json", '{"a": 1}')
    project.write("account.json", '{"private_key": "x"}')
    project.write("load.sql", "SELECT 1")
    project.write("rows.json", "[]")
    (project / "link.json").symlink_to(tmp_path / "outside.json")
    (project / "settings.json").symlink_to("jobflow.toml")
    (project / "up").symlink_to(tmp_path)
    server = serve(env={"JOBFLOW_HOME": str(project / "state")})
    admin = server.anonymous()
    admin.get(server.link)
    assert admin.get("/api/jobs").json()["items"] == []
    for name in (
        *(
            "%2e%2e/outside.json",
            f"{tmp_path}/outside.json",
            "link.json",
            "up/outside.json",
            "settings.json",
            "a%00.json",
        ),
        *(
            "jobflow.toml",
            ".jobflow/x.json",
            ".env.json",
            "state/x.json",
            "module.py",
            "key.pem",
            "credentials.json",
            "account.json",
        ),
    ):
        assert admin.get(f"/api/jobs/{name}").status_code == 403, name
        assert admin.put(f"/api/jobs/{name}", json={"text": "", "force": True}).status_code == 403, name
    for name in ("../outside.json", "link.json", str(tmp_path / "outside.json"), "up/new.json"):
        assert admin.post("/api/runs", json={"job": name}).status_code == 403
        assert admin.post("/api/jobs", json={"path": name}).status_code == 403
    assert (tmp_path / "outside.json").read_bytes() == TEXT.encode()
    assert admin.get("/api/jobs/load.sql").json()["text"] == "SELECT 1"
    token = admin.post("/api/tokens", json={"name": "v", "role": "operator"}).json()["token"]
    for name in ("load.sql", "rows.json"):
        assert admin.get(f"/api/jobs/{name}", headers={"Authorization": f"Bearer {token}"}).status_code == 404


def test_passwords_are_masked_for_those_who_may_not_edit(project, serve):
    project.write(
        "jobflow.toml", '[parameters]\nP = "hidden-0"\n[connections.c]\nurl = "sftp://h"\npassword = "${P}"'
    )
    project.job(
        {
            "a": script("true", environmentVariables={"API_TOKEN": "hidden-1"}),
            "b": {"type": "EncryptFiles", "password": 'hidden-2"é', "unknown": "and hidden-1"},
            "c": {"type": "Misspelt", "fileURL": "sftp://me:hidden-3@host/x", "password": "${VIA}"},
        },
        parameters={
            "PIN": {"type": "long", "secure": True, "default": 987654},
            "VIA": "hidden-4",
            "IN": "hidden-5",
            "DIR": "data",
        },
        connections={"db": {"url": "postgresql://me:${IN}@host/db", "passphrase": "hidden-6"}},
        records={"R": {"token": "string"}},
    )
    project.write("broken.json", '{"kind": "graph", "password": "hidden-7",')
    project.write("plain.json", TEXT)
    server = serve()
    operator = server.client("operator")
    shown = operator.get("/api/jobs/job.json").json()
    job = json.loads(shown["text"])
    assert shown["masked"]
    assert (job["parameters"]["DIR"], job["records"], job["components"]["c"]["password"]) == (
        "data",
        {"R": {"token": "string"}},
        "${VIA}",
    )
    replies = [
        operator.get(f"/api/jobs/{name}{part}")
        for name in ("job.json", "broken.json")
        for part in ("", "/interface")
    ]
    replies.append(refusal := operator.post("/api/runs", json={"job": "job.json"}))
    assert [each.status_code for each in replies] == [200, 200, 422, 200, 422]
    assert "unknown-setting" in [each["code"] for each in refusal.json()["diagnostics"]]
    for reply in replies:
        assert "hidden-" not in reply.text
        assert "987654" not in reply.text
    assert operator.get("/api/jobs/plain.json").json()["text"] == TEXT
    assert server.get("/api/jobs/job.json")["text"] == project.read("job.json")
