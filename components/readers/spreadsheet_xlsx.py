"""What calamine does not tell of an XLSX sheet: formulas saved without a result, and microseconds."""

import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

_WITHOUT_RESULT = re.compile(rb"(?:</f>|<f [^>]*/>)\s*(?:<v\s*/>|<v></v>)?\s*</c>")
# Not the result of a formula, whose last digits are rounding errors.
_LONG_SERIAL = re.compile(rb"<v>(?<!</f><v>)(?<!/><v>)([0-9]{1,5}\.([0-9]{5,}+))</v>")
_CELL = re.compile(rb'<c [^>]*?\br="([A-Z]+)([0-9]+)"[^>]*>')
_CHUNK_BYTES = 1 << 20
_DAY, _MINUTE = 86_400_000_000, 60_000_000


def uncomputed_cells(path: Path, sheet: str) -> dict[int, set[str]]:
    """The letters of such cells, by row. They would read as empty."""
    cells: dict[int, set[str]] = {}
    for found in _search(path, sheet, _WITHOUT_RESULT):
        # The result of a text formula may really be empty.
        if (cell := _cell_of(found)) and b't="str"' not in cell[0]:
            cells.setdefault(int(cell[2]), set()).add(cell[1].decode())
    return cells


def fine_times(path: Path, sheet: str) -> dict[str, dict[int, int]]:
    """By letters and row, the microsecond of each number that, as a date, is finer than a millisecond."""
    cells: dict[str, dict[int, int]] = {}
    for found in _search(path, sheet, _LONG_SERIAL):
        serial = float(found[1])
        time = serial % 1 * _DAY
        # Programs write 15 to 17 digits, without the zeros at the end.
        places = max(len(found[2]), 15 - found[1].index(b"."))
        blur = (10.0**-places + math.ulp(serial)) * _DAY / 2
        # A series that a spreadsheet has filled in drifts off its whole minutes.
        is_fine = abs(math.remainder(time, 1000)) > blur and abs(math.remainder(time, _MINUTE)) >= 500
        if is_fine and (cell := _cell_of(found)):
            cells.setdefault(cell[1].decode(), {})[int(cell[2])] = round(time) % 1_000_000
    return cells


def _cell_of(found: re.Match[bytes]) -> re.Match[bytes] | None:
    return _CELL.match(found.string, max(found.string.rfind(b"<c ", 0, found.start()), 0))


def _search(path: Path, sheet: str, pattern: re.Pattern[bytes]) -> Iterator[re.Match[bytes]]:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if not (part := _part_of(archive, sheet)):
            return
        with archive.open(part) as stream:
            text = b""
            while chunk := stream.read(_CHUNK_BYTES):
                # The last cell may have been cut short.
                text = text[text.rfind(b"<c ") :][-_CHUNK_BYTES:] + chunk
                yield from pattern.finditer(text)


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str | None:
    from lxml import etree

    names, parts = set(archive.namelist()), ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if not names.issuperset(parts):
        return None
    book, links = (etree.fromstring(archive.read(part)) for part in parts)
    link = str(book.xpath("string(//*[local-name()='sheet'][@name=$name]/@*[local-name()='id'])", name=sheet))
    target = str(links.xpath("string(*[@Id=$link]/@Target)", link=link))
    return next((name for name in (target.lstrip("/"), f"xl/{target}") if name in names), None)
