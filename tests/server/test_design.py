import json
import sqlite3
from contextlib import closing

import pytest


def draft(components, edges=(), **keys):
    job = {"kind": "jobflow", **keys, "components": components, "edges": list(edges)}
    return {"path": "job.json", "text": json.dumps(job, indent=2)}


@pytest.fixture
def served(serve):
    return serve()


def ask(served, route, body, **more):
    response = served.client().post(f"/api/design/{route}", json=body | more)
    assert response.is_success, response.text
    return response.json()


SCRIPT = {"type": "ExecuteScript", "script": "true"}


def test_the_catalogue_has_plugins_and_outlasts_a_broken_one(project, served):
    source = "from jobflow.api import Action\nclass {}(Action):\n    'Says hello.'\n"
    (project / "good.py").write_text(source.format("Greet"))
    (project / "bad.py").write_text(source.format("Broken") + "1 / 0\n")
    found = served.client("viewer").get("/api/design/catalogue").json()
    families = {each["type"]: each["family"] for each in found["components"]}
    assert (families["Greet"], families["CopyFiles"]) == ("plugins", "files")
    assert "ZeroDivisionError" in found["unloadable"][0]
    assert "upperCase" in [each["name"] for each in served.get("/api/design/functions")]


def test_a_check_places_problems_and_gives_records_children_and_scopes(project, served):
    child = {"kind": "jobflow", "parameters": {"DAY": "1"}, "components": {"x": {"type": "Nonesuch"}}}
    (project / "child.json").write_text(json.dumps(child))
    lines = ['$out.0.a = "\U0001f600\\t";', "", "$out.0.b = $in.result.exitValu;"]
    components = {
        "run": SCRIPT | {"outputMapping": lines},
        "list": {"type": "ListFiles", "fileURL": "*", "outputMapping": "$out.0.n = $in.result.size;"},
        "call": {"type": "ExecuteJobflow", "jobURL": "child.json"},
    }
    body = draft(components, [{"from": "list", "to": "call"}], layout={"run": [5, 500]})
    checked = ask(served, "check", body)

    own, childs = checked["problems"]
    units = "\n".join(lines).encode("utf-16-le")
    assert units[own["start"] * 2 : own["end"] * 2].decode("utf-16-le").endswith("exitValu")
    assert own["end"] - own["start"] <= len("$in.result.exitValu")
    assert (own["component"], own["setting"]) == ("run", "outputMapping")
    assert (childs["component"], childs["file"]) == ("call", "child.json")
    assert checked["records"][checked["edges"]["list:out>call:in"]]["fields"] == [
        {"name": "n", "type": "long"}
    ]
    assert checked["components"]["call"]["child"] == "child.json"
    assert checked["components"]["call"]["outputs"] == ["out", "error"]
    assert checked["positions"]["run"] == [5, 500]
    assert checked["positions"]["list"][1] > 500
    assert ask(served, "layout", body)["run"] != [5, 500]

    scope = ask(served, "scope", body, component="call", setting="inputMapping")
    assert [(each["reference"], each["fields"][0]["name"]) for each in scope["reads"]] == [("$in.0", "n")]
    writes = {each["reference"]: [field["name"] for field in each["fields"]] for each in scope["writes"]}
    assert writes["$out.parameters"] == ["DAY"]
    (written,) = ask(served, "scope", body, component="list", setting="outputMapping")["writes"]
    assert (written["isOpen"], written["assigned"]) == (True, ["n"])
    assert ask(served, "check", body, text="{")["problems"][0]["code"] == "bad-json"
    assert not (project / "job.json").exists()


def test_only_an_admin_sends_text_and_it_stays_inside_the_project(project, served, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "private.ctl"
    outside.write_text("hunter2")
    (project / "link.ctl").symlink_to(outside)
    (project / ".env").write_text("hunter2")
    for name in (str(outside), "link.ctl", ".env"):
        checked = ask(served, "check", draft({"end": {"type": "Success", "mapping": {"file": name}}}))
        assert "hunter2" not in json.dumps(checked)
        assert any("does not read" in each["message"] for each in checked["problems"])
        reader = {"type": "FlatFileReader", "fileURL": name.replace("ctl", "ct?")}
        reading = draft({"read": reader, "end": {"type": "Trash"}}, [{"from": "read", "to": "end"}])
        assert "hunter2" not in json.dumps(ask(served, "check", reading))
        assert "does not read" in ask(served, "preview", reading, component="read")["error"]
    reader = {"type": "DatabaseReader", "connection": "db", "sqlQuery": "SELECT name FROM sqlite_master"}
    reading = draft({"read": reader}, connections={"db": "sqlite:///.jobflow/server.db"})
    assert "does not read" in ask(served, "preview", reading, component="read")["error"]
    assert (
        served.client().post("/api/design/check", json=draft({}) | {"path": "../x.json"}).status_code == 403
    )
    for route in ("check", "scope", "layout", "preview"):
        assert served.client("operator").post(f"/api/design/{route}", json=draft({})).status_code == 403

    (project / "job.json").write_text(draft({"run": SCRIPT})["text"])
    saved = served.client("viewer").get("/api/design/check", params={"path": "job.json"}).json()
    assert (list(saved["positions"]), saved["problems"]) == (["run"], [])


def test_a_preview_gives_the_first_rows_and_leaves_nothing_behind(project, served):
    (project / "in.csv").write_text("id,name\n" + "".join(f"{n},n{n}\n" for n in range(100_000)))
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
        "write": {"type": "FlatFileWriter", "fileURL": "${OUT}"},
    }
    keys = {"records": {"Row": {"id": "long", "name": "string"}}, "parameters": {"OUT": {"required": True}}}
    body = draft(components, [{"from": "read", "to": "write", "record": "Row"}], **keys)
    found = ask(served, "preview", body, component="read")
    assert (found["rows"][:2], len(found["rows"])) == ([[0, "n0"], [1, "n1"]], 50)
    assert (found["hasMore"], found["error"]) == (True, None)
    assert served.client().post("/api/design/preview", json=body | {"component": "write"}).status_code == 422

    (project / "in.csv").write_text("id,name\nseven,x\n")
    assert "seven" in ask(served, "preview", body, component="read")["error"]
    (project / "in.csv").write_text("a;b\n1;2\n")
    unconnected = ask(served, "preview", draft({"read": components["read"]}), component="read")
    assert (unconnected["rows"], unconnected["hasMore"]) == ([["1", "2"]], False)

    with closing(sqlite3.connect(project / "data.db")) as database:
        database.executescript("CREATE TABLE t (n); INSERT INTO t VALUES ('kept');")
        reader = {"type": "DatabaseReader", "connection": "db", "sqlQuery": "DELETE FROM t RETURNING n"}
        edges = [{"from": "read", "to": "end", "record": "N"}]
        keys = {"connections": {"db": "sqlite:///data.db"}, "records": {"N": {"n": "string"}}}
        body = draft({"read": reader, "end": {"type": "Trash"}}, edges, **keys)
        assert ask(served, "preview", body, component="read")["rows"] == [["kept"]]
        assert database.execute("SELECT n FROM t").fetchall() == [("kept",)]
    assert served.get("/api/runs")["items"] == []


def test_an_empty_output_mapping_lists_the_childs_outputs_and_tracking(project, serve):
    project.job({"done": {"type": "Success"}}, name="day.json", dictionary={"rows": {"output": True}})
    project.job({"day": {"type": "ExecuteJobflow", "jobURL": "day.json"}})
    draft = {
        "path": "job.json",
        "text": project.read("job.json"),
        "component": "day",
        "setting": "outputMapping",
    }
    reads = serve().client().post("/api/design/scope", json=draft).json()["reads"]
    assert [each["reference"] for each in reads] == ["$in.dictionary", "$in.result", "$in.tracking"]
    assert {"name": "component_done_result", "type": "string"} in reads[-1]["fields"]
