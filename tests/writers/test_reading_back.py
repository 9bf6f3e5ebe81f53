from datetime import UTC, datetime

import openpyxl
import pytest

from tests.readers.formats import read
from tests.writers.writing import writing_job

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


@pytest.mark.parametrize("settings", [{}, {"templateFileURL": "empty.xlsx"}])
def test_a_workbook_gives_back_every_character_and_digit(project, settings):
    openpyxl.Workbook().save(project / "empty.xlsx")
    fields, at = {"s": "string", "n": "number", "d": "date"}, datetime(2024, 6, 1, 12, 0, 1, 123456, UTC)
    rows = [(text, 0.1 + 0.2, at) for text in ("_x0041_", "a\x01b", "a\r\nb", "#N/A", "=A1", " a ")]
    project.succeed(writing_job(project, "SpreadsheetWriter", fields, rows, fileURL="a.xlsx", **settings))
    assert read(project, "SpreadsheetReader", "a.xlsx", fields) == rows
