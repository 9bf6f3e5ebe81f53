import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Any

from pydantic import Field

from jobflow.api import Batch, JobflowError, Record, Stream
from jobflow.storage.archives import unwrap

from .base import FileWriter, Format, WriterSettings
from .cells import Cell, Column
from .errors import BadSetting, BadValue
from .outputs import OutputFile
from .texts import heading, values_of

MAX_ROWS, MAX_COLUMNS, MAX_TEXT, MAX_NAME = 1_048_576, 16_384, 32_767, 31


class SpreadsheetSettings(WriterSettings):
    sheet: str = Field("Sheet1", description="The sheet's name.")
    header: bool = Field(True, description="Start each sheet with the fields' labels or names.")
    records_per_sheet: int | None = Field(
        None,
        ge=1,
        lt=MAX_ROWS,
        description="Go on in a new sheet after so many. Without it, more than a sheet holds is an error.",
    )


class SpreadsheetFormat(Format):
    extension = ".xlsx"
    append_obstacle = "a workbook is written whole"

    def __init__(
        self, settings: SpreadsheetSettings, record: Record, inputs: Mapping[str, Record], zone: tzinfo
    ) -> None:
        self._settings, self._scratch = settings, Path()
        if (
            not re.fullmatch(r"(?!')[^\[\]:*?/\\\x00-\x1f]+(?<!')", settings.sheet)
            or _units(settings.sheet) > MAX_NAME
        ):
            hint = f"Use 1 to {MAX_NAME} characters, none of []:*?/\\, and no ' at either end."
            raise BadSetting("sheet", f'"{settings.sheet}" cannot be the name of a sheet.', hint)
        if len(record) > MAX_COLUMNS:
            raise BadSetting(None, f"A sheet holds at most {MAX_COLUMNS:,} columns.")
        if unwrap(settings.file_url).extension in ("xls", "xlsm", "xlsb", "ods", "csv"):
            raise BadSetting("fileURL", "Only the XLSX format is written.", 'End the name with ".xlsx".')
        self._columns = [Column(field, zone) for field in record]

    def start(self, stream: Stream[Any]) -> None:
        self._scratch, self._check_cancelled = stream.context.project.home, stream.check_cancelled

    def write(self, file: OutputFile, batches: Iterator[Batch]) -> None:
        import shutil
        import tempfile

        from xlsxwriter import Workbook

        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            path = Path(folder, "book")
            book = Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
            try:
                self._fill(book, batches, file)
                book.close()
            finally:
                for sheet in book.worksheets():
                    sheet.row_data_fh.close()
            with path.open("rb") as whole:
                shutil.copyfileobj(whole, file.stream)

    def _fill(self, book: Any, batches: Iterator[Batch], file: OutputFile) -> None:
        settings = self._settings
        formats = [
            book.add_format({"num_format": each.display}) if each.display else None for each in self._columns
        ]
        top = int(settings.header)
        end = top + settings.records_per_sheet if settings.records_per_sheet else MAX_ROWS
        sheet, row = self._add_sheet(book), top
        for batch in batches:
            for cells in zip(*(_cells(column, batch) for column in self._columns), strict=True):
                if row == end and not settings.records_per_sheet:
                    raise JobflowError(
                        f"Cannot write {file.target}: a sheet holds at most {end - top:,} records.",
                        'Set "recordsPerSheet" or "recordsPerFile".',
                    )
                if row == end:
                    sheet, row = self._add_sheet(book), top
                self._check_cancelled()
                _write_row(sheet, row, cells, formats)
                row += 1

    def _add_sheet(self, book: Any) -> Any:
        name, number = self._settings.sheet, len(book.worksheets()) + 1
        suffix = f" ({number})" if number > 1 else ""
        while _units(name + suffix) > MAX_NAME:
            name = name[:-1]
        sheet = book.add_worksheet(name + suffix)
        headings = [heading(column.field) for column in self._columns]
        for at, column in enumerate(self._columns):
            sheet.set_column(at, at, min(max(column.width, len(headings[at]) + 2), 60))
        if self._settings.header:
            _write_row(sheet, 0, headings, [book.add_format({"bold": True})] * len(headings))
            sheet.freeze_panes(1, 0)
        return sheet


def _units(text: str) -> int:
    """Its length as Excel counts it."""
    return len(text.encode("utf-16-le")) // 2


def _cells(column: Column, batch: Batch) -> list[Cell]:
    cells = column.cells(values_of(batch, column.field))
    try:
        for index, cell in enumerate(cells):
            if (
                type(cell) is str
                and not (cell.isascii() and len(cell) <= MAX_TEXT)
                and _units(cell) > MAX_TEXT
            ):
                problem = f"is longer than the {MAX_TEXT:,} characters that a cell holds"
                raise BadValue(problem, "Shorten it first.", field=column.field.name, index=index)
    except UnicodeEncodeError as error:
        raise BadValue.of_character(error, "a workbook") from None
    return cells


def _write_row(sheet: Any, row: int, cells: Sequence[Cell], formats: list[Any]) -> None:
    """Never `write`, which takes text for formulas and links."""
    for column, cell in enumerate(cells):
        if isinstance(cell, str):
            sheet.write_string(row, column, cell, formats[column])
        elif isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif cell is not None:
            sheet.write_number(row, column, cell, formats[column])


class SpreadsheetWriter(FileWriter):
    """Write records as an XLSX workbook. Text never becomes a formula, and no digit is lost."""

    Settings = SpreadsheetSettings
    format = SpreadsheetFormat
