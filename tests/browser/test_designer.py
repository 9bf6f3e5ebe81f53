import difflib
import json

import pytest
from playwright.sync_api import expect

from tests.browser.designing import Designer, build_jobflow
from tests.browser.looking import button, run_status
from tests.server.serving import PASSWORD

# As an editor on Windows saves it, with a style of its own and no layout.
HAND_WRITTEN = "\ufeff" + "\r\n".join(
    [
        "{",
        '\t"kind":"jobflow",',
        '\t"description": "caf\\u00e9 <script>alert(1)</script>",',
        '\t"components": {',
        '\t\t"greet": {',
        '\t\t\t"script": [',
        '\t\t\t\t"echo one",',
        '\t\t\t\t"echo two"',
        "\t\t\t],",
        '\t\t\t"type": "ExecuteScript"',
        "\t\t},",
        '\t\t"done": {"type": "Success", "mapping": {"file": "done.ctl"}}',
        "\t},",
        '\t"edges": [',
        '\t\t{"to": "done", "from": "greet:0"}',
        "\t]",
        "}",
    ]
)


@pytest.fixture
def open_job(project, serve, browse):
    project.write("job.json", HAND_WRITTEN)
    project.write("done.ctl", "integer n = 1;\n")
    served = serve()
    return lambda path="job.json", role="admin": Designer(browse(served, f"#/jobs/{path}", role))


def on_disk(project):
    return (project / "job.json").read_bytes().decode()


def changed_lines(project):
    lines = difflib.ndiff(HAND_WRITTEN.split("\r\n"), on_disk(project).split("\r\n"))
    return [line.replace("\t", "") for line in lines if line[0] in "+-"]


def test_a_jobflow_is_built_run_mended_resumed_and_run_from_the_command_line(project, serve, browse):
    project.write("in/a.txt", "one\ntwo\n")
    designer = build_jobflow(browse(serve()), 'wc -l <"$FILE.old"')
    page, dialog = designer.page, designer.dialog
    designer.tab("Dictionary")
    designer.button("Add entry").click()
    designer.field("Name of entry 1").fill("lines")
    designer.press("Enter")
    designer.field("output of lines").check()
    designer.tab("Canvas")

    designer.button("Edit inputMapping").click()
    page.keyboard.type("$out.environment.FILE = $in.0.pth;")
    expect(dialog.locator(".problem-note")).to_contain_text("pth")
    expect(dialog.locator(".cm-lintRange-error")).to_contain_text("pth")
    expect(designer.node("count")).to_contain_text("1 error")
    designer.press("Backspace", "Backspace", "Backspace")
    page.keyboard.type("at")
    dialog.get_by_role("option", name="$in.0.path").first.click()
    page.keyboard.type(";")
    expect(dialog.locator(".problem-note")).to_have_count(0)
    designer.button("Done").click()

    designer.button("Edit outputMapping").click()
    designer.button("$in.result.stdOut").click()
    designer.button("New field of $out.0").click()
    expect(designer.button("$out.0.stdOut")).to_be_visible()
    designer.button("Done").click()
    designer.node("done").click()
    designer.button("Edit mapping").click()
    designer.button("$in.0.stdOut").drag_to(designer.button("$out.dictionary.lines"))
    designer.button("Done").click()
    designer.checked()
    expect(designer.problems).to_have_text("No problems")
    designer.save()

    assert json.loads(project.read("count.json"))["edges"] == [
        {"from": "list", "to": "count"},
        {"from": "count", "to": "done"},
        {"from": "count:error", "to": "failed"},
    ]

    designer.button("Run").click()
    designer.button("Start run").click()
    expect(run_status(page)).to_have_text("Failed")
    expect(designer.node("count")).to_contain_text("Failed")
    expect(page.get_by_role("alert")).to_contain_text("a.txt.old")
    page.get_by_role("link", name="Edit the job").click()
    designer.checked()
    designer.node("count").click()
    designer.write_code("script", 'wc -l <"$FILE"')
    designer.save()
    page.go_back()
    designer.button("Resume").click()
    expect(dialog.get_by_role("row", name="list")).to_contain_text("Reused")
    button(dialog, "Resume").click()
    expect(run_status(page)).to_have_text("Succeeded")
    expect(page.get_by_role("region", name="Output entries").get_by_role("definition")).to_have_text("2")

    assert json.loads(project.cli("run", "count.json", "--json").stdout)["dictionary"]["lines"].strip() == "2"


def test_looking_changes_nothing_and_an_edit_changes_its_own_lines(project, open_job):
    designer = open_job()
    expect(designer.field("description")).to_have_value("café <script>alert(1)</script>")
    designer.node("greet").click()
    designer.button("Edit script").click()
    designer.button("Done").click()
    for tab in ("Parameters", "Records", "JSON", "Canvas"):
        designer.tab(tab)
    expect(designer.button("Save")).to_be_disabled()
    designer.save()
    assert on_disk(project) == HAND_WRITTEN

    designer.write_code("script", "echo 1\necho two")
    designer.save()
    assert changed_lines(project) == ['- "echo one",', '+ "echo 1",']
    designer.press("Control+z")
    designer.node("done").click()
    designer.rename("end")
    designer.write_code("mapping", "integer n = 2;\n")
    expect(designer.dialog).to_have_count(0)
    designer.save()
    assert on_disk(project) == HAND_WRITTEN.replace('"done"', '"end"')
    assert project.read("done.ctl") == "integer n = 2;\n"

    designer.press("Control+z")
    designer.node("greet").click()
    designer.press("Shift+ArrowDown")
    designer.save()
    layout = '\t],\r\n\t"layout": {\r\n\t\t"greet": [40, 60],\r\n\t\t"done": [276, 40]\r\n\t}\r\n}'
    assert on_disk(project) == HAND_WRITTEN.removesuffix("\t]\r\n}") + layout


def test_insert_paste_delete_and_undo(project, open_job):
    designer = open_job()
    designer.drop("Sleep", *designer.edge_middle("greet:out>done:in"))
    expect(designer.edges).to_have_count(2)
    designer.press("Control+a", "Control+c", "Control+v")
    expect(designer.nodes).to_have_count(6)
    designer.press("ArrowUp", "e", "Delete")
    expect(designer.edges).to_have_count(3)
    designer.press("Control+z")
    designer.save()
    job = json.loads(on_disk(project)[1:])
    assert [(edge["from"], edge["to"]) for edge in job["edges"]] == [
        ("greet:0", "sleep"),
        ("sleep", "done"),
        ("greet2:0", "sleep2"),
        ("sleep2", "done2"),
    ]
    assert job["components"]["greet2"] == job["components"]["greet"]
    assert len({tuple(point) for point in job["layout"].values()}) == 6

    designer.press("Control+z", "Control+z")
    designer.save()
    assert on_disk(project) == HAND_WRITTEN
    designer.press("Control+Shift+z")
    expect(designer.nodes).to_have_count(3)
    designer.drop("Filter", 500, 600)
    designer.drag(designer.node("filter"), *designer.edge_middle("greet:out>sleep:in"))
    expect(designer.page.locator('[data-id="filter:out>sleep:in"]')).to_be_attached()


def test_the_json_tab_and_the_disk_stay_in_step_with_the_canvas(project, open_job):
    designer = open_job()
    page = designer.page
    designer.tab("JSON")
    designer.press("Control+End")
    page.keyboard.type("x")
    expect(designer.problems).to_contain_text("not valid JSON")
    expect(designer.nodes).to_have_count(2)
    designer.press("Backspace")
    expect(designer.button("Save")).to_be_disabled()

    project.write("job.json", theirs := HAND_WRITTEN.replace("greet", "hello"))
    expect(designer.node("hello")).to_be_visible()
    expect(designer.field("JSON")).to_contain_text("hello:0")
    designer.field("JSON").fill(theirs[1:].replace("\r", "").replace("hello", "mine"))
    expect(designer.node("mine")).to_be_visible()
    project.write("job.json", HAND_WRITTEN)
    designer.press("Control+s")
    expect(page.get_by_text("has changed on disk")).to_be_visible()
    assert on_disk(project) == HAND_WRITTEN
    page.get_by_role("link", name="Jobs", exact=True).click()
    designer.button("Keep editing").click()
    designer.button("Overwrite the file").click()
    expect(page.get_by_text("has changed on disk")).to_have_count(0)
    assert on_disk(project) == HAND_WRITTEN.replace("greet", "mine")


def test_children_previews_records_and_a_viewer(project, open_job):
    project.write("in.csv", "id,name\n1,<b>Ann</b>\n")
    reader = {"type": "FlatFileReader", "fileURL": "in.csv"}
    project.job({"read": reader, "drop": {"type": "Trash"}}, "read > drop", name="child.json", kind="graph")
    project.job({"call": {"type": "ExecuteGraph", "jobURL": "child.json"}}, name="parent.json")
    designer = open_job("parent.json")
    designer.node("call").dblclick()
    designer.node("read").click()
    designer.button("Preview rows").click()
    expect(designer.dialog.get_by_role("cell")).to_have_text(["1", "<b>Ann</b>"])
    designer.press("Escape", "e")
    expect(designer.settings.get_by_role("cell")).to_have_text(["id", "string", "name", "string"])
    designer.button("Declare these fields as a record").click()
    designer.tab("Records")
    designer.field("type of id").fill("long")
    designer.field("Record name").fill("Person")
    designer.button("Run").click()
    designer.page.wait_for_url("**/#/run/child.json")
    saved = json.loads(project.read("child.json"))
    assert (saved["records"], saved["edges"][0]["record"]) == (
        {"Person": {"id": "long", "name": "string"}},
        "Person",
    )

    viewer = open_job("child.json", "viewer")
    viewer.node("read").click()
    viewer.press("Delete", "Shift+ArrowDown")
    expect(viewer.field("fileURL")).to_be_disabled()
    expect(viewer.nodes).to_have_count(2)
    for name in ("Save", "Run", "Preview rows"):
        expect(viewer.button(name)).to_have_count(0)


def test_a_dragged_selection_and_a_completed_function_outlast_the_session(project, open_job):
    designer = open_job()
    page = designer.page
    page.keyboard.down("Shift")
    page.mouse.move(260, 200)
    page.mouse.down()
    page.mouse.move(1000, 600, steps=4)
    page.mouse.up()
    page.keyboard.up("Shift")
    box = designer.node("greet").bounding_box()
    designer.drag(page.locator(".react-flow__nodesselection-rect"), box["x"] + 200, box["y"] + 200)
    designer.press("Escape")
    designer.node("greet").click()
    designer.button("Edit outputMapping").click()
    designer.button("New field of $out.0").click()
    page.keyboard.type("loud = upperC")
    designer.dialog.get_by_role("option", name="upperCase").click()
    page.keyboard.type('("a");')
    designer.button("Done").click()

    page.context.clear_cookies()
    designer.field("Name").fill("admin1")
    designer.field("Password").fill(PASSWORD)
    designer.press("Enter")
    expect(designer.dialog).to_have_count(0)
    designer.save()
    job = json.loads(on_disk(project)[1:])
    assert job["components"]["greet"]["outputMapping"] == '$out.0.loud = upperCase("a");'
    assert job["layout"]["greet"][1] == job["layout"]["done"][1] > 100
