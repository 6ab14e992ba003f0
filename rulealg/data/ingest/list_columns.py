"""Columns with a list in each row, and their expansion into one row for each element."""

from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from rulealg.arrays.ragged import compute_offsets, is_identity
from rulealg.arrays.types import Indices
from rulealg.data.ingest import list_text
from rulealg.data.ingest.arrow_columns import ArrowArray, encode_array, get_list_sizes, is_label_type, is_list_type
from rulealg.data.ingest.baskets import flatten_baskets
from rulealg.data.labels import EncodedColumn, lookup_codes
from rulealg.errors import InvalidType
from rulealg.model.items import Label, is_missing
from rulealg.validation import create_argument_error
from rulealg_kernels.arrays import I64

type ItemSeparator = str | Literal[False] | None


@dataclass(frozen=True, eq=False)
class ListColumn:
    """A column with a list of labels in each row.

    Attributes
    ----------
    elements : EncodedColumn
        The elements of all lists, in order.
    sizes : numpy.ndarray
        The length of each row's list. A missing list is empty.
    """

    elements: EncodedColumn
    sizes: I64

    def take(self, rows: Indices) -> ListColumn:
        """Return the lists of some rows. Row -1 is an empty list."""
        if len(rows) == len(self.sizes) and is_identity(rows):
            return self
        sizes = lookup_codes(self.sizes, rows, 0)
        positions = np.repeat(compute_offsets(self.sizes)[rows] - compute_offsets(sizes)[:-1], sizes)
        positions += np.arange(len(positions))
        return ListColumn(self.elements.take(positions), sizes)

    def replace_placeholders(self, placeholders: Collection[Label]) -> ListColumn:
        """Return the column with the elements in `placeholders` missing."""
        return replace(self, elements=self.elements.replace_placeholders(placeholders))

    def pad_elements(self, sizes: I64) -> EncodedColumn:
        """Return the elements, with missing values after each list up to its length in `sizes`."""
        padding = sizes - self.sizes
        if not padding.any():
            return self.elements
        positions = np.repeat(compute_offsets(self.sizes)[1:], padding)
        return replace(self.elements, codes=np.insert(self.elements.codes, positions, -1))


def has_list_text(column: EncodedColumn) -> bool:
    """Return whether the labels of `column` are lists written in brackets, such as `['tea', 'jam']`."""
    return list_text.is_list_text(column.labels.array)


def split_column(
    column: EncodedColumn | ListColumn, name: str, item_sep: ItemSeparator = None, *, as_numbers: bool = False
) -> EncodedColumn | ListColumn:
    """Split a column of list text, or of text joined by `item_sep`. Return any other column as it is.

    Parameters
    ----------
    column : EncodedColumn or ListColumn
        The column.
    name : str
        Its name, for error messages.
    item_sep : str or False, optional
        What joins the elements of a text that is not in brackets. With False, no text is split.
    as_numbers : bool, default False
        Whether the elements are utilities. Otherwise they are text, unless all are plain integers.
    """
    check_item_separator(item_sep)
    if isinstance(column, ListColumn) or item_sep is False:
        return column
    is_bracketed = has_list_text(column)
    labels = column.labels.array
    label_types = set(map(type, labels)) if is_bracketed or item_sep else set()
    if not is_bracketed and not any(issubclass(label_type, str) for label_type in label_types):
        return column
    texts = pa.array(labels if label_types == {str} else list(map(str, column.labels.values)), pa.large_string())
    lists = list_text.split_texts(texts, name, None if is_bracketed else item_sep)
    is_integer = list_text.are_integers(lists.values.dictionary, is_bracketed)
    fallback_type = pa.float64() if as_numbers else pa.large_string()
    element_type = pa.int64() if is_integer else fallback_type
    parsed = list_text.parse_lists(lists, name, is_bracketed, element_type)
    distinct_lists = encode_arrow_lists(parsed, name)
    return ListColumn(replace(distinct_lists.elements, is_category=False), distinct_lists.sizes).take(column.codes)


def check_item_separator(item_sep: object) -> None:
    """Raise InvalidValue unless `item_sep` is None, False or a string that is not empty."""
    if not (item_sep is None or item_sep is False or (isinstance(item_sep, str) and item_sep)):
        raise create_argument_error(item_sep, "item_sep", 'a non-empty string such as ",", or False')


def is_label_list_type(data_type: pa.DataType) -> bool:
    """Return whether the Arrow type `data_type` is a list of labels."""
    return is_list_type(data_type) and is_label_type(data_type.value_type)


def encode_arrow_lists(lists: ArrowArray, name: str, *, infer_order: bool = True) -> ListColumn:
    """Encode an Arrow array of lists of labels, chunked or not."""
    return ListColumn(encode_array(pc.list_flatten(lists), name, infer_order=infer_order), get_list_sizes(lists))


def is_list_value(value: object) -> bool:
    """Return whether a Python value is a list of labels. A tuple or a frozenset is itself a label."""
    return isinstance(value, list | set | np.ndarray)


def encode_python_lists(values: Iterable[Label], name: str) -> ListColumn:
    """Encode lists, sets or arrays of labels. A missing value is an empty list."""
    lists = list(values)
    if not set(map(type, lists)) <= {list, tuple}:
        lists = [_convert_to_list(value, name) for value in lists]
    try:
        return ListColumn(*flatten_baskets(lists))
    except InvalidType:
        raise InvalidType(f"The lists of column {name!r} hold lists or records, not labels.") from None


def _convert_to_list(value: object, name: str) -> Collection[Label]:
    """Return the labels in one cell of the column `name`. NumPy times and float32 values stay NumPy scalars."""
    if isinstance(value, np.ndarray):
        return list(value) if value.dtype.kind in "mM" or value.dtype == np.float32 else np.ravel(value).tolist()
    if isinstance(value, Set):
        return sorted(value, key=repr)  # so that the order of rows does not depend on the hash seed
    if isinstance(value, list | tuple):
        return value
    if is_missing(value):
        return []
    raise InvalidType(f"Column {name!r} holds lists, but also {value!r:.80}. Put that value in a list.")


def get_expanded_sizes(columns: Iterable[ListColumn]) -> I64:
    """Return the number of rows that each row expands to: the length of its longest list, and at least 1."""
    sizes: I64 = np.maximum(np.maximum.reduce([column.sizes for column in columns]), 1)
    return sizes
