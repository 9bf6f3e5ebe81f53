"""A data component may run ahead of its edges, but only a little, and nothing is lost by it."""

import pytest

PARTS = """
import time

from jobflow import api

sent = []


class Count(api.DataComponent):
    class Settings(api.Settings):
        batches: int | None = None

    outputs = api.Ports(api.Port("out"))
    touches_outside = True

    def check(self, check):
        check.provide("out", api.Record.of(n="long"))

    def process(self, stream):
        rows = []
        while len(sent) != stream.settings.batches:
            rows.append({"n": len(sent)})
            stream.send(rows)
            sent.append(rows.pop())


class Dawdle(api.DataComponent):
    inputs = api.Ports(api.Port("in"))

    def process(self, stream):
        with open("seen", "w") as seen:
            for batch in stream.batches():
                time.sleep(0.001)
                print(*(row["n"] for row in batch.rows()), len(sent), file=seen)
"""


def test_small_batches_arrive_in_order_and_their_sender_stays_close(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.write("lib/counting.py", PARTS)
    project.graph({"count": {"type": "Count", "batches": 100}, "slow": {"type": "Dawdle"}}, "count > slow")
    project.succeed()
    seen = [tuple(map(int, line.split())) for line in project.lines("seen")]
    assert [number for number, _ in seen] == list(range(100))
    assert max(sent - number for number, sent in seen) < 8


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
def test_a_sender_that_never_waits_can_be_timed_out(project, kind):
    project.write("lib/counting.py", PARTS)
    components = {"count": {"type": "Count"}, "drop": {"type": "Trash"}}
    project.job(components, "count > drop", name="child.json", kind=kind)
    project.job({"run": {"type": f"Execute{kind.title()}", "jobURL": "child.json", "timeout": 200}})
    assert not project.run().ok
    assert project.journal("SELECT status FROM runs WHERE parent_id = 1")[0][0] == "TIMEOUT"
