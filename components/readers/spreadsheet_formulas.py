"""Finds the formulas of an XLSX sheet that were saved without a result, which would read as empty cells."""

import re
import zipfile
from pathlib import Path

_WITHOUT_RESULT = re.compile(rb"</f>\s*(?:<v\s*/>|<v></v>)?\s*</c>")
_CELL = re.compile(rb'<c [^>]*?\br="([A-Z]+)([0-9]+)"[^>]*>')
_CHUNK_BYTES = 1 << 20
# Longer than any cell with a formula, so that none is missed between two chunks.
_OVERLAP = 1 << 16


def uncomputed_cells(path: Path, sheet: str) -> dict[int, set[str]]:
    """The letters of such cells, by row."""
    cells: dict[int, set[str]] = {}
    if not zipfile.is_zipfile(path):
        return cells
    with zipfile.ZipFile(path) as archive:
        if not (part := _part_of(archive, sheet)):
            return cells
        with archive.open(part) as stream:
            text = b""
            while chunk := stream.read(_CHUNK_BYTES):
                text = text[-_OVERLAP:] + chunk
                for found in _WITHOUT_RESULT.finditer(text):
                    cell = _CELL.match(text, max(text.rfind(b"<c ", 0, found.start()), 0))
                    # The result of a text formula may really be empty.
                    if cell and b't="str"' not in cell[0]:
                        cells.setdefault(int(cell[2]), set()).add(cell[1].decode())
    return cells


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str | None:
    from lxml import etree

    names, parts = set(archive.namelist()), ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if not names.issuperset(parts):
        return None
    book, links = (etree.fromstring(archive.read(part)) for part in parts)
    link = str(book.xpath("string(//*[local-name()='sheet'][@name=$name]/@*[local-name()='id'])", name=sheet))
    target = str(links.xpath("string(*[@Id=$link]/@Target)", link=link))
    return next((name for name in (target.lstrip("/"), f"xl/{target}") if name in names), None)
