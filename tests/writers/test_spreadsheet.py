from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pytest

from jobflow_components.writers import spreadsheet
from tests.writers.writing import mistake, refused, writing_job

WRITER = "SpreadsheetWriter"


def book(project, fields, rows, **settings):
    project.succeed(writing_job(project, WRITER, fields, rows, fileURL="a.xlsx", **settings))
    return openpyxl.load_workbook(project / "a.xlsx")


def test_text_stays_text(project):
    texts = ["=1+1", "{=A1}", "+1", "@A1", "007", "https://example.com", " a ", "<r><t>x</t></r>"]
    sheet = book(project, {"t": {"type": "string", "label": "=2"}}, [(text,) for text in texts]).active
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]] == [
        (text, "s", None) for text in ["=2", *texts]
    ]


@pytest.mark.parametrize("frames", [False, True])
def test_what_a_cell_cannot_hold_becomes_exact_text(project, frames):
    fields = {"long": "long", "sum": "decimal(30,2)", "rate": "number", "at": "date", "paid": "boolean"}
    rows = [
        (10**15 - 1, Decimal("0.10"), 0.1 + 0.2, datetime(2024, 6, 1, 5, 30, tzinfo=UTC), True),
        (2**62 + 1, Decimal("12345678901234.56"), float("nan"), datetime(1899, 1, 1, tzinfo=UTC), None),
    ]
    assert list(book(project, fields, rows, frames=frames, header=False).active.values) == [
        (10**15 - 1, 0.1, 0.1 + 0.2, datetime(2024, 6, 1, 5, 30), True),
        ("4611686018427387905", "12345678901234.56", "NaN", "1899-01-01T00:00:00.000Z", None),
    ]


def test_a_format_changes_only_how_a_value_is_shown(project):
    fields = {
        "at": {"type": "date", "format": "dd.MM.yyyy HH'h'", "timeZone": "Europe/Prague"},
        "rate": {"type": "number", "format": "#,##0.0%"},
        "sum": "decimal(8,3)",
    }
    sheet = book(
        project, fields, [(datetime(2024, 6, 1, 5, 30, tzinfo=UTC), 0.12345, Decimal("1.500"))]
    ).active
    assert [(cell.value, cell.number_format) for cell in sheet[2]] == [
        (datetime(2024, 6, 1, 7, 30), "dd.mm.yyyy hh\\h"),
        (0.12345, "#,##0.0%;-#,##0.0%"),
        (1.5, "0.000"),
    ]


@pytest.mark.parametrize(
    ("count", "sheets"),
    [(0, {"Ids": ["id"]}), (2, {"Ids": ["id", 0, 1]}), (3, {"Ids": ["id", 0, 1], "Ids (2)": ["id", 2]})],
)
def test_records_go_on_in_a_new_sheet(project, count, sheets):
    found = book(project, {"id": "long"}, [(at,) for at in range(count)], sheet="Ids", recordsPerSheet=2)
    assert {sheet.title: [cell.value for cell in sheet["A"]] for sheet in found} == sheets


def test_too_many_records_are_an_error(project, monkeypatch):
    monkeypatch.setattr(spreadsheet, "MAX_ROWS", 5)
    assert book(project, {"id": "long"}, [(1,)] * 4).active.max_row == 5
    assert "at most 4 records" in refused(project, WRITER, {"id": "long"}, [(1,)] * 5)


def test_text_is_never_cut(project):
    error = refused(project, WRITER, {"t": "string"}, [("x" * 32_767,), ("😀" * 16_384,)])
    assert 'record 2, field "t"' in error
    assert "32,767 characters" in error


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sheet": "a/b"}, "name of a sheet"),
        ({"fileURL": "a.xls"}, "XLSX"),
        ({"append": True}, "written whole"),
    ],
)
def test_the_check_finds_bad_settings(project, settings, message):
    assert message in mistake(project, WRITER, {"id": "long"}, **settings)


def test_further_inputs_fill_further_sheets(project):
    job = project, WRITER, {"n": "long"}, [(1,)], ({"why": "string"}, [("a",), ("b",)]), ({"x": "long"}, [])
    sheets = {"1": "Rejects", "2": "None"}
    project.succeed(writing_job(*job, fileURL="a.xlsx", sheets=sheets, recordsPerSheet=1))
    assert {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(project / "a.xlsx")} == {
        "Sheet1": [("n",), (1,)],
        "Rejects": [("why",), ("a",)],
        "Rejects (2)": [("why",), ("b",)],
        "None": [("x",)],
    }
    assert "Port 1 needs" in mistake(project, WRITER, {"n": "long"}, ({"x": "long"}, []))
    long = {"x": "string"}, [("a",), ("a" * 40_000,)]
    assert "out[B], record 2" in refused(project, WRITER, {"n": "long"}, [], long, sheets={"1": "B"})
