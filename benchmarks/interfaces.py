"""Each workload through each interface, at its usual size and ten times that.

Usage: python benchmarks/interfaces.py [WORKLOAD...]. It needs the `server` extra, and Chromium on PATH.
Every job ends with a step that fails, so that its resume replays all the rest. A cell holds the seconds at the
usual size, then at ten times that.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from playwright.sync_api import Page, sync_playwright
from timing import JOBFLOW, is_chosen, precompile, print_heading, print_row, process
from workloads import WORKLOADS

import jobflow

LAST_STEP = {"type": "ExecuteScript", "script": "test -e fixed", "phase": 9}
COLUMNS = ("Python", "run", "HTTP", "check", "resume", "show", "diagram", "Run page", "Designer")


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


@contextmanager
def project(name: str, size: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        job = WORKLOADS[name][2](root, size)
        job["components"]["last"] = LAST_STEP
        (root / "jobflow.toml").touch()
        (root / "job.json").write_text(json.dumps(job, indent=1))
        yield root


def expect_last_step(error: str | None) -> None:
    if "> last (ExecuteScript)" not in (error or ""):
        sys.exit(f"The job did not get to its last step: {error}")


def from_python(root: Path) -> dict[str, float]:
    """In a process that has its imports behind it."""
    return {"Python": seconds(lambda: expect_last_step(jobflow.run(root / "job.json").error))}


def from_command_line(root: Path) -> dict[str, float]:
    def run() -> None:
        done = subprocess.run([JOBFLOW, "run", "job.json", "--json"], cwd=root, capture_output=True)
        expect_last_step(json.loads(done.stdout)["error"])

    times = {"run": seconds(run)}
    (root / "fixed").touch()
    for command, subject in (("check", "job.json"), ("resume", 1), ("show", 1), ("diagram", "job.json")):
        times[command] = seconds(process(JOBFLOW, command, subject, cwd=root))
    return times


def from_server(root: Path, page: Page) -> dict[str, float]:
    token = process(JOBFLOW, "tokens", "add", "timing", "--role", "admin", cwd=root)().strip()
    command = [JOBFLOW, "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line.strip() for line in server.stdout if "/login?token=" in line)
            url = link.partition("/login")[0]
            with httpx.Client(
                base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60
            ) as client:
                times = {"HTTP": seconds(lambda: run_over_http(client))}
            page.goto(link)
            for column, route in (("Run page", "runs/1"), ("Designer", "jobs/job.json")):
                page.goto("about:blank")
                times[column] = seconds(lambda route=route: draw(page, f"{url}/#/{route}"))
            page.goto("about:blank")
            return times
        finally:
            server.terminate()


def run_over_http(client: httpx.Client) -> None:
    client.post("/api/runs", json={"job": "job.json"}).raise_for_status()
    while (run := client.get("/api/runs/1").json()).get("status") in (None, "RUNNING"):
        time.sleep(0.05)
    expect_last_step(run["error"])


def draw(page: Page, url: str) -> None:
    page.goto(url)
    # All that are in view come at once, and a large job draws no others.
    page.wait_for_function("() => document.querySelector('.react-flow__node')")


def measure(name: str, size: int, page: Page) -> dict[str, float]:
    times = {}
    for interface in (from_python, from_command_line, lambda root: from_server(root, page)):
        with project(name, size) as root:
            times |= interface(root)
    return times


def main() -> None:
    precompile()
    print_heading("Workload", *COLUMNS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page()
        for name, (usual, unit, _) in WORKLOADS.items():
            if is_chosen(name):
                with project(name, usual // 10) as root:
                    from_python(root)
                small, large = measure(name, usual, page), measure(name, usual * 10, page)
                cells = (f"{small[column]:.2f}, {large[column]:.2f}" for column in COLUMNS)
                print_row(f"{name}: {usual:,} {unit}", *cells)


if __name__ == "__main__":
    main()
