import os
import pty
import re
import termios
from contextlib import suppress

TRANSFER = """
import time
from jobflow.api import Action

class Transfer(Action):
    def work(self, step):
        step.progress(5_000_000, 20_000_000)
        while not (step.project.root / "go").exists():
            time.sleep(0.02)
        step.log("sent [bold]it[/bold] \\x1b]0;title\\x07")
        return {}
"""


def on_terminal(project, *, rows=24, until="", env=None):
    """All that a run writes to a terminal. The file "go" appears once `until` has been shown."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, 100))
    env = {"TERM": "xterm", "NO_COLOR": "1", "PYTHONUTF8": "1", "LINES": str(rows), **(env or {})}
    process = project.start("run", "job.json", stderr=theirs, env=env)
    os.close(theirs)
    written = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while chunk := terminal.read(65536):
            written += chunk
            if until.encode() in written:
                project.write("go", "")
    assert process.wait() == 0, written
    return written.decode()


def test_many_children_are_a_tree_that_fits_the_terminal(project):
    project.write("transfer.py", TRANSFER)
    project.job({"send": {"type": "Transfer"}}, name="child.json")
    make = {"type": "DataGenerator", "recordsNumber": 20, "generate": "$out.0.n = 1;"}
    each = {"type": "ExecuteJobflow", "jobURL": "child.json", "executorsNumber": 20}
    project.job({"make": make, "each": each}, "make > each")
    written = on_terminal(project, rows=9, until="19 more running")
    text = re.sub(r"\x1b\[[\d;?]*\w", "", written)
    assert re.search(r"▶ child.json .*\n +▶ send .* 5.0 MB of 20.0 MB", text)
    assert re.search(r"✓ each .* 20 done", text)
    assert text.count("each/send: sent [bold]it[/bold] \\x1b]0;title\\x07") == 20
    # Each redraw moves up over the last frame.
    assert max(erased.count("A") for erased in re.findall(r"(?:\x1b\[1A\x1b\[2K)+", written)) < 9


def test_a_run_that_is_over_at_once_does_not_import_rich(project):
    project.job({})
    written = on_terminal(project, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "jobflow.cli.tree" in written and "FINISHED_OK" in written
    assert not re.search(r"\| +rich\b", written)


def test_what_a_function_prints_goes_masked_above_the_tree(project):
    project.write(
        "loud.py",
        "import os, sys, time\n"
        "def tell(key):\n"
        "    while not os.path.exists('go'):\n"
        "        time.sleep(0.02)\n"
        "    print('x' * 95, key, file=sys.stderr)\n"
        "    os.system(f'echo child {key} >&2')\n",
    )
    project.job(
        {"tell": {"type": "ExecutePython", "function": "loud:tell", "arguments": {"key": "${secret:K}"}}}
    )
    written = on_terminal(project, until="▶ tell", env={"JOBFLOW_SECRET_K": "hunter22"})
    assert f"{'x' * 95} ***" in written and "child ***" in written and "hunter" not in written
