"""Starting runs, and looking at them on the canvas."""

import re

from playwright.sync_api import expect

from tests.browser.looking import button, details, dialog, edge, node, run_status
from tests.projects import wait_until

MARKUP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
HOLD = "touch held; while [ ! -e go ]; do sleep 0.05; done"


def script(text, **settings):
    return {"type": "ExecuteScript", "script": text, **settings}


def test_a_run_is_started_watched_fixed_and_resumed(project, serve, browse):
    def write(last):
        parameters = {"COUNT": {"type": "integer", "default": 1}, "KEY": {"required": True, "secure": True}}
        components = {"first": script(f"echo $COUNT >> done; {HOLD}"), "second": script(last)}
        project.job(components, "first > second", parameters=parameters)

    write("echo no such table >&2; exit 3")
    page = browse(serve(), "#/run/job.json", role="operator")
    page.get_by_label("COUNT").fill("many")
    page.get_by_label("KEY").fill("hunter2-secret")
    button(page, "Start run").click()
    expect(page.get_by_role("alert")).to_contain_text('"many" is not a valid integer')
    page.get_by_label("COUNT").fill("7")
    page.keyboard.press("Enter")

    expect(node(page, "first")).to_contain_text("Running")
    expect(node(page, "second")).to_contain_text("Waiting")
    project.write("go", "")
    expect(node(page, "second")).to_contain_text("Failed")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("job.json › second.*no such table", re.S))

    write("echo mended >> done")
    page.get_by_role("tab", name="JSON").click()
    expect(page.locator("pre")).to_contain_text("exit 3")
    button(page, "Resume").click()
    expect(button(dialog(page), "Resume")).to_be_disabled()
    dialog(page).get_by_label("KEY").fill("hunter2-secret")
    expect(dialog(page).get_by_role("row", name="first")).to_contain_text("Reused")
    expect(dialog(page).get_by_role("row", name="second")).to_contain_text("Runs")
    button(dialog(page), "Resume").click()
    expect(run_status(page)).to_have_text("Succeeded")
    expect(page.locator("pre")).to_contain_text("mended")
    assert project.lines("done") == ["7", "mended"]
    page.get_by_role("tab", name="Timeline").click()
    expect(page.locator(".timeline")).to_contain_text(["Attempt 1", "Attempt 2"])
    page.get_by_role("link", name="Activity").click()
    expect(page.get_by_role("row", name="start")).to_contain_text("run 1")
    assert b"hunter2" not in project.stored_bytes()


def test_a_viewer_sees_tokens_steps_and_logs_as_text(project, serve, browse):
    say = script("true", inputMapping="printLog(info, $in.0.text); $out.0.stdIn = $in.0.text;")
    dictionary = {"text": {"input": True}, "big": {"type": "long", "input": True}}
    project.job({"input": {"type": "GetJobInput"}, "say": say}, "input > say", dictionary=dictionary)
    project.succeed(dictionary={"text": MARKUP, "big": 2**63 - 1})
    (project / "job.json").unlink()
    page = browse(serve(), "#/runs/1", role="viewer")
    edge(page, "input:out>say:in").click(force=True)
    expect(details(page)).to_contain_text("1 token passed")
    expect(details(page).get_by_role("definition")).to_have_text([MARKUP, str(2**63 - 1)])
    node(page, "say").click()
    details(page).get_by_role("row", name="Succeeded").click()
    expect(page.get_by_role("region", name="Input")).to_contain_text(MARKUP)
    expect(page.get_by_role("region", name="Result")).to_contain_text("exitValue")
    page.get_by_role("tab", name="Log").click()
    expect(page.get_by_role("log")).to_contain_text(MARKUP)
    assert page.evaluate("window.ran") is None
    expect(page.locator("main img, main script")).to_have_count(0)


def test_a_long_log_opens_at_its_end(project, serve, browse):
    mapping = 'for (integer i = 1; i <= 700; i++) { printLog(info, "line " + i + "."); }'
    project.job({"say": script("true", inputMapping=mapping)})
    project.succeed()
    page = browse(serve(), "#/runs/1?tab=Log", role="viewer")
    expect(page.get_by_text("line 700.")).to_be_in_viewport()
    button(page, "Read from the start").click()
    expect(page.get_by_text("line 1.")).to_be_in_viewport()
    button(page, "Later").click()
    expect(page.get_by_text("line 501.")).to_be_in_viewport()


def test_the_failure_leads_into_child_runs_and_the_breadcrumb_back(project, serve, browse):
    inner = {"components": {"boom": script("echo out of ink >&2; exit 1")}}
    project.job({"inner": {"type": "ExecuteJobflow", "job": inner}}, name="child.json")
    project.job({"outer": {"type": "ExecuteJobflow", "jobURL": "child.json"}})
    project.fail()
    page = browse(serve(), "#/runs/1", role="operator")
    node(page, "outer").dblclick()
    expect(node(page, "inner")).to_contain_text("Failed")
    expect(button(page, "Resume")).to_have_count(0)
    breadcrumb = page.get_by_role("navigation", name="Breadcrumb")
    breadcrumb.get_by_role("link", name="job.json").click()
    expect(details(page).get_by_role("link", name="run 2")).to_be_visible()
    expect(page.get_by_role("link", name="Open the job")).to_have_attribute(
        "href", "#/jobs/child.json?component=inner"
    )
    page.get_by_role("alert").get_by_role("link", name="boom").click()
    expect(node(page, "boom")).to_contain_text("Failed")
    expect(breadcrumb.get_by_role("link")).to_have_text(["Runs", "job.json", "child.json"])


def test_an_operator_cancels_a_queued_run_and_kills_a_live_one(project, serve, browse):
    project.job({"hold": script(HOLD)})
    served = serve("--max-runs", 1)
    served.start()
    queued = served.start()
    viewer = browse(served, "#/runs", role="viewer")
    expect(viewer.get_by_role("region", name="Queue")).to_contain_text("Queued")
    expect(button(viewer, "Cancel")).to_have_count(0)
    viewer.get_by_role("row", name="Running").click()
    expect(node(viewer, "hold")).to_contain_text("Running")
    expect(button(viewer, "Kill")).to_have_count(0)

    page = browse(served, "#/runs", role="operator")
    button(page, "Cancel").click()
    expect(page.get_by_role("region", name="Queue")).to_have_count(0)
    assert served.get(f"/api/queue/{queued['id']}")["state"] == "CANCELLED"
    page.get_by_role("row", name="Running").click()
    button(page, "Kill").click()
    button(dialog(page), "Kill").click()
    expect(run_status(page)).to_have_text("Aborted")
    expect(node(viewer, "hold")).to_contain_text("Aborted")
    expect(button(viewer, "Resume")).to_have_count(0)


def test_a_run_that_waits_its_turn_opens_when_it_starts(project, serve, browse):
    project.job({"hold": script(HOLD)})
    served = serve("--max-runs", 1)
    served.start()
    page = browse(served, "#/run/job.json", role="operator")
    button(page, "Start run").click()
    expect(page.get_by_role("status")).to_contain_text("waits in the queue")
    project.write("go", "")
    expect(run_status(page)).to_have_text("Succeeded")
    assert page.url.endswith("#/runs/2")


def test_resume_asks_about_a_step_in_doubt(project, serve, browse):
    project.job(
        {"pay": script(f"echo paid >> done; {HOLD}"), "tell": script("echo told >> done")}, "pay > tell"
    )
    process = project.start("run", "job.json")
    wait_until((project / "held").exists)
    process.kill()
    process.wait()
    page = browse(serve(), "#/runs/1", role="operator")
    expect(run_status(page)).to_have_text("Dead")
    button(page, "Resume").click()
    expect(dialog(page).get_by_role("status")).to_contain_text("job.json > pay")
    expect(button(dialog(page), "Resume")).to_be_disabled()
    dialog(page).get_by_label("Steps in doubt").select_option("skip")
    button(dialog(page), "Resume").click()
    expect(run_status(page)).to_have_text("Succeeded")
    assert project.lines("done") == ["paid", "told"]


def test_resume_starts_from_a_chosen_component_with_other_values(project, serve, browse):
    components = {"a": script("echo a >> done"), "b": script("echo b >> done"), "c": script("exit $CODE")}
    project.job(components, "a > b > c", parameters={"CODE": "0"})
    project.fail(parameters={"CODE": "1"})
    page = browse(serve(), "#/runs/1", role="operator")
    button(page, "Resume").click()
    dialog(page).get_by_label("Start from").select_option("b")
    dialog(page).get_by_text("Change values").click()
    dialog(page).get_by_label("CODE").fill("0")
    expect(dialog(page).get_by_role("row", name="forced")).to_contain_text(["b", "c"])
    button(dialog(page), "Resume").click()
    expect(run_status(page)).to_have_text("Succeeded")
    assert project.lines("done")[-2:] == ["b", "b"]


def test_polling_stops_in_a_hidden_tab_and_after_the_end(project, serve, browse):
    project.job({"hold": script(HOLD)})
    served = serve()
    served.start()
    page = browse(served, "#/runs/1", role="viewer")
    expect(node(page, "hold")).to_contain_text("Running")
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    def is_quiet():
        asked.clear()
        page.wait_for_timeout(1200)
        return not asked

    hide = "hidden => Object.defineProperty(document, 'hidden', {value: hidden, configurable: true})"
    page.evaluate(hide, True)
    wait_until(is_quiet)
    project.write("go", "")
    page.evaluate(hide, False)
    expect(run_status(page)).to_have_text("Succeeded")
    wait_until(is_quiet)


def test_a_run_from_elsewhere_appears_and_is_resumed_without_repeating_its_appends(project, serve, browse):
    def write_day(**settings):
        read = {"type": "FlatFileReader", "fileURL": "${DAY}.csv", **settings}
        write = {"type": "FlatFileWriter", "fileURL": "all.csv", "append": True, "header": False}
        project.graph(
            {"read": read, "write": write}, "read > write", name="day.json", parameters={"DAY": "a"}
        )

    write_day()
    project.write("a.csv", "n\n1\n")
    days = {
        day: {"type": "ExecuteGraph", "jobURL": "day.json", "jobParameters": {"DAY": day}} for day in "ab"
    }
    project.job(days, "a > b")
    page = browse(serve(), "#/runs")
    expect(page.get_by_text("Nothing has run")).to_be_visible()
    project.fail()
    page.get_by_role("link", name="1", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("day.json [")
    project.write("b.csv", "n\n2\n")
    write_day(nullValues=["-"])
    button(page, "Resume").click()
    page.get_by_label("Keep finished steps").check()
    expect(dialog(page)).to_contain_text("Edited since it ran: day.json › read › nullValues")
    expect(dialog(page).get_by_role("row")).to_have_text(
        [re.compile("Component"), "aReused · 1", "bRuns · 1failed"]
    )
    button(page.get_by_role("dialog"), "Resume").click()
    expect(run_status(page)).to_have_text("Succeeded")
    assert project.lines("all.csv") == ["1", "2"]
    node(page, "b").click()
    expect(details(page).get_by_role("row")).to_contain_text(["Status", "Succeeded"])
    expect(details(page).get_by_role("row")).to_have_count(2)
    page.get_by_label("Show steps that a resume replaced").check()
    expect(details(page).get_by_role("row")).to_contain_text(["Failed, replaced", "Succeeded"])
    page.get_by_role("tab", name="Log").click()
    expect(page.get_by_text("Attempt 2 succeeded")).to_be_visible()
    expect(page.locator("[data-level=error]")).to_have_attribute("data-earlier", "true")
