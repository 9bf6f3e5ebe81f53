import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from jobflow.api import Batch, JobflowError, Record, Stream, Url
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
    start_row: int = Field(
        1, ge=1, lt=MAX_ROWS, description="The header's row, or without one the first record's."
    )
    columns: dict[str, Annotated[str, Field(pattern="^[A-Z]{1,3}$")]] = Field(
        {}, description="The letters of each field's column. By default they follow one another from A."
    )
    template_file_url: Url | None = Field(
        None,
        description="A workbook to fill a copy of, in memory. Without `sheet`, its first sheet is filled.",
    )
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
        if settings.columns and (
            settings.columns.keys() != record.fields.keys()
            or len(set(settings.columns.values())) < len(record)
        ):
            raise BadSetting("columns", "Give each field that is written a column of its own.")
        if settings.template_file_url and settings.records_per_sheet:
            raise BadSetting("recordsPerSheet", "A template has one sheet to fill.", 'Use "recordsPerFile".')
        self._places = [
            _place(settings.columns[each.name]) if settings.columns else at for at, each in enumerate(record)
        ]
        if max(self._places) >= MAX_COLUMNS:
            raise BadSetting("columns", "The last column of a sheet is XFD.")

    def start(self, stream: Stream[Any]) -> None:
        self._scratch, self._check_cancelled = stream.context.project.home, stream.check_cancelled
        self._template = None
        if url := self._settings.template_file_url:
            with stream.context.files.locate(url).open_read() as template:
                self._template = template.read()

    def _template_rows(self, batches: Iterator[Batch]) -> Iterator[tuple[int, Sequence[Cell], bool]]:
        top = self._settings.start_row - 1
        if self._settings.header:
            yield top, [heading(column.field) for column in self._columns], False
        rows = (
            row
            for batch in batches
            for row in zip(*(_cells(each, batch) for each in self._columns), strict=True)
        )
        for row, cells in enumerate(rows, top + self._settings.header):
            self._check_cancelled()
            if row == MAX_ROWS:
                raise JobflowError(f"A sheet holds at most {MAX_ROWS:,} rows.", 'Set "recordsPerFile".')
            yield row, cells, True

    def write(self, file: OutputFile, batches: Iterator[Batch]) -> None:
        if self._template is not None:
            from .spreadsheet_template import fill_template

            name = self._settings.sheet if "sheet" in self._settings.model_fields_set else None
            columns = list(zip(self._places, self._columns, strict=True))
            fill_template(self._template, name, self._template_rows(batches), columns, file.stream)
            return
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
        top = settings.start_row - 1 + settings.header
        end = min(top + settings.records_per_sheet, MAX_ROWS) if settings.records_per_sheet else MAX_ROWS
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
                _write_row(sheet, row, cells, formats, self._places)
                row += 1

    def _add_sheet(self, book: Any) -> Any:
        name, number = self._settings.sheet, len(book.worksheets()) + 1
        suffix = f" ({number})" if number > 1 else ""
        while _units(name + suffix) > MAX_NAME:
            name = name[:-1]
        sheet = book.add_worksheet(name + suffix)
        headings = [heading(column.field) for column in self._columns]
        for at, column in enumerate(self._columns):
            sheet.set_column(
                self._places[at], self._places[at], min(max(column.width, len(headings[at]) + 2), 60)
            )
        if self._settings.header:
            bold = [book.add_format({"bold": True})] * len(headings)
            _write_row(sheet, self._settings.start_row - 1, headings, bold, self._places)
            sheet.freeze_panes(self._settings.start_row, 0)
        return sheet


def _place(letters: str) -> int:
    from xlsxwriter.utility import xl_cell_to_rowcol

    return int(xl_cell_to_rowcol(f"{letters}1")[1])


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


def _write_row(sheet: Any, row: int, cells: Sequence[Cell], formats: list[Any], places: list[int]) -> None:
    """Never `write`, which takes text for formulas and links."""
    for column, cell, style in zip(places, cells, formats, strict=True):
        if isinstance(cell, str):
            sheet.write_string(row, column, cell, style)
        elif isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif cell is not None:
            sheet.write_number(row, column, cell, style)


class SpreadsheetWriter(FileWriter):
    """Write records as an XLSX workbook. Text never becomes a formula, and no digit is lost."""

    Settings = SpreadsheetSettings
    format = SpreadsheetFormat
