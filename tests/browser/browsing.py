"""The `browse` fixture: pages of a real server in the Chromium on PATH."""

import os
import shutil

import pytest

LAPTOP = {"width": 1366, "height": 768}


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session: Playwright keeps an event loop running, which other tests must not meet."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium):
    """`browse(served, "#/jobs", role="admin")` gives a page that is logged in; with `role=None`, one that is not.

    The test fails if a script on the page throws, or if the page asks another server for anything.
    """
    from tests.server.serving import PASSWORD

    contexts, faults = [], []

    def open_page(served, address="", role="admin", theme="light"):
        context = chromium.new_context(
            base_url=served.url,
            viewport=LAPTOP,
            color_scheme=theme,
            permissions=["clipboard-read", "clipboard-write"],
        )
        contexts.append(context)
        context.set_default_timeout(20_000)
        context.on("weberror", lambda event: faults.append(event.error.stack))
        context.on("request", lambda asked: asked.url.startswith(served.url) or faults.append(asked.url))
        if role:
            name = served.add_user(role, f"{role}{len(contexts)}")
            assert context.request.post("/api/login", data={"name": name, "password": PASSWORD}).ok
        page = context.new_page()
        page.goto(f"/{address}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
