"""Choose among the readings that the recognizers of the layouts return."""

from collections.abc import Collection
from itertools import chain

from rulealg.errors import InvalidValue, format_names
from rulealg.io.diagnostics import Reading, create_ambiguity
from rulealg.io.file_tables import FileTable
from rulealg.io.layouts.baskets import choose_basket_columns, recognize_baskets
from rulealg.io.layouts.evidence import (
    BASKETS,
    MATRIX,
    QUANTITY,
    WIDE,
    get_candidate_names,
    get_rows,
    have_repeated_labels,
    have_shared_labels,
    have_varied_lengths,
    is_key_name,
    is_ragged,
)
from rulealg.io.layouts.lists import check_items_are_not_joined, create_list_reading, recognize_lists
from rulealg.io.layouts.long_tables import create_long_reading, recognize_long_table
from rulealg.io.layouts.matrices import recognize_matrix
from rulealg.io.options import Layout, ReadOptions, merge_options
from rulealg.io.text.delimited import SEPARATORS
from rulealg.messages import Keyword
from rulealg.runtime.files import create_file_error


def choose_reading(table: FileTable, options: ReadOptions, layouts: Collection[Layout]) -> Reading:
    """Return the only plausible reading of `table` among `layouts`, or raise `AmbiguousFile`.

    Its options are the layout and what else that layout needs.
    """
    if not table.names and "wide" in layouts:
        raise create_file_error(table.path, "The file is empty.")
    names = get_candidate_names(table, options)
    readings: list[Reading] = []
    needs_detection = table.row_count and names and "group_by" not in options
    if needs_detection and not _selects_attributes(table, names, options, layouts):
        readings = _find_readings(table, names, options, layouts)
    if len(readings) > 1:
        question = "The layout of this file is ambiguous."
        raise create_ambiguity(table.path, question, readings, table.get_first_line())
    reading = readings[0] if readings else _get_default_reading(table, names, options, layouts)
    if reading.options["layout"] == "baskets":
        return choose_basket_columns(table, merge_options(options, reading.options))
    if reading.options["layout"] in ("long", "wide"):
        check_items_are_not_joined(table, merge_options(options, reading.options))
    return reading


def _selects_attributes(table: FileTable, names: list[str], options: ReadOptions, layouts: Collection[Layout]) -> bool:
    """Return whether `items` names several columns of a table that is wide without it, and which therefore stays so."""
    if "items" not in options or len(names) < 2 or "wide" not in layouts or table.header is None:
        return False
    other_options = options.copy()
    del other_options["items"]
    return not _find_readings(table, get_candidate_names(table, other_options), other_options, layouts)


def _find_readings(
    table: FileTable, names: list[str], options: ReadOptions, layouts: Collection[Layout]
) -> list[Reading]:
    """Return the readings among `layouts` of the first recognizer that has any."""
    recognizers = {
        "matrix": recognize_matrix,
        "lists": recognize_lists,
        "baskets": recognize_baskets,
        "long": recognize_long_table,
    }
    for layout in filter(layouts.__contains__, recognizers):
        recognized = recognizers[layout](table, names, options)
        if readings := [reading for reading in recognized if reading.options["layout"] in layouts]:
            # A reading that groups rows or drops columns stays ambiguous, even if `layouts` excludes the alternative.
            is_lossy = layout == "long" or (layout == "matrix" and "items" in readings[0].options)
            return recognized if is_lossy and len(layouts) > 1 else readings
    return _recognize_by_shape(table, names, options, layouts)


def _get_default_reading(
    table: FileTable, names: list[str], options: ReadOptions, layouts: Collection[Layout]
) -> Reading:
    """Return the reading of a table in which no recognizer found one of `layouts`."""
    if "group_by" in options:
        return Reading("a long table", {"layout": "long"})
    preferred = (WIDE, BASKETS, MATRIX) if table.header else (BASKETS, WIDE, MATRIX)
    for reading in preferred:
        if reading.options["layout"] in layouts:
            return reading
    if "lists" in layouts:
        others = [name for name in names if not is_key_name(table, name)] or names
        if len(others) != 1:
            raise InvalidValue(
                t"Name the column of lists with {Keyword('items')}: {format_names(names)}.", parameter="items"
            )
        cells = "".join(table.sample_columns[others[0]])
        return create_list_reading(others[0], options.get("item_sep") or max(SEPARATORS, key=cells.count))
    if len(table.names) != 2 or ("items" in options and len(names) != 1):
        message = t"Name the key of a long table with {Keyword('group_by')}: {format_names(table.names)}."
        raise InvalidValue(message, parameter="group_by")
    return create_long_reading(table, next(name for name in table.names if name != names[-1]), names[-1:])


def _recognize_by_shape(
    table: FileTable, names: list[str], options: ReadOptions, layouts: Collection[Layout]
) -> list[Reading]:
    """Choose between baskets and a wide table where no other pattern applies."""
    if "baskets" not in layouts or len(layouts) == 1:
        return []
    rows = get_rows(table, names)
    if table.header is not None:
        if "wide" in layouts or len(names) < 2 or options.keys() & {"header", "items", "ids"}:
            return []
        is_numeric = all(QUANTITY.fullmatch(cell) for row in rows for cell in row if cell)
        return [BASKETS, WIDE, MATRIX] if is_numeric else [BASKETS, WIDE]
    if "wide" not in layouts or _are_evidently_baskets(table, rows, options):
        return [BASKETS]
    table_options = {"layout": "wide", "pad": True} if is_ragged(table) else {"layout": "wide"}
    readings = [BASKETS, Reading("a table without a header", {**table_options, "header": False})]
    if "header" not in options and len(set(rows[0]) - {""}) == len(rows[0]):
        readings.append(Reading("a table with a header", {**table_options, "header": True}))
    return readings


def _are_evidently_baskets(table: FileTable, rows: list[tuple[str, ...]], options: ReadOptions) -> bool:
    """Return whether rows without a detected header vary in length, or have interchangeable columns."""
    are_integers = all(cell.isdigit() for row in rows for cell in row if cell)
    has_unique_first_row = all(rows[0]) and set(rows[0]).isdisjoint(chain.from_iterable(rows[1:]))
    may_have_header = has_unique_first_row and not are_integers and "header" not in options
    if len(table.names) == 1 and "sep" in options:
        return True
    if is_ragged(table) or have_varied_lengths(rows):
        return not may_have_header or have_shared_labels(rows)
    return (are_integers or have_shared_labels(rows)) and not may_have_header and not have_repeated_labels(rows)
