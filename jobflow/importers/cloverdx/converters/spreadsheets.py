"""SpreadsheetReader and SpreadsheetWriter."""

import re
from typing import Any, NamedTuple

from openpyxl.utils import column_index_from_string, get_column_letter

from jobflow.importers.cloverdx.converters import files
from jobflow.importers.cloverdx.metadata import kind_of
from jobflow.importers.cloverdx.part import NodePart
from jobflow.importers.cloverdx.sources import Unsupported, is_true
from jobflow.importers.conversion import Json

_RESHAPE = "Only a table with one row for each record is converted. Use ExecutePython for a form."


class Cell(NamedTuple):
    """`field` is a name, or else `mode` says how one is found. The data starts `skip` rows below."""

    column: str
    row: int
    skip: int
    field: str | None
    mode: str


def _cells(part: NodePart) -> tuple[list[Cell], bool]:
    """The mapped cells, and whether they hold a header."""
    mapping = part.xml("mapping", "mappingURL")
    if mapping is None:
        return [], True
    if (
        mapping.findtext(".//orientation", "VERTICAL") != "VERTICAL"
        or mapping.findtext(".//step", "1") != "1"
    ):
        raise Unsupported("Its records run across the sheet, or take several rows.", _RESHAPE)
    cells = []
    for group in mapping.iter("headerGroup"):
        if group.findtext("formatField"):
            raise Unsupported(
                "It maps the formats of cells.", "Remove that from the mapping, and import again."
            )
        for each in group.iter("headerRange"):
            place = re.fullmatch(r"([A-Z]+)(\d+)", each.get("begin", ""))
            end = re.fullmatch(r"([A-Z]+|inf)(\d+)", each.get("end") or each.get("begin", ""))
            if not place or not end or end[2] != place[2]:
                raise Unsupported(
                    "Its mapping has a range of several rows.", "Map one row, and import again."
                )
            field, mode = group.findtext("cloverField"), group.findtext("autoMappingType", "AUTO")
            first, last = (
                column_index_from_string(name.replace("inf", "XFD")) for name in (place[1], end[1])
            )
            columns = map(get_column_letter, range(first, last + 1))
            cells += [Cell(name, int(place[2]), int(group.get("skip", "0")), field, mode) for name in columns]
    if len({(cell.row, cell.skip) for cell in cells}) > 1:
        raise Unsupported("Its cells lie in different rows.", _RESHAPE)
    return cells, is_true(mapping.findtext(".//writeHeader", "true"))


def _columns(cells: list[Cell], names: list[str]) -> dict[str, str]:
    columns = {cell.field: cell.column for cell in cells if cell.field}
    ordered = sorted((cell.column for cell in cells if not cell.field), key=lambda each: (len(each), each))
    return columns | dict(zip((name for name in names if name not in columns), ordered, strict=False))


def _sheets(part: NodePart) -> Any:
    """CloverDX numbers sheets from 0."""
    if not re.search(r";|^\d+$|^\[", part.peek("sheet")):
        return part.text("sheet")
    sheets = [
        int(each) + 1 if each.isdecimal() else each.strip("[]") for each in part.fixed("sheet").split(";")
    ]
    return sheets if len(sheets) > 1 else sheets[0]


def reader(part: NodePart) -> Json:
    link = part.outputs.get(0)
    metadata = files.in_file(part.metadata(link))
    assert link
    part.ignore("attitude", "charset")
    cells, _ = _cells(part)
    settings = {
        "type": "SpreadsheetReader",
        **files.source(part),
        "sheet": _sheets(part),
        **files.limits(part),
    }
    if 1 in part.outputs:
        part.note("The error port has other fields: file, line, recordNumber, field, value, reason and raw.")
        part.outputs[1].output = "error"
    if any(not cell.field and cell.mode != "ORDER" for cell in cells):
        if cells[0].skip != 1:
            raise Unsupported(
                "Its data does not follow its header directly.", "Map the cells to fields by hand."
            )
        settings |= {
            "startRow": cells[0].row,
            "columns": {cell.field: cell.column for cell in cells if cell.field},
        }
    elif cells:
        columns = _columns(cells, metadata.names)
        columns |= {name: "XFD" for name in metadata.names if name not in columns}
        settings |= {"header": False, "startRow": cells[0].row + cells[0].skip, "columns": columns}
    has_fractions = any(kind_of(field) in ("decimal", "integer", "long") for field in metadata.fields)
    return settings | {"excessDigits": "cut" if has_fractions else None} | files.fill_fields(part, link, [])


def writer(part: NodePart) -> Json:
    cells, has_header = _cells(part)
    part.ignore("charset")
    part.expect(writeMode="(CREATE_FILE|OVERWRITE_SHEET)_IN_(MEMORY|STREAM)", existingSheetsActions=r"\w+")
    if part.peek("sheet").startswith("$") or part.peek("fileURL").lower().endswith(".xls"):
        raise Unsupported(
            "It writes a sheet for each key, or the XLS format.", 'Write XLSX, with "partitionKey".'
        )
    if not part.peek("writeMode").startswith("CREATE") and not part.peek("templateFileURL"):
        part.note("It replaces the whole workbook, and keeps no sheet of an existing one.")
    settings = {"type": "SpreadsheetWriter", **files.target(part), "sheet": part.text("sheet")}
    settings["sheet"] = settings["sheet"] or (None if part.peek("templateFileURL") else "Sheet0")
    settings |= {"templateFileURL": part.urls("templateFileURL"), "header": has_header}
    if cells:
        names = part.metadata(part.inputs.get(0)).names
        columns = _columns(cells, names)
        settings |= {
            "startRow": cells[0].row + cells[0].skip - (has_header and cells[0].skip > 0),
            "header": has_header and cells[0].skip > 0,
            "columns": columns,
            "excludeFields": [name for name in names if name not in columns],
        }
    return settings


CONVERTERS = {"SPREADSHEET_READER": reader, "SPREADSHEET_WRITER": writer}
