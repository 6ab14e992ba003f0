"""Read a sheet of a workbook into a grid, so that it takes the same path as delimited text."""

from collections import defaultdict
from io import BytesIO
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING
from unicodedata import normalize

import numpy as np

from rulealg.arrays.ragged import RaggedArray
from rulealg.errors import format_names
from rulealg.io.diagnostics import Reading, create_ambiguity
from rulealg.io.formats import xlsx
from rulealg.io.text.grid import Grid, NumberText, Texts
from rulealg.model.items import Label, as_label
from rulealg.runtime.files import create_file_error, get_format_suffix
from rulealg.runtime.lazy import import_optional
from rulealg_kernels.arrays import I32

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook


def is_workbook(path: Path) -> bool:
    """Return whether the extension of `path` is that of a spreadsheet."""
    return get_format_suffix(path) in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheet(path: Path, sheet: str | int | None) -> Grid:
    """Read the sheet with this name or index. If `sheet` is None, only one visible sheet may have cells."""
    calamine = import_optional("python_calamine")
    try:
        content = path.read_bytes()
        with calamine.CalamineWorkbook.from_filelike(BytesIO(content)) as workbook:
            names = _get_candidate_sheets(path, workbook, sheet)
            grids = {name: _read_cells(path, workbook, content, name) for name in names}
    except OSError as error:
        raise create_file_error(path, f"{error.strerror or error}.") from None
    except (calamine.CalamineError, *xlsx.ERRORS) as error:
        raise create_file_error(path, f"This is not a spreadsheet, or it is damaged or locked: {error}.") from None
    nonempty_names = [name for name, (grid, _) in grids.items() if len(grid.texts) > 1] or names[:1]
    if len(nonempty_names) > 1:
        readings = [Reading(f"sheet {name!r}", {"sheet": name}) for name in nonempty_names]
        raise create_ambiguity(path, "Several sheets have cells.", readings)
    grid, uncomputed_cell = grids[nonempty_names[0]]
    if uncomputed_cell:
        cause = f"Cell {uncomputed_cell} of sheet {nonempty_names[0]!r} has a formula but no stored result."
        raise create_file_error(path, cause, hint="Open the workbook in a spreadsheet program and save it again.")
    return grid


def _get_candidate_sheets(path: Path, workbook: CalamineWorkbook, sheet: str | int | None) -> list[str]:
    """Return the name of the sheet that `sheet` selects or, if it is None, the names of the visible sheets."""
    names: list[str] = workbook.sheet_names
    if sheet is None and names:
        visible = import_optional("python_calamine").SheetVisibleEnum.Visible
        return [metadata.name for metadata in workbook.sheets_metadata if metadata.visible == visible] or names
    if sheet is None or sheet not in (*names, *range(len(names))):
        raise create_file_error(path, f"There is no sheet {sheet!r}. There are: {format_names(names)}.")
    return [sheet if isinstance(sheet, str) else names[sheet]]


def _read_cells(path: Path, workbook: CalamineWorkbook, content: bytes, name: str) -> tuple[Grid, str | None]:
    """Return the grid of a sheet, and the reference of its first formula that has no stored result."""
    scan = xlsx.scan_sheet(content, name)
    if scan.compacted_workbook is not None:
        workbook = type(workbook).from_filelike(BytesIO(scan.compacted_workbook))
    has_merges = get_format_suffix(path) != ".ods"
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows: list[list[Label]] = sheet.to_python(skip_empty_area=False)
    merged_ranges = sheet.merged_cell_ranges if has_merges else None
    for (top, left), (bottom, _) in merged_ranges or ():
        for row in rows[top + 1 : bottom + 1]:  # a cell merged over several rows gives its value to each
            row[left : left + 1] = rows[top][left : left + 1]
    lines = np.array((scan.row_numbers or range(1, len(rows) + 1))[: len(rows)], np.int32)
    texts, codes = _encode_cells(list(chain.from_iterable(rows)))
    cells = RaggedArray.from_sizes(np.fromiter(map(len, rows), np.int64), codes)
    return Grid(path, texts, cells, lines), scan.uncomputed_cell


def _encode_cells(cells: list[object]) -> tuple[Texts, I32]:
    """Return the distinct texts, and each cell's code. Keys include the type, since True equals 1."""
    value_codes: dict[tuple[type, object], int] = defaultdict(count().__next__)
    codes = np.fromiter(map(value_codes.__getitem__, zip(map(type, cells), cells)), np.int32, len(cells))
    text_codes: dict[tuple[type, str], int] = defaultdict(count(1).__next__, {(str, ""): 0})
    texts = [_format_cell(value) for _, value in value_codes]
    recoding = np.array([text_codes[type(text), text] for text in texts], np.int32)
    return np.fromiter((text for _, text in text_codes), object), recoding[codes]


def _format_cell(value: object) -> str:
    """Return the text of a cell. A workbook stores every number as a float, so 71053 arrives as 71053.0."""
    if isinstance(value, float):
        number = as_label(value)
        return NumberText(number) if isinstance(number, float) else str(number)
    return normalize("NFC", str(value).strip())
