import pytest


@pytest.mark.parametrize("size", [1, 3000])
@pytest.mark.parametrize("wide", ["decimal(10,2)", "number"])
def test_an_edge_never_drops_decimal_places(project, size, wide):
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
        "sort": {"type": "Sort", "sortKey": "p"},
        "write": {"type": "FlatFileWriter", "fileURL": "out.csv"},
    }
    records = {"Wide": {"p": wide}, "Narrow": {"p": "decimal(5,1)"}}
    project.graph(components, "read > sort Wide", "sort > write Narrow", records=records)
    project.write("in.csv", "p\n" + "1.10\n" * size)
    project.succeed()
    assert project.lines("out.csv") == ["p"] + ["1.1"] * size
    project.write("in.csv", "p\n" + "1.10\n" * size + "1.25\n")
    assert "1.25 has more decimal places" in str(project.run().error)
