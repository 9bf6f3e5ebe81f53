"""The `act` fixture, for tests of the file components."""

import json
from types import SimpleNamespace

import pytest

import jobflow


@pytest.fixture
def act(tmp_path):
    """Run a job of one action, and give the tokens that left by each of its ports."""

    def run(kind, **settings):
        sinks = {
            port: {"type": "Success", "mapping": f"append(dictionary.{port}, record2map($in.0));"}
            for port in ("sent", "failed")
        }
        job = {
            "version": 1,
            "kind": "jobflow",
            "dictionary": {port: {"type": "list[variant]", "default": [], "output": True} for port in sinks},
            "components": {"act": {"type": kind, **settings}, **sinks},
            "edges": [{"from": "act", "to": "sent"}, {"from": "act:error", "to": "failed"}],
        }
        result = run_job(tmp_path, job)
        assert result.ok, result.error
        out, failed = result.dictionary["sent"], result.dictionary["failed"]
        return SimpleNamespace(out=out, failed=failed, error=failed[0]["errorMessage"] if failed else None)

    return run


def run_job(folder, job):
    (folder / "job.json").write_text(json.dumps(job))
    return jobflow.run(folder / "job.json")
