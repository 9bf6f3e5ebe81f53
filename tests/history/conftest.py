import json

import pytest
from click.testing import CliRunner

from jobflow.cli import main


@pytest.fixture
def ask(project, monkeypatch):
    """Run a command in this process, from the project's folder. With --json or --query it gives the data."""
    monkeypatch.chdir(project.root)

    def invoke(*arguments, code=0):
        done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == code, done.output
        return json.loads(done.stdout) if {"--json", "--query"} & set(arguments) and not code else done.output

    return invoke
