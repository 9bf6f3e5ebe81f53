import json

from playwright.sync_api import expect

from tests.browser.designing import Designer


def test_a_job_written_in_place_is_built_on_the_canvas(project, serve, browse):
    project.write("in/a.txt", "")
    project.job({"intake": {"type": "ProcessFiles", "incomingURL": "in", "archiveURL": "done"}})
    designer = Designer(browse(serve(), "#/jobs/job.json"))
    designer.node("intake").click()
    designer.button("Write a job here").click()
    expect(designer.nodes).to_have_count(0)
    designer.press("Control+z")
    designer.node("intake").click()
    designer.button("Write a job here").click()
    expect(designer.nodes).to_have_count(0)
    designer.add("ExecuteScript")
    designer.rename("note")
    designer.write_code("script", 'echo "$FILE" > seen')
    designer.button("Edit inputMapping").click()
    expect(designer.button("New field of $out.environment")).to_be_visible()
    designer.dialog.get_by_role("textbox").fill("$out.environment.FILE = dictionary.nme;")
    expect(designer.node("note")).to_contain_text("1 error")
    designer.dialog.get_by_role("textbox").fill("$out.environment.FILE = dictionary.name;")
    designer.button("Done").click()
    designer.tab("Parameters")
    designer.button("Add parameter").click()
    designer.page.keyboard.type("DAY\n")
    designer.button("job.json").click()
    designer.node("intake").dblclick()
    expect(designer.node("note")).to_be_visible()
    designer.save()
    job = json.loads(project.read("job.json"))
    assert ("parameters" in job, job["components"]["intake"]["job"]["parameters"]) == (False, {"DAY": ""})
    project.succeed()
    assert project.lines("seen") == ["a.txt"]


def test_forms_previews_and_escape(project, serve, browse):
    project.write("sales-01.csv", "id,city\n1,Brno\n")
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "sales-${DAY}.csv"},
        "load": {"type": "DatabaseWriter"},
        "script": {"type": "ExecuteScript"},
    }
    project.graph(components, "read > load", parameters={"DAY": {"required": True}})
    designer = Designer(browse(serve(), "#/jobs/job.json"))
    designer.node("load").click()
    for name in ("table", "mode", "key", "createTable"):
        expect(designer.field(name)).to_be_visible()
    designer.node("read").click()
    designer.button("Preview rows").click()
    designer.field("DAY").fill("01")
    designer.press("Enter")
    expect(designer.dialog).to_contain_text("Brno")
    designer.button("Declare a record").click()
    designer.save()
    job = json.loads(project.read("job.json"))
    assert (job["records"], job["edges"][0]["record"]) == (
        {"Record": {"id": "long", "city": "string"}},
        "Record",
    )
    designer.node("script").click()
    for keys in (["x"], ["Control+a"]):
        designer.button("Edit script").click()
        expect(designer.dialog.get_by_role("textbox")).to_be_focused()
        designer.press(*keys, "Escape")
        expect(designer.dialog).to_have_count(0)
    designer.field("Find a component").fill("Unconverted")
    expect(designer.page.get_by_text("No matches")).to_be_visible()


def test_triggers_and_a_deadline_are_set_in_forms(project, serve, browse):
    project.job({"done": {"type": "Success"}})
    served = serve()
    designer = Designer(browse(served, "#/jobs/job.json"))
    designer.button("Add webhook to triggers").click()
    designer.button("Add cron to triggers").click()
    designer.field("triggers 2 cron").fill("")
    designer.field("triggers 2 cron").fill("0 25 * * *")
    expect(designer.settings.locator(".list-item").last).to_contain_text("25")
    designer.button("Remove triggers 1").click()
    designer.field("triggers 1 cron").fill("30 2 29 2 *")
    designer.settings.get_by_text("More", exact=True).click()
    designer.field("triggers 1 missed").select_option("none")
    designer.field("expectBy time").fill("06:00")
    designer.save()
    job = json.loads(project.read("job.json"))
    assert (job["triggers"], job["expectBy"]) == ([{"cron": "30 2 29 2 *", "missed": "none"}], "06:00")
    designer.field("expectBy timeZone").fill("Asia/Tokyo")
    designer.save()
    assert json.loads(project.read("job.json"))["expectBy"] == {"time": "06:00", "timeZone": "Asia/Tokyo"}
    designer.page.get_by_role("link", name="Schedule").click()
    expect(designer.page.get_by_role("region", name="job.json")).to_contain_text("30 2 29 2 *")


def test_a_large_job_draws_what_is_in_view_and_pans_to_a_linked_component(project, serve, browse):
    components = {f"s{number}": {"type": "Sleep", "delay": "1ms"} for number in range(250)}
    project.job(components, " > ".join(components))
    designer = Designer(browse(serve(), "#/jobs/job.json?component=s249"))
    expect(designer.node("s249")).to_be_in_viewport()
    expect(designer.node("s0")).to_have_count(0)
