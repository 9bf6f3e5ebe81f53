import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from itertools import count
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from jobflow.api import Batch, JobflowError, Port, Ports, Record, Stream, Url
from jobflow.storage.archives import unwrap

from .base import FileWriter, Format, WriterSettings
from .cells import Cell, Column
from .errors import BadSetting, BadValue, located, scratch_errors
from .outputs import OutputFile
from .texts import heading, values_of

MAX_ROWS, MAX_COLUMNS, MAX_TEXT, MAX_NAME = 1_048_576, 16_384, 32_767, 31


class SpreadsheetSettings(WriterSettings):
    sheet: str = Field("Sheet1", description="The sheet's name.")
    sheets: dict[str, str] = Field({}, description="The name of the sheet for each further input port.")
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


class _Sheet(NamedTuple):
    """`places` has the index in the sheet of each of the `columns`."""

    name: str
    columns: list[Column]
    places: Sequence[int]


class SpreadsheetFormat(Format):
    extension = ".xlsx"
    append_obstacle = "a workbook is written whole"

    def __init__(
        self, settings: SpreadsheetSettings, record: Record, inputs: Mapping[str, Record], zone: tzinfo
    ) -> None:
        self._settings = settings
        if unwrap(settings.file_url).extension in ("xls", "xlsm", "xlsb", "ods", "csv"):
            raise BadSetting("fileURL", "Only the XLSX format is written.", 'End the name with ".xlsx".')
        if settings.template_file_url and settings.records_per_sheet:
            raise BadSetting("recordsPerSheet", "A template has one sheet to fill.", 'Use "recordsPerFile".')
        self._first = _sheet(settings.sheet, record, zone, "sheet")
        if settings.columns:
            self._first = self._first._replace(places=_places(settings.columns, record))
        _check_further_sheets(settings, inputs)
        self._further = {
            port: _sheet(name, inputs[port], zone, "sheets") for port, name in settings.sheets.items()
        }

    def start(self, stream: Stream[Any]) -> None:
        self._stream, self._template = stream, None
        if url := self._settings.template_file_url:
            with stream.context.files.locate(url).open_read() as template:
                self._template = template.read()

    def _template_rows(self, batches: Iterator[Batch]) -> Iterator[tuple[int, Sequence[Cell], bool]]:
        top, columns = self._settings.start_row - 1, self._first.columns
        if self._settings.header:
            yield top, [heading(column.field) for column in columns], False
        rows = (
            row for batch in batches for row in zip(*(_cells(each, batch) for each in columns), strict=True)
        )
        for row, cells in enumerate(rows, top + self._settings.header):
            self._stream.check_cancelled()
            if row == MAX_ROWS:
                raise JobflowError(f"A sheet holds at most {MAX_ROWS:,} rows.", 'Set "recordsPerFile".')
            yield row, cells, True

    def write(self, file: OutputFile, batches: Iterator[Batch]) -> None:
        if self._template is not None:
            from .spreadsheet_template import fill_template

            name = self._settings.sheet if "sheet" in self._settings.model_fields_set else None
            columns = list(zip(self._first.places, self._first.columns, strict=True))
            fill_template(self._template, name, self._template_rows(batches), columns, file.stream)
            return
        import shutil
        import tempfile

        from xlsxwriter import Workbook
        from xlsxwriter.exceptions import FileCreateError

        home = self._stream.context.project.home
        with scratch_errors(home), tempfile.TemporaryDirectory(dir=home) as folder:
            path = Path(folder, "book")
            book = Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
            try:
                self._fill(book, self._first, batches, file)
                for port, sheet in self._further.items():
                    with located(f"{file.target}[{sheet.name}]", self._stream.batches(port)) as counted:
                        self._fill(book, sheet, counted, file)
                book.close()
            except FileCreateError as error:
                raise error.args[0] from None
            finally:
                for each in book.worksheets():
                    each.row_data_fh.close()
            with path.open("rb") as whole:
                shutil.copyfileobj(whole, file.stream)

    def _fill(self, book: Any, wanted: _Sheet, batches: Iterator[Batch], file: OutputFile) -> None:
        settings, numbers = self._settings, count(1)
        formats = [
            book.add_format({"num_format": each.display}) if each.display else None for each in wanted.columns
        ]
        top = settings.start_row - 1 + settings.header
        end = min(top + settings.records_per_sheet, MAX_ROWS) if settings.records_per_sheet else MAX_ROWS
        sheet, row = self._add_sheet(book, wanted, next(numbers)), top
        for batch in batches:
            for cells in zip(*(_cells(column, batch) for column in wanted.columns), strict=True):
                if row == end and not settings.records_per_sheet:
                    raise JobflowError(
                        f"Cannot write {file.target}: a sheet holds at most {end - top:,} records.",
                        'Set "recordsPerSheet" or "recordsPerFile".',
                    )
                if row == end:
                    sheet, row = self._add_sheet(book, wanted, next(numbers)), top
                self._stream.check_cancelled()
                _write_row(sheet, row, cells, formats, wanted.places)
                row += 1

    def _add_sheet(self, book: Any, wanted: _Sheet, number: int) -> Any:
        name, suffix = wanted.name, f" ({number})" if number > 1 else ""
        while _units(name + suffix) > MAX_NAME:
            name = name[:-1]
        sheet = book.add_worksheet(name + suffix)
        headings = [heading(column.field) for column in wanted.columns]
        for place, column, text in zip(wanted.places, wanted.columns, headings, strict=True):
            sheet.set_column(place, place, min(max(column.width, len(text) + 2), 60))
        if self._settings.header:
            bold = [book.add_format({"bold": True})] * len(headings)
            _write_row(sheet, self._settings.start_row - 1, headings, bold, wanted.places)
            sheet.freeze_panes(self._settings.start_row, 0)
        return sheet


def _sheet(name: str, record: Record, zone: tzinfo, setting: str) -> _Sheet:
    if not re.fullmatch(r"(?!')[^\[\]:*?/\\\x00-\x1f]+(?<!')", name) or _units(name) > MAX_NAME:
        hint = f"Use 1 to {MAX_NAME} characters, none of []:*?/\\, and no ' at either end."
        raise BadSetting(setting, f'"{name}" cannot be the name of a sheet.', hint)
    if len(record) > MAX_COLUMNS:
        raise BadSetting(None, f"A sheet holds at most {MAX_COLUMNS:,} columns.")
    return _Sheet(name, [Column(field, zone) for field in record], range(len(record)))


def _places(letters: Mapping[str, str], record: Record) -> list[int]:
    from xlsxwriter.utility import xl_cell_to_rowcol

    if letters.keys() != record.fields.keys() or len(set(letters.values())) < len(record):
        raise BadSetting("columns", "Give each field that is written a column of its own.")
    places = [int(xl_cell_to_rowcol(f"{letters[name]}1")[1]) for name in record.fields]
    if max(places) >= MAX_COLUMNS:
        raise BadSetting("columns", "The last column of a sheet is XFD.")
    return places


def _check_further_sheets(settings: SpreadsheetSettings, inputs: Mapping[str, Record]) -> None:
    for port in sorted((inputs.keys() - {"in"}) ^ settings.sheets.keys()):
        hint = f'Connect it, and name its sheet: "sheets": {{"{port}": "Details"}}.'
        raise BadSetting("sheets", f'Port {port} needs both an edge and an entry in "sheets".', hint)
    if len({name.lower() for name in (settings.sheet, *settings.sheets.values())}) < len(inputs):
        raise BadSetting("sheets", "Two sheets have the same name.")
    if settings.sheets and (
        settings.template_file_url or settings.partition_key or settings.records_per_file
    ):
        raise BadSetting("sheets", "Further sheets go only into a single workbook without a template.")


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


def _write_row(
    sheet: Any, row: int, cells: Sequence[Cell], formats: list[Any], places: Sequence[int]
) -> None:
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
    inputs = Ports(Port("in", "Further ports fill further sheets.", required=True), more=True)
    format = SpreadsheetFormat
