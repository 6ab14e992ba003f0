"""Encoded columns from the Arrow table of a typed file: Parquet or JSON."""

from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unicodedata import normalize

lazy import pyarrow as pa

from rulealg.data.ingest.arrow_columns import encode_array, is_label_type
from rulealg.data.ingest.list_columns import ListColumn, encode_arrow_lists, is_label_list_type
from rulealg.data.ingest.tables import describe_nested_column
from rulealg.data.labels import EncodedColumn
from rulealg.model.items import Label
from rulealg.runtime.context import ExecutionContext

_MIN_THREADED_ROWS = 1_000  # a shorter column takes less time than handing it to a thread


def encode_table(
    table: pa.Table, notes: list[str], *, text: Collection[str] = (), ordered: Collection[str] = ()
) -> dict[str, EncodedColumn | ListColumn]:
    """Encode the columns of a file as `Database.from_table` does, and trim their text.

    Parameters
    ----------
    table : pyarrow.Table
        What `read_parquet_table` or `read_json_table` returned.
    notes : list of str
        Gets a note for each column of records or nested lists, which is dropped.
    text : collection of str
        The columns whose values become text.
    ordered : collection of str
        The columns whose order the caller gives, so that the file's is not needed.
    """

    def encode_column(name: str) -> EncodedColumn | ListColumn:
        if is_label_type(table[name].type):
            return normalize_text(encode_array(table[name], name, infer_order=name not in ordered), name)
        lists = encode_arrow_lists(table[name], name, infer_order=name not in ordered)
        return replace(lists, elements=normalize_text(lists.elements, name))

    def normalize_text(column: EncodedColumn, name: str) -> EncodedColumn:
        return trim_text(convert_to_text(column) if name in text else column)

    names = [field.name for field in table.schema if is_label_type(field.type) or is_label_list_type(field.type)]
    dropped_names = set(table.column_names).difference(names)
    notes += [describe_nested_column(name) for name in table.column_names if name in dropped_names]
    if len(table) < _MIN_THREADED_ROWS:
        return {name: encode_column(name) for name in names}
    with ThreadPoolExecutor(ExecutionContext().threads) as executor:
        return dict(zip(names, executor.map(encode_column, names)))


def convert_to_text(column: EncodedColumn) -> EncodedColumn:
    """Return `column` with each label as it prints."""
    order = column.order and tuple(map(str, column.order))
    return replace(EncodedColumn.from_codes(list(map(str, column.labels.values)), column.codes), order=order)


def trim_text(column: EncodedColumn) -> EncodedColumn:
    """Return `column` with its text labels in Unicode NFC, without surrounding spaces. Empty text is missing."""
    if "text" not in column.labels.kinds:
        return column
    labels = list(map(_trim_label, column.labels.values))
    if labels == column.labels.values:
        return column
    order = column.order and trim_order(column.order)
    return replace(EncodedColumn.from_codes(labels, column.codes), order=order, is_category=column.is_category)


def trim_order(order: Iterable[Label]) -> tuple[Label, ...]:
    """Return the order of categories for a column that `trim_text` was applied to."""
    return tuple(label for label in dict.fromkeys(map(_trim_label, order)) if label is not None)


def _trim_label(label: Label) -> Label:
    return (normalize("NFC", label.strip()) or None) if isinstance(label, str) else label
