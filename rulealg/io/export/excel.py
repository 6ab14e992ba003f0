"""Write a flat table as an XLSX workbook, with XlsxWriter."""

import re
from collections.abc import Iterator
from math import isfinite
from pathlib import Path
from shutil import copyfileobj
from typing import BinaryIO

import numpy as np
lazy import xlsxwriter

from rulealg.arrays.types import Array, Numbers
from rulealg.data.labels import EncodedColumn
from rulealg.errors import InvalidValue
from rulealg.io.export.cells import (
    Cells,
    FlatTable,
    SetColumn,
    count_rows,
    escape_control_characters,
    format_labels,
    iter_batches,
    widen_numbers,
)
from rulealg.model.items import Label

MAX_SHEET_ROWS = 1_048_575  # below the header
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767  # in UTF-16 code units

_MAX_EXACT_NUMBER = 10**15  # a spreadsheet rounds to 15 digits, which would change a longer id
_MAX_FORMATTED_INTEGER = 2**53  # XlsxWriter formats an integer as a float
_COLUMN_WIDTH_CHARACTERS = 22
_BATCH_VALUES = 1 << 18  # fewer than for other formats, since each becomes a Python object

# A spreadsheet reads _x0041_ as a character code. XlsxWriter escapes that, except where two share an underscore.
_OVERLAPPING_CHARACTER_CODES = re.compile(r"_x[0-9A-Fa-f]{4}_x[0-9A-Fa-f]{4}_")
_INSIDE_CHARACTER_CODE = re.compile(r"(?<=_)(?=x[0-9A-Fa-f]{4}_)")

type _CellValue = str | float | None


class _ExactNumber(float):
    """A number that XlsxWriter writes in full. Its own format has 16 digits; a float may need 17, and an int64 19."""

    __slots__ = ("_text",)

    def __init__(self, value: float) -> None:
        self._text = repr(value)

    def __format__(self, format_spec: str) -> str:
        return self._text


def write_workbook(columns: FlatTable, stream: BinaryIO, scratch_directory: Path) -> None:
    """Write one sheet with a frozen header. Text stays text: it never becomes a formula, a number or a link.

    Raises
    ------
    InvalidValue
        If the table exceeds Excel's limit on rows, on columns, or on the characters in a cell.
    """
    _check_limit(count_rows(columns), MAX_SHEET_ROWS, "rows")
    _check_limit(len(columns), MAX_SHEET_COLUMNS, "columns")
    # XlsxWriter gets a path and not `stream`, because it leaves its archive open if it is interrupted.
    path = scratch_directory / "workbook.xlsx"
    workbook = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch_directory, "use_zip64": True})
    sheet = workbook.add_worksheet("rulealg")
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(columns) - 1, _COLUMN_WIDTH_CHARACTERS)
    try:
        _write_rows(sheet, _generate_rows(columns))
        workbook.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from error
    finally:
        sheet.row_data_fh.close()  # its temporary file, which only a successful `close` closes
    with open(path, "rb") as file:
        copyfileobj(file, stream)


def _check_limit(count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise InvalidValue(f"Excel holds {limit:,} {noun}, not {count:,}.", hint="Keep fewer, or write CSV or Parquet.")


def _write_rows(sheet: xlsxwriter.worksheet.Worksheet, rows: Iterator[tuple[_CellValue, ...]]) -> None:
    """Write `rows` from the top of `sheet`. The constant-memory mode requires this order."""
    write_string = sheet.write_string
    write_number = sheet.write_number
    for row_index, row in enumerate(rows):
        for column_index, value in enumerate(row):
            if isinstance(value, str):
                if write_string(row_index, column_index, value):  # it truncated the text
                    character_count = len(value.encode("utf-16-le")) // 2
                    message = f"A cell in Excel holds {MAX_CELL_CHARACTERS:,} characters, not {character_count:,}."
                    raise InvalidValue(message, hint="Write CSV or Parquet.")
                if "_x" in value and _OVERLAPPING_CHARACTER_CODES.search(value):
                    # Replace the cell by rich text in which no fragment contains a whole character code.
                    sheet.write_rich_string(row_index, column_index, *_INSIDE_CHARACTER_CODE.split(value))
            elif value is not None:
                write_number(row_index, column_index, value)


def _generate_rows(columns: FlatTable) -> Iterator[tuple[_CellValue, ...]]:
    """Yield the header, and then the values of each row."""
    yield tuple(map(escape_control_characters, columns))
    label_values = [_convert_labels(cells) for cells in columns.values()]
    for batch in iter_batches(columns, _BATCH_VALUES):
        yield from zip(*map(_convert_cells, batch, label_values))


def _convert_labels(cells: Cells) -> Array:
    """Return the value of each distinct label of a column, followed by None for the code -1 unless it holds sets."""
    if isinstance(cells, SetColumn):
        return np.fromiter(format_labels(cells.labels), object)
    labels = cells.labels.values if isinstance(cells, EncodedColumn) else []
    return np.fromiter([*map(_convert_label, labels), None], object)


def _convert_label(label: Label) -> _CellValue:
    """Return a number that a spreadsheet holds exactly as a number, and any other label as text."""
    if type(label) in (int, float) and abs(label) < _MAX_EXACT_NUMBER:
        return _ExactNumber(label) if type(label) is float else int(label)
    return escape_control_characters(str(label))


def _convert_cells(cells: Cells, label_values: Array) -> list[_CellValue]:
    """Return the values of a batch of a column."""
    if isinstance(cells, SetColumn):
        return list(cells.format_sets(label_values).take(cells.set_indices))
    if isinstance(cells, EncodedColumn):
        return list(label_values.take(cells.codes))
    return _convert_numbers(cells)


def _convert_numbers(numbers: Numbers) -> list[_CellValue]:
    """Return `numbers` as a list. Infinity and NaN, which a spreadsheet lacks, become text."""
    if numbers.dtype.kind != "f":
        integers = widen_numbers(numbers).tolist()
        return [number if abs(number) <= _MAX_FORMATTED_INTEGER else _ExactNumber(number) for number in integers]
    # Measures repeat, and formatting is slow. Comparing bit patterns keeps -0.0 distinct from 0.0.
    distinct_bits, indices = np.unique(widen_numbers(numbers).view(np.int64), return_inverse=True)
    distinct_numbers = distinct_bits.view(np.float64).tolist()
    values = [_ExactNumber(number) if isfinite(number) else str(number) for number in distinct_numbers]
    return [values[index] for index in indices.tolist()]
