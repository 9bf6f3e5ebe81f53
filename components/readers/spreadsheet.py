import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from jobflow import api
from jobflow.api import Fault, InputFile, JobflowError, Record, Table

from .footers import FooterPattern, check_footer
from .spreadsheet_cells import UNCOMPUTED, column_of, is_blank, text_of, with_microsecond

ROWS_PER_TABLE = 4096
# How many rows are searched for the header.
TOP_ROWS = 100

Number = Annotated[int, Field(ge=1)]
Letters = Annotated[str, Field(pattern="^[A-Za-z]{1,3}$")]
# A row's number and its cells, from column A.
Row = tuple[int, list[Any]]


class SpreadsheetReaderSettings(api.ReaderSettings):
    sheet: Number | str | list[Number | str] | None = Field(
        None,
        description="A name, a number from 1, a wildcard, a `/regular expression/` or a list of these. "
        "By default, the first sheet that is not hidden.",
    )
    sheet_field: str | None = Field(None, description="A string field to fill with the sheet's name.")
    header: bool = Field(True, description="Whether a row names the columns. If not, they go by position.")
    start_row: Number | None = Field(
        None,
        description="The header's row, or without one the first record's. By default it is searched for.",
    )
    skip_footer_rows: int = Field(
        0,
        ge=0,
        description="Rows to pass over at the end of each sheet, such as totals. Blank ones do not count.",
    )
    footer_pattern: FooterPattern = None
    columns: dict[str, Number | Letters] = Field(
        {},
        description="The column of a field that is not found by heading: its letters, or its number from 1.",
    )


File = InputFile[SpreadsheetReaderSettings]


class SpreadsheetReader(api.Reader):
    """Read records from XLSX, XLS, XLSB and ODS workbooks."""

    suffixes = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
    Settings = SpreadsheetReaderSettings

    def own_fields(self, settings: SpreadsheetReaderSettings) -> Record:
        return Record.of(**{settings.sheet_field: "string"}) if settings.sheet_field else Record()

    def check(self, check: api.Check[SpreadsheetReaderSettings]) -> None:
        super().check(check)
        if check.settings.footer_pattern is not None and not check.settings.skip_footer_rows:
            check.error('"footerPattern" needs "skipFooterRows".', setting="footerPattern")
        if declared := check.declared("out"):
            for name in check.settings.columns.keys() - declared.fields.keys():
                hint = api.did_you_mean(name, declared.fields)
                check.error(f'The record has no field "{name}".', hint, setting="columns")

    def discover(self, file: File) -> Record:
        if file.settings.columns:
            return api.text_record(list(file.settings.columns))
        with closing(_sheets(file)) as sheets:
            for sheet in sheets:
                if headings := sheet.headings():
                    return api.text_record(list(headings.values()))
        return Record()

    def read(self, file: File) -> Iterator[Table]:
        for sheet in _sheets(file):
            yield from sheet.tables()


def _sheets(file: File) -> "Generator[_Sheet, None, None]":
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    name = file.name
    try:
        with (
            file.on_disk() as path,
            path.open("rb") as stream,
            CalamineWorkbook.from_filelike(stream) as book,
        ):
            chosen = _chosen(file, book.sheets_metadata)
            others = [each for each in book.sheet_names if each not in chosen and file.settings.sheet is None]
            for each in chosen:
                file.line, file.unit = None, "row" if len(chosen) > 1 else f'sheet "{each}", row'
                file.name = f"{name}[{each}]" if len(chosen) > 1 else name
                yield _Sheet(file, book.get_sheet_by_name(each, load_merged_cells=False), path, others)
    except PasswordError:
        raise file.error("The workbook has a password.", "Save it without one.") from None
    except (CalamineError, SyntaxError, NotImplementedError) as error:
        if "limit" in str(error):
            raise file.error(
                f"The sheet is too large: {error}.", "Delete any stray cell far outside the table."
            ) from None
        hint = "Fetch it again. If it is text or HTML with a spreadsheet's name, use FlatFileReader or save it as XLSX."
        raise file.error(f"This is not a whole XLSX, XLS, XLSB or ODS workbook: {error}.", hint) from None


def _chosen(file: File, sheets: Sequence[Any]) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names, wanted = [each.name for each in sheets], file.settings.sheet
    shown = [
        each.name
        for each in sheets
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    if not names:
        raise file.error("The workbook is damaged: it has no sheets.", "Fetch it again.")
    if wanted is None:
        return (shown or names)[:1]
    chosen: list[str] = []
    for each in wanted if isinstance(wanted, list) else [wanted]:
        found = names[each - 1 : each] if isinstance(each, int) else _named(each, names, shown)
        if not found and not file.settings.allow_empty:
            raise file.error(f'No sheet matches "{each}". The sheets are: {", ".join(names[:30])}.')
        chosen += found
    return list(dict.fromkeys(chosen))


def _named(wanted: str, names: list[str], shown: list[str]) -> list[str]:
    """No sheet's name can hold `*`, `?` or `/`. Patterns pass over hidden sheets."""
    if re.fullmatch("/.+/", wanted):
        try:
            return list(filter(re.compile(wanted[1:-1], re.IGNORECASE).search, shown))
        except re.error as error:
            raise JobflowError(f'"{wanted}" is not a valid regular expression: {error}.') from None
    if wanted in names:
        return [wanted]
    among = shown if re.search("[*?]", wanted) else names
    return [name for name in among if fnmatchcase(name.strip().casefold(), wanted.strip().casefold())]


def _index(column: int | str) -> int:
    if isinstance(column, int):
        return column - 1
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(column.upper()))) - 1


def _filled(cells: list[Any]) -> list[int]:
    return [index for index, cell in enumerate(cells) if not is_blank(cell)]


def _is_text(cells: list[Any]) -> bool:
    return all(cell is None or isinstance(cell, str) for cell in cells)


class _Sheet:
    def __init__(self, file: File, sheet: Any, path: Path, others: list[str]) -> None:
        from .spreadsheet_xlsx import uncomputed_cells

        self._path, self._uncomputed, self._others = path, uncomputed_cells(path, sheet.name), others
        self._file, self._settings, self._sheet = file, file.settings, sheet
        self._placed = {name: _index(column) for name, column in file.settings.columns.items()}
        self._by_name = Record(field for field in file.record if field.name not in self._placed)
        self._header: Row | None = self._find_header() if self._settings.header else None

    def _rows(self, first: int) -> Iterator[Row]:
        """The rows that are not blank."""
        if self._sheet.start is None:
            return
        margin, width = [None] * self._sheet.start[1], self._width()
        rows = self._sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        # Formulas without a result may lie beyond the cells that have values.
        below = repeat([None] * self._sheet.width, max(self._uncomputed, default=0) - self._sheet.end[0] - 1)
        for number, cells in islice(enumerate(chain(rows, below), 1), first - 1, None):
            cells = margin + cells if margin else cells
            if number in self._uncomputed:
                places = set(map(_index, self._uncomputed[number]))
                cells = [UNCOMPUTED if at in places else cells[at] for at in range(width)]
            if type(cells[0]) is float or not all(map(is_blank, cells)):
                yield number, cells

    def _body(self, footer: deque[Row] | None = None) -> Iterator[Row]:
        """The rows that it passes over at the end are left in `footer`."""
        held = deque[Row]() if footer is None else footer
        for row in self._rows(self._header[0] + 1 if self._header else self._settings.start_row or 1):
            held.append(row)
            if len(held) > self._settings.skip_footer_rows:
                yield held.popleft()

    def _find_header(self) -> Row | None:
        start = self._settings.start_row
        top = list(islice(self._rows(start or 1), 1 if start else TOP_ROWS))
        headings = self._file.part(self._by_name).headings
        scores = [len(headings.candidates(list(map(text_of, cells)))) for _, cells in top]
        if any(scores):
            return top[scores.index(max(scores))]
        # A title has one cell, or fewer than half of the table's, or a gap below it.
        widths = [len(_filled(cells)) for _, cells in top]
        widest, numbers = max(widths, default=0), {number for number, _ in top}
        wide = [row for row, width in zip(top, widths, strict=True) if width > 1 or width == widest]
        for at, (number, cells) in enumerate(wide):
            width = len(_filled(cells))
            if width == widest or (width > widest / 2 and number + 1 in numbers):
                # Numbers right below a narrower row of text are data under a header with gaps.
                is_data = (
                    at and wide[at - 1][0] == number - 1 and _is_text(wide[at - 1][1]) and not _is_text(cells)
                )
                return wide[at - 1] if is_data else wide[at]
        return None

    def headings(self) -> dict[int, str]:
        """By column. One without a heading counts if it holds data, unless the record is declared."""
        texts = api.filled(list(map(text_of, self._header[1] if self._header else [None] * self._width())))
        used = set(_filled(self._header[1])) if self._header else set()
        unnamed = set(range((self._sheet.start or (0, 0))[1], len(texts))) - used
        for _, cells in self._body() if unnamed and not self._file.is_declared else ():
            used.update(index for index in unnamed if not is_blank(cells[index]))
            if not (unnamed := unnamed - used):
                break
        return {index: texts[index] for index in sorted(used)}

    def _width(self) -> int:
        return int(self._sheet.end[1]) + 1 if self._sheet.end else 0

    def _places(self) -> dict[str, int]:
        file = self._file
        if not len(self._by_name):
            found = {}
        elif self._header or not file.is_declared:
            headings = self.headings()
            file.line = self._header[0] if self._header else None
            part = file.part(self._by_name)
            if self._others and not part.headings.candidates(list(headings.values())):
                hint = f'Name the right one in "sheet". The others are: {", ".join(self._others[:30])}.'
                raise file.error("The first sheet has none of the fields.", hint)
            matched = part.match(list(headings.values()))
            found = {name: list(headings)[at] for name, at in matched.items()}
        else:
            found = {name: at for at, name in enumerate(file.record.fields, self._sheet.start[1])}
        return found | self._placed

    def tables(self) -> Iterator[Table]:
        rows = self._body(footer := deque[Row]())
        first = list(islice(rows, 1))
        if not (first or footer or self._header):
            if self._others and not self._settings.allow_empty:
                hint = f'Name one in "sheet", or set "allowEmpty". The others are: {", ".join(self._others[:30])}.'
                raise self._file.error("The first sheet is empty.", hint)
            return
        places, rows = self._places(), chain(first, rows)
        while batch := list(islice(rows, ROWS_PER_TABLE)):
            yield self._table(batch, places)
        if self._settings.skip_footer_rows:
            table = self._table(list(footer), places)
            columns = {name: cells for name, cells in table.columns.items() if name in places}
            check_footer(self._file, table._replace(columns=columns))

    @cached_property
    def _fine_times(self) -> dict[int, dict[int, int]]:
        from .spreadsheet_xlsx import fine_times

        return {_index(letters): each for letters, each in fine_times(self._path, self._sheet.name).items()}

    def _column(self, rows: list[Row], at: int) -> list[Any]:
        cells = [row[at] for _, row in rows] if at < self._width() else [None] * len(rows)
        if datetime in set(map(type, cells)) and (fine := self._fine_times.get(at)):
            return [with_microsecond(row[at], fine.get(number)) for number, row in rows]
        return cells

    def _table(self, rows: list[Row], places: dict[str, int]) -> Table:
        numbers, cells = [row[0] for row in rows], [row[1] for row in rows]
        settings, faults = self._settings, dict[int, Fault]()
        columns = {
            field.name: column_of(
                field,
                self._column(rows, at),
                settings.null_values,
                faults,
            )
            for field in self._file.record
            if (at := places.get(field.name)) is not None
        }
        if settings.sheet_field:
            columns[settings.sheet_field] = [self._sheet.name] * len(rows)
        return Table(
            columns, len(rows), numbers.__getitem__, lambda at: "\t".join(map(text_of, cells[at])), faults
        )
