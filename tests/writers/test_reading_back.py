import pytest

LINES = [
    '{"d":"2024-10-27T02:30:00.000+02:00","l":["a",null,""]}',
    '{"d":"2024-10-27T02:30:00.000+01:00","l":[null,"b"]}',
    '{"d":"1850-01-01T00:57:44.000+00:57:44","l":["c"]}',
]
RECORD = {"d": {"type": "date", "timeZone": "Europe/Prague"}, "l": "list[string]"}


def copy(project, source, target):
    components = {
        "read": {"type": f"{source[0]}Reader", "fileURL": source[1]},
        "write": {"type": f"{target[0]}Writer", "fileURL": target[1]},
    }
    project.graph(components, "read > write R", records={"R": RECORD})
    project.succeed()


@pytest.mark.parametrize(
    "file", [("FlatFile", "a.csv"), ("XML", "a.xml"), ("Spreadsheet", "a.xlsx"), ("Parquet", "a.parquet")]
)
def test_repeated_hours_old_offsets_and_null_items_come_back(project, file):
    project.write("in.jsonl", "\n".join(LINES))
    copy(project, ("JSON", "in.jsonl"), file)
    copy(project, file, ("JSON", "out.jsonl"))
    assert project.lines("out.jsonl") == LINES
