import json
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.projects import REPOSITORY

PACKAGES = {"jobflow": "jobflow", "components": "jobflow_components"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A wheel, built from a copy of the source and unpacked."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    for name in PACKAGES:
        shutil.copytree(REPOSITORY / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(target)
    return target


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in files}


def test_the_wheel_holds_both_packages_whole_and_nothing_else(installed):
    assert {path.name for path in installed.iterdir() if path.suffix != ".dist-info"} == {*PACKAGES.values()}
    for folder, package in PACKAGES.items():
        assert files_in(installed / package) == files_in(REPOSITORY / folder)
        assert (installed / package / "py.typed").exists()


def test_the_wheel_runs_a_copy_of_the_example(installed, project):
    project.copy_from(REPOSITORY / "graphs")
    done = project.cli(
        "run", "extract.json", "--json", env={"PYTHONPATH": str(installed), "PYTHONVERBOSE": "1"}
    )
    assert json.loads(done.stdout)["error"] is None
    assert f"{installed}/jobflow_components/" in done.stderr
    assert f"{REPOSITORY}/components/" not in done.stderr


def test_ci_ends_with_the_test_command_of_the_readme():
    [command] = re.findall(r"^.*/pytest\b.*$", (REPOSITORY / "README.md").read_text(), re.MULTILINE)
    assert (REPOSITORY / ".ci/run").read_text().splitlines()[-1] == command
