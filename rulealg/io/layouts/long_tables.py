"""Recognize a long table: a row for each item, and a key that repeats."""

import re
from itertools import groupby

from rulealg.data.source import as_column_names
from rulealg.io.diagnostics import Reading
from rulealg.io.file_tables import FileTable
from rulealg.io.layouts.evidence import (
    BASKETS,
    MIN_ROWS,
    WIDE,
    are_codes,
    get_rows,
    is_key_name,
    is_ragged,
    select_matching,
)
from rulealg.io.names import ITEM_NAME, NUMBER_OR_DATE, TRANSACTION_NAME, fold_name
from rulealg.io.options import ReadOptions

_EXPLICIT_ID = re.compile(r"^id|(?:id|no|number)$")


def recognize_long_table(table: FileTable, names: list[str], options: ReadOptions) -> list[Reading]:
    """Recognize a key that repeats, beside a column of items: by their names, or by runs of equal keys."""
    if table.header is None and is_ragged(table):
        return []
    key_like_names = [name for name in table.names if is_key_name(table, name) or _holds_keys(table, name)]
    item_names = names if "items" in options else select_matching(ITEM_NAME, names)
    item_names = [name for name in item_names if name not in key_like_names]
    requested_items = names if "items" in options else []
    keys = [name for name in key_like_names if name not in requested_items and _groups_rows(table, name)]
    transaction_keys = select_matching(TRANSACTION_NAME, keys)
    readings = []
    is_evident = False
    for key in transaction_keys or keys:
        is_key_item_pair = len(table.names) == 2 and is_key_name(table, key)
        if is_key_item_pair:
            items = [name for name in table.names if name != key]
        else:
            items = item_names or [name for name in names if name != key and _holds_items(table, key, name)]
        if items or (transaction_keys and _EXPLICIT_ID.search(fold_name(key))):
            readings.append(create_long_reading(table, key, items))
            are_both_named = bool(transaction_keys and item_names)
            is_evident = is_key_item_pair or (are_both_named and _get_repeat_share(table, key, items) <= 0.5)
    if not readings or (len(readings) == 1 and is_evident):
        return readings
    # A key such as a customer may identify a transaction only together with a date.
    date_names = [name for name in table.names if fold_name(name).endswith("date")]
    first_options = readings[0].options
    if date_names and not transaction_keys and first_options.get("items"):
        readings.append(
            create_long_reading(table, [first_options["group_by"], date_names[0]], [first_options["items"]])
        )
    return [*readings, WIDE if table.header else BASKETS]


def _groups_rows(table: FileTable, name: str) -> bool:
    """Return whether a column that looks like a key has values that repeat, and is no mere attribute."""
    return name in table.nonempty_names and not table.has_unique_values(name) and not _holds_attribute(table, name)


def _holds_keys(table: FileTable, name: str) -> bool:
    """Return whether `name` is one of the first two columns, and holds codes in short runs that never recur.

    The first of only two columns needs no runs, if the second holds other labels that are no numbers.
    """
    cells = table.sample_columns[name]
    if name not in table.names[:2] or not are_codes(cells) or any("." in cell for cell in cells):
        return False
    if len(table.names) == 2 and name == table.names[0] and len(cells) >= 4 * MIN_ROWS:
        labels = set(table.sample_columns[table.names[1]])
        if labels.isdisjoint(cells) and not any(map(NUMBER_OR_DATE.fullmatch, labels)):
            return True
    run_count = len(list(groupby(cells)))
    return run_count == len(set(cells)) > 1 and len(cells) / 100 <= run_count <= 0.8 * len(cells)


def _holds_attribute(table: FileTable, name: str) -> bool:
    """Return whether a column that is named like a key more likely describes its row.

    It holds a few words or flags, as `purchase` with yes and no. Or it is not among the first columns, is not called
    an id, and seldom repeats, as `Ticket` in a table of passengers.
    """
    cells = table.sample_columns[name]
    labels = set(cells) - {""}
    if name not in table.names[:4] and not _EXPLICIT_ID.search(fold_name(name)) and len(labels) > 0.8 * len(cells):
        return True
    return len(cells) >= 4 * MIN_ROWS * len(labels) and (not are_codes(labels) or labels == {"0", "1"})


def _holds_items(table: FileTable, key: str, name: str) -> bool:
    """Return whether column `name` repeats its labels, but hardly ever within one value of `key`."""
    cells = table.sample_columns[name]
    may_hold_item_numbers = len(table.names) == 2 or (table.header is None and name == table.names[-1])
    if not may_hold_item_numbers and all(NUMBER_OR_DATE.fullmatch(cell) for cell in cells if cell):
        return False
    keys = table.sample_columns[key]
    has_evidence = len(table.names) == 2 or len(set(keys)) < len(keys)
    max_share = 0.2 if table.header else 0.5  # without a header, an ordinary table is the less likely reading
    return has_evidence and len(set(cells)) < len(cells) and _get_repeat_share(table, key, [name]) < max_share


def _get_repeat_share(table: FileTable, key: str, names: list[str]) -> float:
    """Return the share of the rows that repeat a value of `key` which also repeat their cells in `names`."""
    keys = table.sample_columns[key]
    repeated_row_count = len(keys) - len(set(get_rows(table, [key, *names])))
    return repeated_row_count / max(len(keys) - len(set(keys)), 1)


def create_long_reading(table: FileTable, group_by: str | list[str], item_names: list[str]) -> Reading:
    """Return the reading of a long table with the key `group_by`.

    If several `item_names` could hold the items, the reading names none, and a miner asks for one.
    """
    item_option = {"items": item_names[0]} if len(item_names) == 1 else {}
    description = f"a long table with a transaction for each {' and '.join(map(repr, as_column_names(group_by)))}"
    header_option = {"header": False} if table.header is None else {}
    return Reading(description, {"layout": "long", "group_by": group_by, **item_option, **header_option})
