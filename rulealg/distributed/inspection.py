"""What the workers find out that a schema does not say: the order of categories, and which columns contain lists."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from rulealg.data.ingest.arrow_columns import is_label_type, merge_orders
from rulealg.data.ingest.list_columns import ItemSeparator, has_list_text, is_label_list_type
from rulealg.data.ingest.tables import create_scalar_utility_error
from rulealg.data.utilities import get_utility_columns
from rulealg.distributed.cluster import ClusterConnection, delay_call
from rulealg.distributed.expansion import ListExpansion, ListTextFormat
from rulealg.distributed.partition import ScanOptions
from rulealg.distributed.splits import ScanInput
from rulealg.errors import InvalidType
from rulealg.io.typed_tables import trim_order
from rulealg.model.items import Label

type _ListFormats = dict[str, ListTextFormat | None]  # by column name; None for a column of real lists

_SAMPLE_ROWS = 20_000
_ASSUMED_LIST_SIZE = 16  # until the lists are measured


def find_orders(scan_input: ScanInput, options: ScanOptions, cluster: ClusterConnection) -> dict[str, Sequence[Label]]:
    """Return the order of each ordered category: the one in `options`, or else the one that the data has."""
    orders = dict(options.ordered)
    names = [name for name in scan_input.ordered_names if name not in orders]
    if not names:
        return orders
    orders_by_part = scan_input.read_orders(names, cluster)
    for name in names:
        order = merge_orders((order for part in orders_by_part for order in part[name]), name)
        orders[name] = trim_order(order) if options.is_from_files else order
    return orders


def find_expansion(
    scan_input: ScanInput,
    item_names: Collection[str],
    options: ScanOptions,
    item_sep: ItemSeparator,
    cluster: ClusterConnection,
    get_max_rows: Callable[[list[str]], int],
) -> ListExpansion | None:
    """Return the expansion of those of the columns `item_names` that contain lists, or None if none does.

    `get_max_rows` returns the number of rows of some columns that a worker can read at once.

    Raises
    ------
    InvalidType, InvalidValue
        If only one of the item column and the utility contains lists.
    """
    utility_names = get_utility_columns(options.utility)
    item_formats = _find_formats(scan_input, item_names, options, item_sep, cluster)
    if not item_formats:
        for name in utility_names:
            if not is_label_type(scan_input.schema.field(name).type):
                raise InvalidType(f"Column {name!r} holds lists, but the item column does not.")
        return None
    utility_formats = _find_formats(scan_input, utility_names, options, item_sep, cluster)
    if options.utility is not None and not utility_formats:
        raise create_scalar_utility_error(next(iter(item_formats)))

    unmeasured = ListExpansion(item_formats, utility_formats)
    names = list(unmeasured.formats)
    splits = scan_input.create_splits(names, None, get_max_rows(names) // _ASSUMED_LIST_SIZE + 1, cluster)
    measurements: list[tuple[int, set[str]]] = cluster.gather_results(
        [delay_call(unmeasured.measure_table, split.create_task()) for split in splits]
    )
    expanded_row_count = sum(row_count for row_count, _ in measurements)
    source_row_count = sum(split.row_count for split in splits)
    non_integer_names = {name for _, split_names in measurements for name in split_names}
    return ListExpansion(
        _set_element_types(item_formats, non_integer_names, pa.large_string()),
        _set_element_types(utility_formats, non_integer_names, pa.float64()),
        row_factor=max(expanded_row_count / max(source_row_count, 1), 1),
    )


def _set_element_types(
    formats: Mapping[str, ListTextFormat | None], non_integer_names: set[str], non_integer_type: pa.DataType
) -> _ListFormats:
    """Return `formats` with the element type `non_integer_type` for `non_integer_names`, and int64 for other text."""
    typed_formats = dict(formats)
    for name, text_format in formats.items():
        if text_format is not None:
            element_type = non_integer_type if name in non_integer_names else pa.int64()
            typed_formats[name] = replace(text_format, element_type=element_type)
    return typed_formats


def _find_formats(
    scan_input: ScanInput,
    names: Collection[str],
    options: ScanOptions,
    item_sep: ItemSeparator,
    cluster: ClusterConnection,
) -> _ListFormats:
    """Return the format of each of the columns `names` that contains lists. The first table with a value decides."""
    formats: _ListFormats = {}
    for name in names:
        data_type = scan_input.schema.field(name).type
        may_contain_lists = data_type == pa.null() or (data_type == pa.large_string() and item_sep is not False)
        if is_label_list_type(data_type):
            formats[name] = None
        elif may_contain_lists:
            detect_format = partial(_detect_format, name, options, item_sep)
            for table in scan_input.iterate_tables([name], cluster):
                results: list[_ListFormats | None] = cluster.gather_results([delay_call(detect_format, table)])
                if results[0] is not None:
                    formats |= results[0]
                    break
    return formats


def _detect_format(name: str, options: ScanOptions, item_sep: ItemSeparator, table: pa.Table) -> _ListFormats | None:
    """Return `{name: format}` for a column of lists, `{}` for one of labels, and None if all values are missing."""
    sample = table.drop_null().slice(0, _SAMPLE_ROWS)[name]
    if is_label_list_type(sample.type):
        return {name: None}
    if not is_label_type(sample.type):
        raise InvalidType(f"Column {name!r} holds lists or records, not labels.")
    column = options.encode_column(sample, name).replace_placeholders(options.missing)
    if not len(column.labels):
        return None
    if item_sep is not False and has_list_text(column):
        return {name: ListTextFormat(None, options.missing, pa.large_string())}
    if item_sep and "text" in column.labels.kinds:
        return {name: ListTextFormat(item_sep, options.missing, pa.large_string())}
    return {}
