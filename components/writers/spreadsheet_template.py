"""Fills a sheet of an existing workbook, which keeps its other cells and its formats."""

import io
import re
from collections.abc import Iterable, Sequence
from copy import copy
from typing import IO, Any
from zipfile import BadZipFile

import openpyxl

from jobflow.api import JobflowError

from .cells import Cell, Column

# What XML cannot hold is written as _x0001_, and so is the start of a text that looks like that.
_ESCAPED = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def fill_template(
    template: bytes,
    sheet_name: str | None,
    rows: Iterable[tuple[int, Sequence[Cell], bool]],
    columns: Sequence[tuple[int, Column]],
    stream: IO[bytes],
) -> None:
    """Each row has its index, and says whether it is a record. Records are styled like the first."""
    try:
        book = openpyxl.load_workbook(io.BytesIO(template))
    except (BadZipFile, KeyError, ValueError) as error:
        raise JobflowError(f"The template is not an XLSX workbook: {error}.") from None
    is_new = sheet_name is not None and sheet_name not in book
    sheet = (
        book.create_sheet(sheet_name) if is_new else book[sheet_name] if sheet_name else book.worksheets[0]
    )
    styles = {}
    for row, values, is_record in rows:
        for (place, column), value in zip(columns, values, strict=True):
            cell = sheet.cell(row + 1, place + 1)
            _set(cell, value)
            if is_record and place not in styles:
                if cell.number_format == "General" and column.display:
                    cell.number_format = column.display
                styles[place] = cell._style
            elif is_record:
                cell._style = copy(styles[place])
    whole = io.BytesIO()
    book.save(whole)
    stream.write(whole.getvalue())


def _set(cell: Any, value: Cell) -> None:
    """openpyxl would take text for a formula, leave it unescaped, and cut a number to 16 digits."""
    cell.value = None if isinstance(value, str | float) else value
    if isinstance(value, str):
        cell._value, cell.data_type = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", value), "s"
    elif isinstance(value, float):
        cell._value = f"{value}"
