import pytest

ONE = {"type": "DataGenerator", "generate": "$out.0.n = 1;"}
NAMING = {"type": "DataGenerator", "generate": "$out.0.n = 1; dictionary.path = 'late.csv';"}


def writing(project, url, source=ONE, phase=0, **keys):
    components = {"make": source, "write": {"type": "FlatFileWriter", "fileURL": url, "phase": phase}}
    project.job(components, "make > write", dictionary={"path": {"input": True}}, **{"kind": "graph"} | keys)


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
@pytest.mark.parametrize("url", ["dict:path", "${dictionary.path}", "./${dictionary.path}"])
def test_each_run_of_a_child_writes_the_file_that_its_entry_names(project, url, kind):
    writing(project, url, name="child.json", kind=kind)
    each = {"type": "DataGenerator", "generate": "$out.0.n = 0;", "recordsNumber": 2}
    mapping = (
        "integer n = 0; function integer transform() { $out.dictionary.path = ++n + '.csv'; return ALL; }"
    )
    call = {"type": "ExecuteGraph" if kind == "graph" else "ExecuteJobflow", "jobURL": "child.json"}
    project.job({"each": each, "call": call | {"inputMapping": mapping}}, "each > call")
    project.succeed()
    assert project.read("1.csv") == project.read("2.csv") == "n\n1\n"


@pytest.mark.parametrize("url", ["dict:path", "out/${dictionary.path}"])
def test_a_null_entry_names_no_file(project, url):
    writing(project, url)
    assert 'entry "path"' in str(project.run().error)


@pytest.mark.parametrize("url", ["dict:pth", "${dictionary.pth}"])
def test_the_check_finds_an_unknown_entry(project, url):
    writing(project, url)
    assert 'no dictionary entry "pth"' in str(project.check())


def test_a_setting_sees_what_an_earlier_phase_has_set(project):
    writing(project, "${dictionary.path}", NAMING)
    assert 'before "make" has set it' in str(project.check())
    writing(project, "${dictionary.path}", NAMING, phase=1)
    project.succeed()
    assert project.read("late.csv") == "n\n1\n"
