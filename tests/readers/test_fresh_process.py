def test_a_reader_can_be_the_first_to_import_polars(project):
    project.write("in.jsonl", '{"a": 1}\n' * 1000)
    components = {"read": {"type": "JSONReader", "fileURL": "in.jsonl"}, "drop": {"type": "Trash"}}
    project.graph(components, "read > drop R", records={"R": {"a": "long"}})
    done = project.cli("run", "job.json")
    assert done.returncode == 0, done.stderr
