"""Inspect the XML of an XLSX sheet for what calamine does not expose: uncomputed formulas, and gaps between rows."""

import re
import zlib
from bisect import bisect_right
from io import BytesIO
from typing import NamedTuple
from xml.etree.ElementTree import ParseError, fromstring
from zipfile import BadZipFile, ZipFile, is_zipfile

ERRORS = (BadZipFile, KeyError, ParseError, zlib.error)

_MAX_EMPTY_ROWS = 10_000  # calamine allocates every cell of a sheet's bounding box
_ROW_NUMBER = re.compile(rb'<row [^>]*?\br="([0-9]+)"')
_TAG_WITH_REFERENCES = re.compile(rb"<(?:row|c|mergeCell|dimension) [^>]*>")
_REFERENCE = re.compile(rb'(\br(?:ef)?="[A-Z]*|:[A-Z]+)([0-9]+)')
_UNCOMPUTED_FORMULA = re.compile(
    rb'<c (?![^>]*\bt="str")[^>]*?\br="([A-Z]+[0-9]+)"[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


class SheetScan(NamedTuple):
    """The result of `scan_sheet`."""

    uncomputed_cell: str | None = None  # the first formula without a stored result, such as "B2"
    compacted_workbook: bytes | None = None  # a copy without the sheet's absent rows, if those are many
    row_numbers: list[int] | None = None  # the original number of each row in that copy


def scan_sheet(content: bytes, name: str) -> SheetScan:
    """Scan sheet `name` of the workbook in `content`. Formats other than XLSX give an empty result."""
    if not is_zipfile(BytesIO(content)):
        return SheetScan()
    with ZipFile(BytesIO(content)) as archive:
        member = _find_sheet_member(archive, name)
        if member is None:
            return SheetScan()
        xml = archive.read(member)
        formula = _UNCOMPUTED_FORMULA.search(xml) if b"</f>" in xml else None
        uncomputed_cell = formula[1].decode() if formula else None
        last_row = _ROW_NUMBER.match(xml, max(xml.rfind(b"<row "), 0))
        if not last_row or int(last_row[1]) - xml.count(b"<row ") <= _MAX_EMPTY_ROWS:
            return SheetScan(uncomputed_cell)
        row_numbers = sorted(map(int, _ROW_NUMBER.findall(xml)))
        compacted = _replace_member(archive, member, _renumber_rows(xml, row_numbers))
    return SheetScan(uncomputed_cell, compacted, row_numbers)


def _find_sheet_member(archive: ZipFile, name: str) -> str | None:
    """Return the archive member that holds sheet `name`, or None if `archive` is not XLSX."""
    if "xl/workbook.xml" not in archive.namelist():
        return None
    relationships = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relationship.get("Id"): relationship.get("Target", "") for relationship in relationships}
    for sheet in fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        for attribute, value in sheet.items():
            if sheet.get("name") == name and attribute.endswith("}id"):
                return "xl/" + targets[value].removeprefix("/").removeprefix("xl/")
    return None


def _renumber_rows(xml: bytes, row_numbers: list[int]) -> bytes:
    """Replace each row number in `xml` by its rank in `row_numbers`."""

    def renumber_reference(reference: re.Match[bytes]) -> bytes:
        return b"%s%d" % (reference[1], max(bisect_right(row_numbers, int(reference[2])), 1))

    return _TAG_WITH_REFERENCES.sub(lambda tag: _REFERENCE.sub(renumber_reference, tag[0]), xml)


def _replace_member(archive: ZipFile, member: str, data: bytes) -> bytes:
    """Return an uncompressed copy of `archive` in which `member` holds `data`."""
    output = BytesIO()
    with ZipFile(output, "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, data if name == member else archive.read(name))
    return output.getvalue()
