"""FIMI and SPMF files: a line of integers for each transaction."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.arrays.ragged import RaggedArray, compute_offsets, indices_to_mask
from rulealg.data.ingest.baskets import create_basket_source
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import Source, as_placeholders
from rulealg.data.utilities import convert_utilities
from rulealg.errors import UnreadableFile
from rulealg.io.options import validate_line_numbers
from rulealg.io.text.columns import ColumnParser
from rulealg.io.text.grid import Grid, split_text
from rulealg.io.text.spellings import parse_plain_number
from rulealg.messages import Call, Keyword
from rulealg.model.items import Label
from rulealg.runtime.files import create_file_error, read_text_blocks
from rulealg_kernels.arrays import I64

INTEGER_NAMES = "@LABEL_TYPE=INTEGER"  # our header line for integer labels that were renumbered; SPMF skips it

_COMMENT_LINE = re.compile(r"^[ \t]*[#%@].*", re.MULTILINE)
_ITEM_NAME_LINE = re.compile(r"^ *@ITEM= *([0-9]{1,18}) *=(.*)", re.MULTILINE | re.IGNORECASE)
_UTILITY = re.compile(r"[-+]?([0-9]{1,30}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_INTEGER_NAME = re.compile(r"-?[0-9]{1,4000}")
_ITEM_NUMBER = re.compile(r"[0-9]{1,18}")
_SEQUENCE_SEPARATOR = "-1"


def read_spmf_source(
    path: Path, *, names: bool, missing: Label, encoding: str, skip_lines: Collection[int], merge_case: bool
) -> Source:
    """Read a FIMI or SPMF file. The parameters are those of `rulealg.read_spmf`."""
    text = "".join(read_text_blocks(path, encoding))
    if line_numbers := validate_line_numbers(skip_lines, "skip_lines"):
        text = _clear_lines(text, set(line_numbers))
    names_by_number = _read_item_names(path, text) if names and "@" in text else {}
    if any(mark in text for mark in "#%@"):
        text = _COMMENT_LINE.sub("", text)
    if ":" in text:
        grid, utilities = _split_off_utilities(_tokenize_lines(path, text.replace(":", " : ")))
    else:
        grid = _tokenize_lines(path, text)
        utilities = None

    item_numbers = _parse_tokens(grid, _ITEM_NUMBER, int, _create_item_error)
    labels = list(map(names_by_number.get, item_numbers, item_numbers))  # an unnamed item keeps its number
    items = EncodedColumn.from_codes(labels, grid.cells.values)
    parser = ColumnParser(merge_case=merge_case)
    if merged_count := len(set(item_numbers) - {None}) - len(items.labels):
        parser.notes.append(f"Merged {merged_count:,} items into others of the same name.")
    items = parser.normalize_labels(items, None).replace_placeholders(as_placeholders(missing))
    return create_basket_source(items, grid.cells.sizes, utilities=utilities, notes=tuple(parser.notes))


def _tokenize_lines(path: Path, text: str) -> Grid:
    """Split each line at runs of spaces and tabs. Blank lines give no row."""
    return split_text(path, [text.replace("\t", " ")], " ", quotes=False).drop_empty_cells()


def _clear_lines(text: str, line_numbers: set[int]) -> str:
    """Return `text` with the given lines empty, so that the others keep their numbers."""
    return "\n".join("" if number in line_numbers else line for number, line in enumerate(text.split("\n"), 1))


def _read_item_names(path: Path, text: str) -> dict[Label, Label]:
    """Map item numbers to the names in the @ITEM lines: text, or integers if the header says so."""
    has_integer_names = re.search(rf"^ *{INTEGER_NAMES}\b", text, re.MULTILINE) is not None
    names: dict[Label, Label] = {}
    for match in _ITEM_NAME_LINE.finditer(text):
        number = int(match[1])
        name: Label = match[2].strip()
        if not name:
            continue
        if has_integer_names and _INTEGER_NAME.fullmatch(name):
            name = int(name)
        if names.setdefault(number, name) != name:
            cause = f"Item {number} is named both {names[number]!r} and {name!r}."
            line = text.count("\n", 0, match.start()) + 1
            raise create_file_error(path, cause, line, hint=t"For numbers, pass {Keyword('names', False)}.")
    return names


def _parse_tokens(
    grid: Grid,
    syntax: re.Pattern[str],
    parse: Callable[[str], float],
    create_error: Callable[[Grid, str], UnreadableFile],
) -> list[float | None]:
    """Return the number for each of `grid.texts`, or None if no cell holds it. Each cell must match `syntax`."""
    numbers: list[float | None] = [None] * len(grid.texts)
    for code in np.flatnonzero(indices_to_mask(grid.cells.values, len(numbers))).tolist():
        token = grid.texts[code]
        if not syntax.fullmatch(token):
            raise create_error(grid, token)
        numbers[code] = parse(token)
    return numbers


def _create_item_error(grid: Grid, token: str) -> UnreadableFile:
    cause = f"Expected an item's number, but found {token[:40]!r}."
    if token == _SEQUENCE_SEPARATOR:
        return grid.create_cell_error(token, f"{cause} Sequences are not supported.")
    hint = t"For text, use {Call('read_baskets')}; for a title, {Keyword('skip_lines')}."
    return grid.create_cell_error(token, cause, hint=hint)


def _create_utility_error(grid: Grid, token: str) -> UnreadableFile:
    return grid.create_cell_error(token, f"Expected a utility, but found {token[:40]!r}.")


def _split_off_utilities(grid: Grid) -> tuple[Grid, FixedPointArray]:
    """Return the items and the utilities of lines of `items:total:utilities`, in which each colon is a token.

    The total is ignored, and so is a timestamp after a third colon.
    """
    codes = grid.cells.values
    row_starts = grid.cells.offsets[:-1]
    row_ends = grid.cells.offsets[1:]
    first_colons, second_colons, third_colons = _find_colons(grid)
    item_counts = first_colons - row_starts
    utility_counts = np.maximum(third_colons - second_colons - 1, 0)
    has_one_total = second_colons - first_colons == 2
    has_surplus_tokens = row_ends - third_colons > 2
    is_invalid = (item_counts != utility_counts) | ~has_one_total | has_surplus_tokens
    if is_invalid.any():
        row = int(is_invalid.argmax())
        raise _create_field_error(grid, row, int(item_counts[row]), int(utility_counts[row]))

    offsets = compute_offsets(item_counts)
    item_positions = np.arange(offsets[-1]) + np.repeat(row_starts - offsets[:-1], item_counts)
    utility_positions = item_positions + np.repeat(second_colons + 1 - row_starts, item_counts)
    item_grid = replace(grid, cells=RaggedArray(offsets, codes[item_positions]))
    utility_grid = replace(grid, cells=RaggedArray(offsets, codes[utility_positions]))
    numbers = _parse_tokens(utility_grid, _UTILITY, parse_plain_number, _create_utility_error)
    column = EncodedColumn.from_codes(numbers, utility_grid.cells.values)
    return item_grid, convert_utilities(column, "one", lambda cell: grid.describe_row(item_grid.find_row(cell)))


def _find_colons(grid: Grid) -> list[I64]:
    """Return the positions in `grid.cells.values` of each row's first, second and third colon, or of the row's end."""
    codes = grid.cells.values
    offsets = grid.cells.offsets
    colon_code = grid.texts.tolist().index(":")
    colons = np.append(np.flatnonzero(codes == colon_code), [len(codes)] * 3)  # with sentinels for the last row
    first_indices = np.searchsorted(colons, offsets[:-1])
    return [np.minimum(colons[first_indices + index], offsets[1:]) for index in range(3)]


def _create_field_error(grid: Grid, row: int, item_count: int, utility_count: int) -> UnreadableFile:
    actual = f"{item_count} items and {utility_count} utilities" if item_count != utility_count else "other fields"
    cause = f"Expected items:total:utilities, but found {actual}."
    return grid.create_error(row, cause, hint=grid.suggest_skipping(row))
