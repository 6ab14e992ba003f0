"""What the recognizers share: the readings without options, and tests on the cells of a table."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from rulealg.data.labels import EncodedColumn
from rulealg.io.diagnostics import Reading
from rulealg.io.file_tables import FileTable
from rulealg.io.names import KEY_NAME, NUMBER_OR_DATE, expand_ranges, fold_name
from rulealg.io.options import ReadOptions

WIDE = Reading("a table with a transaction in each row", {"layout": "wide"})
BASKETS = Reading("a basket on each row", {"layout": "baskets"})
MATRIX = Reading("a matrix with a column for each item", {"layout": "matrix"})
MIN_ROWS = 5  # for a pattern in a column to be more than chance
QUANTITY = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+][0-9]+)?")
DIGIT = re.compile(r"[0-9]")


def is_key_name(table: FileTable, name: str) -> bool:
    """Return whether column `name` is named like a key, or is a first column that the header leaves unnamed."""
    is_index = table.header is not None and name == table.names[0] and not table.header[0]
    return is_index or bool(KEY_NAME.fullmatch(fold_name(name)))


def get_candidate_names(table: FileTable, options: ReadOptions) -> list[str]:
    """Return the columns that can hold items: those in `items`, or else all that have a name or a value."""
    if "items" in options:
        return expand_ranges(options["items"], table.names)
    header = set(table.header or ())
    return [name for name in table.names if name in header or name in table.nonempty_names]


def get_rows(table: FileTable, names: list[str]) -> list[tuple[str, ...]]:
    """Return the sample's cells in those of the columns `names` that have any value."""
    columns = [table.sample_columns[name] for name in names if name in table.nonempty_names]
    return list(zip(*columns)) or [()] * len(table.sample)


def select_matching(pattern: re.Pattern[str], names: Iterable[str]) -> list[str]:
    """Return the names that match `pattern`. Of a nested name such as `lines.sku`, the last part may."""
    return [name for name in names if any(map(pattern.fullmatch, map(fold_name, (name, name.rpartition(".")[2]))))]


def are_codes(cells: Collection[str]) -> bool:
    """Return whether nine in ten of `cells` have a digit."""
    return 10 * sum(bool(DIGIT.search(cell)) for cell in cells) >= 9 * len(cells)


def get_distinct_texts(table: FileTable, name: str) -> list[str]:
    """Return the distinct values of the whole column `name`, to check what the sample suggests."""
    return list(map(str, encode_texts(table, name).labels.values))


def encode_texts(table: FileTable, name: str) -> EncodedColumn:
    """Return the whole column `name` as written."""
    column = table.encode_columns({name: "lists"})[name]
    return column if isinstance(column, EncodedColumn) else column.elements


def is_ragged(table: FileTable) -> bool:
    """Return whether the rows of the sample differ in their number of fields."""
    return len(set(map(len, table.sample))) > 1


def are_packed(rows: list[tuple[str, ...]]) -> bool:
    """Return whether nearly all rows have their empty cells at the end."""
    return 10 * sum(not all(row[: sum(map(bool, row))]) for row in rows) <= len(rows)


def have_repeated_labels(rows: list[tuple[str, ...]]) -> bool:
    """Return whether most rows have a label twice, as columns of answers on one scale do."""
    return 2 * sum(len(set(row) - {""}) < sum(map(bool, row)) for row in rows) > len(rows)


def have_shared_labels(rows: list[tuple[str, ...]]) -> bool:
    """Return whether a third of the cells hold a label that occurs in several columns. Numbers count if all are."""
    counts = Counter(cell for row in rows for cell in row if cell)
    column_counts = Counter(cell for column in zip(*rows) for cell in set(column))
    labels = [cell for cell in counts if not NUMBER_OR_DATE.fullmatch(cell)] or list(counts)
    return 3 * sum(counts[cell] for cell in labels if column_counts[cell] > 1) >= sum(map(counts.__getitem__, labels))


def have_varied_lengths(rows: list[tuple[str, ...]]) -> bool:
    """Return whether `rows` are packed, and fewer than nine in ten have the same number of values."""
    lengths = Counter(sum(map(bool, row)) for row in rows)
    return are_packed(rows) and 10 * max(lengths.values()) < 9 * len(rows)
