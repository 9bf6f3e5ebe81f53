"""Users, tokens, passwords, and what each role is offered."""

from playwright.sync_api import expect

from tests.browser.looking import button, dialog
from tests.server.serving import PASSWORD


def log_in(served, name, password):
    return served.anonymous().post("/api/login", json={"name": name, "password": password})


def test_an_admin_manages_users_and_tokens_and_that_is_recorded(serve, browse):
    served = serve()
    page = browse(served, "#/users")
    button(page, "Add a user").click()
    dialog(page).get_by_label("Name").fill("ann")
    dialog(page).get_by_label("Password").fill("short")
    page.keyboard.press("Enter")
    expect(dialog(page).get_by_role("alert")).to_contain_text("characters")
    dialog(page).get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    ann = page.get_by_role("row", name="ann")
    button(ann, "Change role").click()
    dialog(page).get_by_label("Role").select_option("operator")
    button(page, "Save").click()
    expect(ann).to_contain_text("operator")
    assert log_in(served, "ann", PASSWORD).json()["role"] == "operator"
    button(ann, "Remove").click()
    button(dialog(page), "Remove").click()
    expect(ann).to_have_count(0)

    button(page, "Create a token").click()
    dialog(page).get_by_label("Name").fill("monitor")
    page.keyboard.press("Enter")
    client = served.anonymous(headers={"Authorization": f"Bearer {page.get_by_label('Copy').input_value()}"})
    assert client.get("/api/me").json()["role"] == "viewer"
    button(page, "Revoke").click()
    button(dialog(page), "Revoke").click()
    expect(page.get_by_text("No tokens yet")).to_be_visible()
    assert client.get("/api/me").status_code == 401

    page.get_by_role("link", name="Activity").click()
    page.get_by_role("row", name="remove-user").get_by_role("link", name="ann").click()
    expect(page.locator("tbody td:nth-child(3)")).to_have_text(["remove-user", "set-role", "add-user"])


def test_a_viewer_changes_only_their_own_password(project, serve, browse):
    project.job({"done": {"type": "Success"}})
    served = serve()
    page = browse(served, "#/run/job.json", role="viewer")
    expect(page.get_by_role("status")).to_contain_text("needs the role operator")
    page.goto("/#/users")
    expect(page.get_by_role("status")).to_contain_text("needs the role admin")
    page.get_by_role("link", name="viewer1").click()
    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password").fill("another password")
    page.get_by_label("Repeat it").fill("another passwort")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("differ")
    page.get_by_label("Repeat it").fill("another password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("is changed")
    assert log_in(served, "viewer1", "another password").is_success


def test_an_operator_picks_a_profile_but_cannot_set_the_parameters_of_the_project(project, serve, browse):
    project.write(
        "jobflow.toml", '[parameters]\nTARGET = "test"\n[profiles.live.parameters]\nTARGET = "live"'
    )
    done = {"type": "Success", "mapping": 'dictionary.went = dictionary.load + " to ${TARGET}";'}
    entries = {"load": {"input": True, "required": True}, "went": {"output": True}}
    project.job({"input": {"type": "GetJobInput"}, "done": done}, "input > done", dictionary=entries)
    page = browse(serve(), "#/run/job.json", role="operator")
    page.get_by_label("load").fill("coal")
    page.get_by_label("Profile").select_option("live")
    expect(page.get_by_label("TARGET")).to_have_value("live")
    expect(page.get_by_label("TARGET")).to_be_disabled()
    button(page, "Start run").click()
    expect(page.get_by_role("region", name="Output entries")).to_contain_text("coal to live")
    page.goto("/#/users")
    expect(page.get_by_role("status")).to_contain_text("needs the role admin")
