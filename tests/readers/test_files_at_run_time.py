"""Readers whose files, and so their fields, are known only when the job runs."""

from tests.readers.flat import read

WRITE = {"type": "FlatFileWriter", "fileURL": "out.csv", "append": True, "header": False}


def child_for_each_file(project, transform):
    project.graph(
        {
            "read": {"type": "FlatFileReader", "fileURL": "dict:path"},
            "map": {"type": "Map", "transform": transform},
            "write": WRITE,
        },
        "read > map > write",
        name="child.json",
        dictionary={"path": {"type": "string", "input": True}},
    )
    load = {
        "type": "ExecuteGraph",
        "jobURL": "child.json",
        "inputMapping": "$out.dictionary.path = $in.0.URL;",
    }
    project.job({"list": {"type": "ListFiles", "fileURL": "in/*"}, "load": load}, "list > load")


def test_each_run_of_a_child_gets_the_columns_of_its_own_file(project):
    child_for_each_file(project, "$out.0.* = $in.0.*;")
    assert project.check() == []
    for name, content in (("a", "x,y\n01,2\n"), ("b", "z\n3\n"), ("c", "y;x\n4;5\n")):
        project.write(f"in/{name}.csv", content)
    project.succeed()
    assert project.lines("out.csv") == ["01,2", "3", "4,5"]


def test_a_mapping_is_checked_against_the_file_that_came(project):
    child_for_each_file(project, "$out.0.name = upperCase($in.0.First_Name);")
    project.write("in/a.csv", "id,First Name\n1,al\n")
    project.write("in/b.csv", "id,Surname\n2,bo\n")
    error = project.fail()
    assert project.lines("out.csv") == ["AL"]
    assert "Surname (string)" in error
    assert '"First_Name"' in error


def test_a_file_that_is_there_is_used_by_the_check(project):
    project.write("in.csv", "id,name\n")
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
        "keep": {"type": "Filter", "filterExpression": "$in.0.nmae == 'a'"},
        "write": WRITE,
    }
    project.graph(components, "read > keep > write")
    assert 'Did you mean "name"' in str(project.check()[0])


def test_a_copy_keeps_the_headings(project):
    project.write("in.csv", "First Name,1st,Größe (m)\na,007,1.50\n")
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
        "write": {"type": "FlatFileWriter", "fileURL": "out.csv"},
    }
    project.graph(components, "read > write")
    project.succeed()
    assert project.read("out.csv") == project.read("in.csv")


def test_without_a_record_all_files_need_the_same_columns(project):
    assert "must be there when the job starts" in read(project, None).error
    project.write("in2.csv", "b,a,c\n1,2,3\n")
    assert (
        'in2.csv, line 1: The column "c" was not in' in read(project, "a,b\n1,2\n", fileURL="in*.csv").error
    )


def test_a_listing_feeds_the_reader_in_a_jobflow(project):
    project.write("in/a*.csv", "id\n1\n")
    project.write("in/ab.csv", "id\n2\n")
    components = {
        "list": {"type": "ListFiles", "fileURL": "in/"},
        "read": {"type": "FlatFileReader"},
        "write": WRITE,
    }
    project.job(components, "list > read > write")
    assert "Declare a record" in str(project.check()[0])
    project.job(components, "list > read > write Id", records={"Id": {"id": "long"}})
    project.succeed()
    assert project.lines("out.csv") == ["1", "2"]


def test_a_resume_needs_no_file_that_was_read_and_removed(project):
    project.write("in.csv", "id\n1\n")
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
        "write": WRITE,
        "delete": {"type": "DeleteFiles", "fileURL": "in.csv", "phase": 1},
        "copy": {"type": "CopyFiles", "sourceURL": "late.txt", "targetURL": "copy.txt", "phase": 2},
    }
    project.job(components, "read > write")
    assert "late.txt" in project.fail()
    project.write("late.txt", "")
    result = project.resume()
    assert result.ok, result.error
    assert project.lines("out.csv") == ["1"]
