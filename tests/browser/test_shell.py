from playwright.sync_api import expect

from tests.server.serving import PASSWORD


def test_a_user_logs_in_sees_the_jobs_and_logs_out(project, serve, browse):
    (project / "night.json").write_text('{"kind": "jobflow"}')
    served = serve()
    page = browse(served, role=None)
    page.get_by_label("Name").fill(served.add_user("viewer"))
    page.get_by_label("Password").fill("not the password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="night.json")).to_be_visible()
    expect(page.get_by_role("button", name="New job")).to_have_count(0)
    expect(page.get_by_role("link", name="Users")).to_have_count(0)
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_role("button", name="Log in")).to_be_visible()


def test_the_link_logs_in_and_the_chosen_theme_is_kept(serve, browse):
    served = serve()
    page = browse(served, role=None, theme="dark")
    page.goto(served.link)
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 27)")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.get_by_role("button", name="New job")).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
