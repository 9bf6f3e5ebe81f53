import pytest

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Conversion, Origin, placeholder
from jobflow.importers.saving import save
from jobflow.secret_store import SecretStore

HERE = Origin("old.conf", 7)


def greeting(text="${WORD}"):
    conversion = Conversion()
    conversion.parameters["WORD"] = 'a "b" \\ é'
    conversion.jobs["jobs/a.json"] = {
        "kind": "jobflow",
        "dictionary": {"said": {"output": True}},
        "components": {"say": {"type": "Success", "mapping": f'dictionary.said = "{text}";'}},
    }
    return conversion


@pytest.mark.parametrize("config", [None, "# mine\n"])
def test_shared_parameters_reach_jobs_and_an_existing_config_is_kept(project, config):
    if config:
        project.write("jobflow.toml", config)
    save(greeting(), project.root, overwrite=True)
    assert project.succeed("jobs/a.json") == {"said": 'a "b" \\ é'}
    assert ("WORD" in project.read("jobflow.toml")) == (config is None)


def test_nothing_is_overwritten_unasked(project):
    save(greeting(), project.root)
    assert save(greeting(), project.root) == []
    changed = greeting("new")
    changed.files["other.sql"] = b"select 1"
    with pytest.raises(JobflowError, match=r"jobs/a\.json.*--overwrite"):
        save(changed, project.root)
    assert not (project / "other.sql").exists()
    save(changed, project.root, overwrite=True)
    assert project.succeed("jobs/a.json") == {"said": "new"}


def test_passwords_go_to_the_store(project):
    conversion = greeting()
    hidden = conversion.hide_passwords(HERE, "ftp://etl:p%40ss@a/x;ftp://etl:other@b/y")
    assert hidden == "ftp://etl:${secret:ETL_PASSWORD}@a/x;ftp://etl:${secret:ETL_PASSWORD_2}@b/y"
    save(conversion, project.root)
    assert SecretStore(project.root).get("ETL_PASSWORD") == "p@ss"


def test_a_placeholder_fails_the_check_at_its_component(project):
    conversion = greeting()
    problem = conversion.problem(HERE, "It is Perl.", "Rewrite it.")
    job = conversion.jobs["jobs/a.json"]
    job["components"]["old"] = placeholder([problem], {"code": "${x}"})
    job["edges"] = [{"from": "old", "to": "say"}]
    save(conversion, project.root)
    [found] = project.check("jobs/a.json")
    assert (found.component, found.message) == ("old", "old.conf:7: It is Perl. Rewrite it.")


def test_another_kind_of_file_is_refused(project):
    project.write("a.txt", "")
    result = project.cli("import", "a.txt", "--out", "new")
    assert result.returncode == 2
    assert ".grf" in result.stderr
