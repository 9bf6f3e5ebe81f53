"""How long the designer takes to open a job of 300 components, and how smoothly one is dragged.

Usage: python benchmarks/designer.py. It needs Chromium on PATH, and draws without a GPU.
"""

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from timing import JOBFLOW, precompile

CHAINS, LENGTH = 20, 15
ROUNDS = 5
DRAG_STEPS = 120

RECORD_FRAMES = """() => {
    window.frameTimes = [];
    const note = (time) => { window.frameTimes.push(time); requestAnimationFrame(note); };
    requestAnimationFrame(note);
}"""
IS_DRAWN = """([nodes, edges]) =>
    document.querySelectorAll(".react-flow__node").length === nodes &&
    document.querySelectorAll(".react-flow__edge").length === edges"""
IS_CHECKED = """() => document.querySelector('.problems[aria-busy="false"]')"""


def large_job(*, with_layout: bool) -> dict[str, object]:
    """Chains of scripts, each with a mapping of its own."""
    places = {f"s{row}_{n}": [240 * n, 110 * row] for row in range(CHAINS) for n in range(LENGTH)}
    components = {
        id: {
            "type": "ExecuteScript",
            "script": "true",
            "outputMapping": f'$out.0.{id} = $in.result.stdOut + "!";',
        }
        for id in places
    }
    edges = [
        {"from": f"s{row}_{n - 1}", "to": f"s{row}_{n}"} for row in range(CHAINS) for n in range(1, LENGTH)
    ]
    job = {"kind": "jobflow", "components": components, "edges": edges}
    return job | {"layout": places} if with_layout else job


def seconds_to_open(page: Page, url: str, name: str) -> tuple[float, float]:
    """From a click in a freshly loaded list of jobs until all is drawn, and until it is checked too."""
    page.goto("about:blank")
    page.goto(url)
    link = page.get_by_role("link", name=name, exact=True)
    link.hover()
    start = time.perf_counter()
    link.dispatch_event("click")
    page.wait_for_function(IS_DRAWN, arg=[CHAINS * LENGTH, CHAINS * (LENGTH - 1)])
    drawn = time.perf_counter() - start
    page.wait_for_function(IS_CHECKED)
    return drawn, time.perf_counter() - start


def frame_gaps_in_a_drag(page: Page) -> list[float]:
    node = page.locator('.react-flow__node[data-id="s10_7"]')
    node.hover()
    start = node.bounding_box()
    page.mouse.down()
    page.mouse.move(start["x"] + 30, start["y"] + 20)
    page.evaluate(RECORD_FRAMES)
    page.mouse.move(start["x"] + 300, start["y"] + 150, steps=DRAG_STEPS)
    times = page.evaluate("window.frameTimes")
    page.mouse.up()
    assert node.bounding_box()["x"] > start["x"] + 200, "the component did not follow the pointer"
    return [later - earlier for earlier, later in pairwise(times)]


def measure(link: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(link)
        url = page.url
        print(f"First job after the server starts: {seconds_to_open(page, url, 'placed.json')[0]:.2f} s")
        for name, label in (("unplaced.json", "without a layout"), ("placed.json", "with a layout")):
            rounds = [seconds_to_open(page, url, name) for _ in range(ROUNDS)]
            drawn, checked = map(statistics.median, zip(*rounds, strict=True))
            print(f"{CHAINS * LENGTH} components {label}: drawn in {drawn:.2f} s, checked in {checked:.2f} s")
        gaps = frame_gaps_in_a_drag(page)
        slow = statistics.quantiles(gaps, n=20)[-1]
        print(f"Dragging: a frame every {statistics.median(gaps):.0f} ms, and 95% within {slow:.0f} ms")


def main() -> None:
    precompile()
    with tempfile.TemporaryDirectory() as folder:
        for name, with_layout in (("placed.json", True), ("unplaced.json", False)):
            Path(folder, name).write_text(json.dumps(large_job(with_layout=with_layout), indent=2))
        command = [JOBFLOW, "serve", "--port", "0"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                measure(next(line.strip() for line in server.stdout if "/login?token=" in line))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
