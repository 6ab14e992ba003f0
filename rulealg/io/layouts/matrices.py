"""Recognize a matrix: a column of flags or quantities for each item."""

import re
from collections import Counter
from collections.abc import Collection
from functools import partial
from itertools import filterfalse, groupby

from rulealg.errors import format_names
from rulealg.io.diagnostics import Reading, create_ambiguity
from rulealg.io.file_tables import FileTable
from rulealg.io.layouts.evidence import (
    BASKETS,
    MATRIX,
    MIN_ROWS,
    QUANTITY,
    WIDE,
    are_packed,
    get_rows,
    have_repeated_labels,
    is_key_name,
)
from rulealg.io.names import compress_ranges, is_common_name
from rulealg.io.options import Layout, ReadOptions
from rulealg.io.text.spellings import ALL_FLAGS, BINARY_FLAGS, BLANK_FLAGS, FALSE_FLAGS, TRUE_FLAGS

_FRACTION = re.compile(r"-?[0-9]+[.,]0*[1-9][0-9]*")
_QUANTITY_MATRIX = Reading("a matrix of quantities, with a column for each item", MATRIX.options)


def recognize_matrix(table: FileTable, names: list[str], options: ReadOptions) -> list[Reading]:
    """Recognize columns of flags, or of quantities that are often zero, after an optional column of ids."""
    id_name = get_matrix_id_name(table, options)
    if id_name and any(map(_FRACTION.fullmatch, table.sample_columns[id_name])):
        id_name = None  # distinct fractions are more likely a measurement
    names = [name for name in names if name != id_name]
    flag_names = [name for name in names if _holds_flags(table.sample_columns[name])]
    flags = {cell.lower() for name in flag_names for cell in set(table.sample_columns[name])} - BLANK_FLAGS
    if len(names) < 2:
        return []
    if flag_names == names and flags & TRUE_FLAGS:
        if table.header is None:
            return [MATRIX] if len(names) > 2 and flags <= BINARY_FLAGS and flags & FALSE_FLAGS else []
        return [MATRIX] if flags <= BINARY_FLAGS or len(flags) == 1 else [MATRIX, WIDE]
    if options.get("layout") == "matrix":
        return []
    if table.header is None:
        rows = get_rows(table, names)
        is_matrix = "ids" not in options and len(names) > 2 and have_repeated_labels(rows) and _hold_quantities(rows)
        return _get_unnamed_matrix_readings(table, names) if is_matrix else []
    has_binary_zeros = bool(flags & BINARY_FLAGS & FALSE_FLAGS)
    return _recognize_named_matrix(table, names, flag_names if has_binary_zeros else [])


def _recognize_named_matrix(table: FileTable, names: list[str], flag_names: list[str]) -> list[Reading]:
    """Recognize quantities below a header, or a matrix in two thirds of the columns. Either may be a wide table."""
    readings = []
    item_names = flag_names
    if _hold_quantities(get_rows(table, names)):
        readings.append(_QUANTITY_MATRIX)
    else:
        item_names = max(flag_names, _find_quantity_range(table, names), key=len)
    other_names = list(filterfalse(set(item_names).__contains__, names))
    min_item_count = 2 if all(map(is_common_name, other_names)) else 3
    if other_names and len(item_names) >= min_item_count and 3 * len(item_names) >= 2 * len(names):
        options = {"layout": "matrix", "items": compress_ranges(item_names, table.names)}
        readings.append(Reading(f"a matrix without {format_names(other_names, 3)}", options))
    return [*readings, WIDE] if readings else []


def get_matrix_id_name(table: FileTable, options: ReadOptions) -> str | None:
    """Return the column that identifies the rows of a matrix: one named like a key, or a first one without repeats."""
    first, *others = table.names
    columns = table.sample_columns
    if "ids" in options:
        return first if options["ids"] else None
    for name in filter(partial(is_key_name, table), table.names if table.header else ()):
        is_distinct = len(set(columns[name])) == len(columns[name])
        if not _holds_flags(columns[name]) or (name == first and is_distinct):
            return name
    cells = columns[first]
    if len(set(cells)) < max(len(cells), 2):
        return None
    has_text = any(cell.lower() not in ALL_FLAGS and not QUANTITY.fullmatch(cell) for cell in cells)
    is_only_number = len(cells) > 2 and all(_holds_flags(columns[name]) for name in others)
    return first if has_text or is_only_number or len(cells) >= 4 * MIN_ROWS else None


def _holds_flags(cells: list[str]) -> bool:
    return ALL_FLAGS.issuperset(map(str.lower, set(cells)))


def _find_quantity_range(table: FileTable, names: list[str]) -> list[str]:
    """Return the longest run of adjacent columns that hold quantities, of which a fifth are zero."""

    def holds_quantities(name: str) -> bool:
        return _hold_quantities([tuple(filter(None, table.sample_columns[name]))]) and name in table.nonempty_names

    return max((list(run) for is_run, run in groupby(names, holds_quantities) if is_run), key=len, default=[])


def _get_unnamed_matrix_readings(table: FileTable, names: list[str]) -> list[Reading]:
    """Return the readings of quantities without a header. A first column without any zero may be a key."""
    readings = [_QUANTITY_MATRIX, Reading("a table without a header", {"layout": "wide", "header": False}), BASKETS]
    if names[0] == table.names[0] and FALSE_FLAGS.isdisjoint(table.sample_columns[names[0]]):
        return [Reading("a matrix after a column of ids", {"layout": "matrix", "items": f"{names[1]}:"}), *readings]
    return readings


def check_quantities_are_expected(table: FileTable, options: ReadOptions, layouts: Collection[Layout]) -> None:
    """Raise `AmbiguousFile` for a detected matrix that holds quantities, if they would be ambiguous in the sample."""
    if table.header is None and "ids" not in options and len(layouts) > 1:
        readings = _get_unnamed_matrix_readings(table, table.names)
    elif "wide" in layouts:
        readings = [_QUANTITY_MATRIX, WIDE]
    else:
        return
    raise create_ambiguity(table.path, "The first rows hold flags, but later rows hold other numbers.", readings)


def _hold_quantities(rows: list[tuple[str, ...]]) -> bool:
    """Return whether all cells are numbers or blank, and a fifth are zero or are gaps within a row."""
    counts = Counter(cell.lower() for row in rows for cell in row)
    if not all(cell in BLANK_FLAGS or QUANTITY.fullmatch(cell) for cell in counts):
        return False
    unset_texts = FALSE_FLAGS if are_packed(rows) else FALSE_FLAGS | BLANK_FLAGS
    return 5 * sum(counts[text] for text in unset_texts) >= counts.total()
