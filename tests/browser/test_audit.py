"""The lists of runs and files, and the schedule."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.browser.looking import button, details
from tests.projects import wait_until

NEW_YEAR_2024 = 1_704_067_200


def add_runs(project, count, seconds_apart):
    """Copies of run 1, of which every third is other.json's and every tenth has failed."""
    with closing(sqlite3.connect(project / ".jobflow/journal.sqlite")) as journal, journal:
        journal.execute(
            """
            WITH RECURSIVE counted(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counted WHERE n + 1 < :count)
            INSERT INTO runs (job, status, start_time, end_time, kind, definition, seed, parameters, inputs, watermarks)
            SELECT iif(n % 3, job, 'other.json'), iif(n % 10, status, 'ERROR'), :start + n * :apart,
                :start + n * :apart + 60 + n * n % 17, kind, definition, seed, parameters, inputs, watermarks
            FROM counted, runs WHERE id = 1 ORDER BY n
            """,
            {"count": count, "start": NEW_YEAR_2024, "apart": seconds_apart},
        )


def test_runs_are_filtered_and_paged_by_the_address(project, serve, browse):
    project.write("jobflow.toml", 'timeZone = "Asia/Tokyo"')
    project.job({"done": {"type": "Success"}})
    project.succeed()
    add_runs(project, 100_000, 3600)
    page = browse(serve(), "#/runs", role="viewer")
    ids = page.locator("tbody td:first-child")
    expect(ids.first).to_have_text("100001")
    expect(page.locator("tbody tr").first).to_contain_text("command line")
    button(page, "Older").click()
    expect(ids.first).to_have_text("99951")
    page.reload()
    expect(ids.first).to_have_text("99951")
    button(page, "Newer").click()
    expect(ids.first).to_have_text("100001")

    page.get_by_label("Job").select_option("other.json")
    expect(page.locator(".chart circle")).to_have_count(200)
    page.get_by_label("Status").select_option("Failed")
    expect(ids.first).to_have_text("99992")
    page.get_by_label("From").fill("2024-01-02")
    page.wait_for_url("**since=*")
    page.get_by_label("To", exact=True).fill("2024-01-03")
    expect(ids).to_have_text(["62", "32"])
    page.reload()
    expect(page.locator("tbody time")).to_have_text(["2024-01-03 21:00:00", "2024-01-02 15:00:00"])
    expect(page.get_by_label("From")).to_have_value("2024-01-02")
    page.get_by_label("Status").select_option("Dead")
    expect(page.get_by_text("No run matches")).to_be_visible()
    page.get_by_role("link", name="Clear filters").click()
    expect(ids.first).to_have_text("100001")
    page.goto("/#/runs/200000")
    expect(page.get_by_role("alert")).to_contain_text("There is no run 200000")


def test_a_file_leads_to_its_history_and_on_to_the_step(project, serve, browse):
    for name in ("orders.csv", "<b>returns.csv"):
        project.write(f"in/{name}", "id\n1\n")
    child = {"components": {"load": {"type": "ExecuteScript", "script": "echo loaded"}}}
    project.job({"intake": {"type": "ProcessFiles", "incomingURL": "in", "archiveURL": "done", "job": child}})
    project.succeed()
    page = browse(serve(), "#/files", role="viewer")
    expect(page.get_by_role("link", name=".csv")).to_have_text(["orders.csv", "<b>returns.csv"])
    page.get_by_label("Find a file").press_sequentially("orders")
    expect(page.get_by_role("link", name=".csv")).to_have_text(["orders.csv"])
    expect(page.get_by_label("Find a file")).to_have_value("orders")
    page.get_by_role("link", name="orders.csv").click()
    page.get_by_role("link", name="load").click()
    expect(details(page).get_by_role("region", name="Result")).to_contain_text("loaded")
    page.get_by_role("navigation", name="Breadcrumb").get_by_role("link", name="job.json").click()
    expect(details(page).get_by_role("link", name=".csv")).to_have_text(["<b>returns.csv", "orders.csv"])


def test_an_operator_pauses_one_trigger_and_then_all(project, serve, browse):
    triggers = [{"name": "leap", "cron": "0 2 29 2 *"}, {"name": "push", "webhook": "orders"}]
    project.job({"done": {"type": "Success"}}, triggers=triggers)
    project.job({"what": {"type": "NoSuchType"}}, name="broken.json", triggers=triggers[:1])
    served = serve()
    served.ended(wait_for_firing(served))
    page = browse(served, "#/schedule", role="operator")
    expect(page.get_by_role("region", name="broken.json")).to_contain_text("NoSuchType")
    leap, push = (
        page.get_by_role("region", name="job.json").get_by_role("row", name=n) for n in ("leap", "push")
    )
    expect(leap).to_contain_text("-02-29 02:00:00")
    expect(push).to_contain_text("Succeeded")
    button(leap, "Pause").click()
    expect(leap).to_contain_text("by operator")
    expect(push).not_to_contain_text("Paused")
    button(page, "Pause all").click()
    expect(push).to_contain_text("Paused")
    assert served.get("/api/schedule")["pause"]

    viewer = browse(served, "#/schedule", role="viewer")
    expect(viewer.get_by_role("status")).to_contain_text("The whole schedule is paused")
    expect(viewer.get_by_role("button", name="pause")).to_have_count(0)
    button(page, "Unpause all").click()
    expect(push).not_to_contain_text("Paused")
    expect(leap).to_contain_text("Paused")


def wait_for_firing(served):
    served.client("operator").post("/api/webhooks/orders").raise_for_status()
    return wait_until(lambda: served.get("/api/schedule/firings")["items"][0]["runId"])
