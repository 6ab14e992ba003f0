"""The one conversion from Arrow arrays to encoded columns, for frames, Parquet files and scanned tables alike."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from importlib.util import find_spec
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from rulealg.arrays.ragged import compute_new_indices, indices_to_mask
from rulealg.arrays.types import Indices
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.errors import InvalidValue, format_names
from rulealg.messages import Keyword
from rulealg.model.items import Label

type ArrowArray = pa.Array | pa.ChunkedArray


def get_value_type(data_type: pa.DataType) -> pa.DataType:
    """Return the type that holds the values of `data_type` unencoded, and that Arrow's kernels support.

    An extension type that determines the labels, as that of UUIDs does, is kept.
    """
    if pa.types.is_dictionary(data_type) or pa.types.is_run_end_encoded(data_type):
        return get_value_type(data_type.value_type)
    if isinstance(data_type, pa.BaseExtensionType):
        if data_type.extension_name in ("arrow.uuid", "pandas.period", "pandas.interval"):
            return data_type
        return pa.bool_() if data_type.extension_name == "arrow.bool8" else get_value_type(data_type.storage_type)
    if pa.types.is_decimal32(data_type) or pa.types.is_decimal64(data_type):
        return pa.decimal128(data_type.precision, data_type.scale)
    if is_list_type(data_type):
        return pa.large_list(get_value_type(data_type.value_type))
    if data_type in (pa.string(), pa.string_view()):
        return pa.large_string()
    if data_type in (pa.binary(), pa.binary_view()):
        return pa.large_binary()
    return pa.float32() if data_type == pa.float16() else data_type


def is_list_type(data_type: pa.DataType) -> bool:
    """Return whether `data_type` is one of Arrow's list types. A map is not."""
    list_classes = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
    return isinstance(data_type, list_classes) and not pa.types.is_map(data_type)


def is_label_type(data_type: pa.DataType) -> bool:
    """Return whether each value of `data_type` is one label, and not a list or a record."""
    value_type = get_value_type(data_type)
    return isinstance(value_type, pa.BaseExtensionType) or not pa.types.is_nested(value_type)


def decode_array(array: ArrowArray) -> ArrowArray:
    """Return an array, chunked or not, with the type that `get_value_type` gives."""
    value_type = get_value_type(array.type)
    if array.type == value_type:
        return array
    if isinstance(array, pa.ChunkedArray):
        return pa.chunked_array(map(decode_array, array.chunks), value_type)
    if pa.types.is_dictionary(array.type):
        return decode_array(array.dictionary).take(array.indices)
    if pa.types.is_run_end_encoded(array.type):
        positions = np.arange(array.offset, array.offset + len(array))
        return decode_array(array.values).take(np.searchsorted(array.run_ends.to_numpy(), positions, "right"))
    if isinstance(array.type, pa.BaseExtensionType):
        return decode_array(array.storage).cast(value_type)
    if is_list_type(array.type):
        offsets = np.append(0, np.cumsum(get_list_sizes(array)))
        return pa.LargeListArray.from_arrays(offsets, decode_array(array.flatten()), mask=array.is_null())
    if array.type == pa.float16():  # through text, so that 0.1 stays the 0.1 that prints
        distinct = array.cast(value_type).dictionary_encode()
        numbers = distinct.dictionary.to_numpy().astype(np.float16).astype(str).astype(np.float32)
        return pa.array(numbers).take(distinct.indices)
    return array.cast(value_type)


def get_storage(array: ArrowArray) -> ArrowArray:
    """Return an array without its extension type, for the kernels that support none."""
    return array.cast(array.type.storage_type) if isinstance(array.type, pa.BaseExtensionType) else array


def get_dictionary_orders(array: ArrowArray, name: str) -> list[tuple[Label, ...]]:
    """Return the distinct dictionaries of the chunks of an array of ordered dictionaries, or of lists of them."""
    if not is_ordered_type(array.type):
        return []
    chunks = pc.list_flatten(array) if is_list_type(array.type) else array
    dictionaries = (decode_array(chunk.dictionary).drop_null() for chunk in chunks.chunks)
    return list(dict.fromkeys(tuple(convert_to_labels(dictionary, name)) for dictionary in dictionaries))


def is_ordered_type(data_type: pa.DataType) -> bool:
    """Return whether `data_type` is an ordered dictionary, or a list of one."""
    value_type = data_type.value_type if is_list_type(data_type) else data_type
    return bool(pa.types.is_dictionary(value_type) and value_type.ordered)


def take_values(array: ArrowArray, rows: Indices) -> ArrowArray:
    """Return the values of some rows, decoded if Arrow cannot select from the array as it is."""
    try:
        return array.take(rows)
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:
        return decode_array(array).take(rows)


def get_list_sizes(lists: ArrowArray) -> NDArray[np.int64]:
    """Return the length of each list. A null list is empty."""
    return np.array(pc.list_value_length(lists).fill_null(0), np.int64)


def encode_array(array: ArrowArray, name: str, *, infer_order: bool = True) -> EncodedColumn:
    """Encode an Arrow array of labels, chunked or not. The result shares no memory with it.

    Parameters
    ----------
    array : pyarrow.Array or pyarrow.ChunkedArray
        The values.
    name : str
        The column's name, for error messages.
    infer_order : bool, default True
        Whether an ordered dictionary gives the column its order.
    """
    chunks = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    if not len(chunks) or pa.types.is_null(chunks.type):
        return EncodedColumn(Labels.from_values([]), np.full(len(chunks), -1, np.int32))
    if pa.types.is_dictionary(chunks.type):
        return _encode_dictionaries(chunks, name, infer_order and chunks.type.ordered)
    if chunks.type not in (pa.string(), pa.string_view()):  # a cast to large_string would only cost time
        chunks = decode_array(chunks)
    if pa.types.is_floating(chunks.type) or (pa.types.is_integer(chunks.type) and not chunks.null_count):
        return EncodedColumn.from_values(chunks.to_numpy())
    if isinstance(chunks.type, pa.BaseExtensionType):
        return _encode_extension(chunks)
    encoded = chunks.dictionary_encode()
    dictionary = decode_array(encoded.chunks[-1].dictionary)  # all chunks share it
    codes = np.concatenate([_get_indices(chunk) for chunk in encoded.chunks])
    is_text = dictionary.type == pa.large_string()
    ascending = pc.sort_indices(dictionary).to_numpy() if is_text else None
    return EncodedColumn.from_codes(convert_to_labels(dictionary, name), codes, ascending)


def _get_indices(chunk: pa.DictionaryArray) -> NDArray[np.int32]:
    """Return the indices of a dictionary array, with -1 for null."""
    indices: NDArray[np.int32] = chunk.indices.cast(pa.int32()).fill_null(-1).to_numpy()
    return indices


def _encode_extension(chunks: pa.ChunkedArray) -> EncodedColumn:
    """Encode UUIDs, or pandas' periods or intervals."""
    if chunks.type.extension_name != "arrow.uuid":
        codes, values = chunks.to_pandas().factorize()
        return EncodedColumn.from_codes(values.tolist(), codes)
    encoded = chunks.combine_chunks().storage.dictionary_encode()
    return EncodedColumn.from_codes(chunks.type.wrap_array(encoded.dictionary).to_pylist(), _get_indices(encoded))


def _encode_dictionaries(chunks: pa.ChunkedArray, name: str, is_ordered: bool) -> EncodedColumn:
    """Encode dictionary arrays. Their dictionaries may differ, and may hold nulls, duplicates and unused values."""
    dictionaries: list[pa.Array] = []
    dictionary_indices = []
    for chunk in chunks.chunks:
        if not dictionaries or not chunk.dictionary.equals(dictionaries[-1]):
            dictionaries.append(chunk.dictionary)
        dictionary_indices.append(len(dictionaries) - 1)
    entries = encode_array(pa.chunked_array(dictionaries), name)
    entry_codes = np.split(entries.codes, np.cumsum(list(map(len, dictionaries)))[:-1])
    code_tables = [np.append(codes, np.int32(-1)) for codes in entry_codes]  # the index -1 gives a missing value
    codes = np.concatenate(
        [code_tables[index].take(_get_indices(chunk)) for index, chunk in zip(dictionary_indices, chunks.chunks)]
    )
    column = drop_unused_labels(EncodedColumn(entries.labels, codes))
    if not is_ordered:
        return replace(column, is_category=True)
    orders = ([entries.labels.values[code] for code in codes[codes >= 0].tolist()] for codes in entry_codes)
    return replace(column, order=merge_orders(orders, name))


def drop_unused_labels(column: EncodedColumn) -> EncodedColumn:
    """Return `column` without the labels that no row has."""
    is_used = indices_to_mask(column.codes, len(column.labels) + 1)[:-1]
    if is_used.all():
        return column
    return replace(
        column,
        labels=Labels(column.labels.array[is_used]),
        codes=lookup_codes(compute_new_indices(is_used), column.codes),
    )


def merge_orders(orders: Iterable[Sequence[Label]], name: str) -> tuple[Label, ...]:
    """Return the one total order that agrees with each of `orders`, which are those of the parts of column `name`."""
    sorter = TopologicalSorter[Label]()
    for order in dict.fromkeys(tuple(dict.fromkeys(order)) for order in orders):
        if order:
            sorter.add(order[0])
        for lower, higher in pairwise(order):
            sorter.add(higher, lower)
    hint = t"Specify the order with {Keyword('ordered')}{{{name!r}: [...]}}."
    try:
        sorter.prepare()
    except CycleError as error:
        labels = format_names(dict.fromkeys(error.args[1]))
        raise InvalidValue(f"The parts of column {name!r} disagree on the order of {labels}.", hint=hint) from None
    merged: list[Label] = []
    while ready := sorter.get_ready():
        if len(ready) > 1:
            raise InvalidValue(f"No part of column {name!r} gives the order of {format_names(ready)}.", hint=hint)
        merged += ready
        sorter.done(*ready)
    return tuple(merged)


def convert_to_labels(values: ArrowArray, name: str) -> list[Label]:
    """Return the Python value of each element of an array without nulls. Different elements give different labels."""
    if getattr(values.type, "unit", None) == "ns":
        return _convert_nanoseconds(values, name)
    try:
        return list(values.to_pylist())
    except OverflowError as error:
        if getattr(values.type, "tz", None) not in (None, "UTC"):  # the last day of 9999 in UTC has no local time
            return convert_to_labels(values.cast(pa.timestamp(values.type.unit, "UTC")), name)
        raise InvalidValue(f"Column {name!r} holds a time outside the years 1 to 9999: {error}.") from None
    except (ValueError, LookupError) as error:
        raise InvalidValue(f"Column {name!r} holds an invalid {values.type} value: {error}") from None


def _convert_nanoseconds(values: ArrowArray, name: str) -> list[Label]:
    """Convert times of nanosecond resolution. Python's own types stop at microseconds.

    A value with a fraction of a microsecond becomes a pandas Timestamp or Timedelta, or ISO text for a time of day.
    Without pandas the fractions are dropped or, if that would merge two values, all become integers.
    """
    nanoseconds = values.cast(pa.int64()).to_numpy()
    microseconds, fractions = np.divmod(nanoseconds, 1000)
    if pa.types.is_timestamp(values.type):
        microsecond_type = pa.timestamp("us", values.type.tz)
    else:
        microsecond_type = pa.duration("us") if pa.types.is_duration(values.type) else pa.time64("us")
    labels = convert_to_labels(pa.array(microseconds).cast(microsecond_type), name)
    indices = np.flatnonzero(fractions)
    if pa.types.is_time(values.type):
        exact_labels = values.take(indices).cast(pa.string()).to_pylist()
    elif find_spec("pandas"):
        exact_labels = values.take(indices).to_pylist()
    else:
        return labels if len(np.unique(microseconds)) == len(labels) else list(nanoseconds.tolist())
    for index, label in zip(indices.tolist(), exact_labels):
        labels[index] = label
    return labels
