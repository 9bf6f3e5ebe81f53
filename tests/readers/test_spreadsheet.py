from datetime import UTC, date, datetime, time
from decimal import Decimal

import openpyxl
import pytest
import xlsxwriter
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

from tests.readers.formats import read, reader_job, refusal, sent

READER, ITEM = "SpreadsheetReader", {"id": "long", "name": "string"}
TITLED = [[], [None, "Report"], [], [None, " NAME ", "Id"], [None, "a", 1], [None, " "], [None, 870, 2]]


def workbook(project, rows=None, **sheets):
    """A tuple is a formula and its cached value."""
    with xlsxwriter.Workbook(project / "in", {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, content in (sheets or {"Data": rows}).items():
            sheet = book.add_worksheet(name)
            if name == "Hidden":
                sheet.hide()
            for number, row in enumerate(content):
                for at, cell in enumerate(row):
                    sheet.write(
                        number, at, *((cell[0], None, cell[1]) if isinstance(cell, tuple) else [cell])
                    )


def xls(project, rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for number, row in enumerate(rows):
        for at, cell in enumerate(row):
            sheet.write(number, at, cell)
    book.save(project / "in")


def ods(project, rows):
    book, table = OpenDocumentSpreadsheet(), Table(name="Data")
    for row in rows:
        table.addElement(line := TableRow())
        for value in row or [None]:
            kind = (
                {}
                if value is None
                else {"valuetype": "string"}
                if isinstance(value, str)
                else {"valuetype": "float", "value": value}
            )
            line.addElement(cell := TableCell(**kind))
            if value is not None:
                cell.addElement(P(text=str(value)))
    book.spreadsheet.addElement(table)
    book.save(str(project / "in"))


@pytest.mark.parametrize("save", [workbook, xls, ods])
def test_titles_margins_and_blank_rows(project, save):
    save(project, TITLED)
    assert read(project, READER, "in", ITEM | {"row": "long"}, lineField="row") == [
        (1, "a", 5),
        (2, "870", 7),
    ]
    assert read(project, READER, "in") == [("a", "1"), ("870", "2")]


def test_a_header_with_gaps(project):
    workbook(project, [["a", "b"], [1, 2, 3, 4]])
    assert read(project, READER, "in") == [("1", "2", "3", "4")]


def test_columns_by_letter_and_position(project):
    workbook(project, TITLED)
    expected = [(1, "a"), (2, "870")]
    assert (
        read(project, READER, "in", ITEM, header=False, startRow=5, columns={"id": "C", "name": 2})
        == expected
    )
    assert read(project, READER, "in", {"id": "long", "text": "string"}, columns={"text": "b"}) == expected
    assert read(project, READER, "in", {"a": "string", "b": "long"}, header=False, startRow=5) == [
        ("a", 1),
        ("870", 2),
    ]


def test_text_after_many_numbers_is_kept_or_rejected(project):
    workbook(project, [["id"], *([n] for n in range(1100)), ["A17"]])
    assert read(project, READER, "in")[-2:] == [("1099",), ("A17",)]
    assert 'in, sheet "Data", row 1102, record 1101, field "id": "A17"' in refusal(
        project, READER, "in", {"id": "long"}
    )


@pytest.mark.parametrize("count", [1, 1100])
@pytest.mark.parametrize(
    ("kind", "cell", "expected"),
    [
        ("decimal(4,2)", ("=0.1+0.2", 0.1 + 0.2), Decimal("0.30")),
        ("decimal(4,2)", 1.005, "more decimal places"),
        ("decimal(9,8)", 1e-8, Decimal("1e-8")),
        ("string", 870, "870"),
        ("string", 1e-12, "0.000000000001"),
        ("string", ("=NA()", "#N/A"), "holds the error #N/A"),
        ("long", 1.5, "not a valid long"),
        ("long", 1.2345678901234567e17, "more digits than a cell keeps"),
        ("boolean", True, True),
        ("date", datetime(2024, 6, 1, 5, 30), datetime(2024, 6, 1, 3, 30, tzinfo=UTC)),
        ("date", date(2024, 6, 1), datetime(2024, 5, 31, 22, tzinfo=UTC)),
        ("date", "13 Jun 2024", datetime(2024, 6, 12, 22, tzinfo=UTC)),
        ("date", 45000, "is not a date"),
        ("string", time(5, 30), "05:30:00"),
    ],
)
def test_cells(project, kind, cell, expected, count):
    project.write("jobflow.toml", 'timeZone = "Europe/Prague"')
    workbook(project, [["a"], *[[cell]] * count])
    if rows := read(project, READER, "in", {"a": kind}, errors=True):
        assert rows == [(expected,)] * count
    else:
        assert [expected in row["reason"] for row in sent(project, "error")] == [True] * count


def test_a_formula_without_a_result_is_a_bad_row(project):
    book = openpyxl.Workbook()
    for row in (["id"], ["=1+1"], [1], ["=2+2"]):
        book.active.append(row)
    book.save(project / "in")
    assert read(project, READER, "in", {"id": "long"}, errors=True) == [(1,)]
    assert [row["line"] for row in sent(project, "error")] == [2, 4]


def test_an_error_cell_can_mean_null(project):
    workbook(project, [["id", "name"], [("=NA()", "#N/A"), "a"]])
    assert read(project, READER, "in", ITEM, nullValues=["#N/A"]) == [(None, "a")]


@pytest.mark.parametrize(
    ("sheet", "names"),
    [
        (None, "Jan"),
        (2, "Feb"),
        ("feb", "Feb"),
        ("*", "Jan Feb"),
        ("/^j/", "Jan"),
        (["Hidden", 1], "Hidden Jan"),
    ],
)
def test_sheets(project, sheet, names):
    workbook(
        project, Jan=[["id"], [1]], Feb=[["Title"], [], ["x", "ID"], [0, 1]], Hidden=[["id"], [1]], Empty=[]
    )
    rows = read(project, READER, "in", ITEM, sheet=sheet, sheetField="name")
    assert rows == [(1, name) for name in names.split()]


def test_refusals(project):
    workbook(project, [["id"], [1]])
    assert "The sheets are: Data" in refusal(project, READER, "in", ITEM, sheet="Dta")
    assert 'row 1: There is no column "name"' in refusal(project, READER, "in", ITEM)
    workbook(project, Notes=[["Read me"]], Data=[["id", "name"]])
    assert "The others are: Data" in refusal(project, READER, "in", ITEM)
    project.write("in", "id,name\n")
    assert "not a whole XLSX" in refusal(project, READER, "in", ITEM)


def test_microseconds_are_kept_and_rounding_errors_are_not(project):
    with xlsxwriter.Workbook(project / "in") as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        fine, fifteen_digits, drifted = 45444.50001300297, 45444.5208449074, 45444.99999999985
        sheet.write_column(0, 0, ["at", fine, fifteen_digits, drifted], style)
        sheet.write_formula(4, 0, "=A2", style, fine)
    assert [at for (at,) in read(project, READER, "in")] == [
        "2024-06-01T12:00:01.123457",
        "2024-06-01T12:30:01",
        "2024-06-02T00:00:00",
        "2024-06-01T12:00:01.123",
    ]


def test_a_footer_is_passed_over(project):
    workbook(project, [["id", "name"], [1, "a"], [], ["Total", 1], [" "]])
    assert read(project, READER, "in", ITEM, skipFooterRows=1) == [(1, "a")]


def test_a_record_does_not_pass_for_a_footer(project):
    workbook(project, [["id", "name"], [1, "a"], [2, "b"]])
    assert "reads as a record" in refusal(project, READER, "in", ITEM, skipFooterRows=1)
    assert read(project, READER, "in", ITEM, skipFooterRows=1, footerPattern="^2\tb") == [(1, "a")]


def test_a_note_that_reads_as_a_record_is_a_warning(project):
    workbook(project, [["id", "name"], [1, "a"], [None, "Printed today"]])
    [warning] = reader_job(project, READER, "in", ITEM, skipFooterRows=1).run().warnings
    assert "Printed today" in warning
