"""Sources from baskets that are given as Python lists."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from functools import reduce
from operator import iadd
from os import PathLike
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

import rulealg_kernels as kernels
from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.arrays.ragged import compute_offsets
from rulealg.arrays.types import Indices
from rulealg.data.ingest.frames import is_frame, unwrap_values
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import Source, as_weights
from rulealg.data.utilities import convert_utilities
from rulealg.errors import InvalidType, InvalidValue
from rulealg.messages import Call
from rulealg.model.items import Label
from rulealg_kernels.arrays import I64

type Basket = Iterable[Label]

_MIN_BASKETS_FOR_KERNEL = 256  # fewer do not repay the cost of loading it
_MAX_LABELS_PER_CALL = 1 << 24  # Ctrl-C is handled between calls
_SAMPLED_BASKET_COUNT = 64


def create_basket_source(
    items: EncodedColumn,
    sizes: Indices,
    *,
    ids: EncodedColumn | None = None,
    weights: ArrayLike | None = None,
    utilities: FixedPointArray | None = None,
    notes: tuple[str, ...] = (),
) -> Source:
    """Build the source of baskets from their concatenated items.

    Parameters
    ----------
    items : EncodedColumn
        The items of all baskets, in order.
    sizes : ndarray
        The number of items in each basket. An empty basket gets a placeholder row.
    ids : EncodedColumn, optional
        The identifier of each basket.
    weights : array_like, optional
        The multiplicity of each basket.
    utilities : FixedPointArray, optional
        The utility of each element of `items`.
    notes : tuple of str
        What a reader skipped or changed.
    """
    codes = items.codes
    if not sizes.all():
        placeholder_positions = compute_offsets(sizes)[:-1][sizes == 0]
        codes = np.insert(codes, placeholder_positions, -1)
        sizes = np.maximum(sizes, 1)
        if utilities is not None:
            utilities = FixedPointArray(np.insert(utilities.units, placeholder_positions, 0), utilities.decimal_places)
    return Source(
        columns={None: EncodedColumn(items.labels, codes)},
        transaction_indices=np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
        transaction_count=len(sizes),
        item_columns=(None,),
        weights=None if weights is None else as_weights(weights, len(sizes)),
        utilities=utilities,
        basket_ids=ids,
        notes=notes,
    )


def from_baskets(
    baskets: Iterable[Basket] | Mapping[Label, Basket],
    placeholders: Collection[Label],
    weights: ArrayLike | None,
    utilities: object = None,
) -> Source:
    """Build the source for `Database.from_baskets`. The labels in `placeholders` are dropped from the baskets."""
    if isinstance(baskets, str | bytes | PathLike) or not isinstance(baskets, Iterable):
        raise InvalidType(
            f"Expected a list of baskets; got {baskets!r:.80}.", hint=t"For a file, use {Call('read_baskets')}."
        )
    if is_frame(baskets):
        raise InvalidType("Pass a data frame to from_table or from_onehot, or one column of lists to from_baskets.")
    ids = None
    basket_list: list[Basket]
    if isinstance(baskets, Mapping):
        ids = EncodedColumn.from_values(list(baskets))
        basket_list = list(baskets.values())
    else:
        basket_list = baskets if type(baskets) is list else list(unwrap_values(baskets))
    items, sizes = flatten_baskets(basket_list)
    item_utilities = None if utilities is None else _flatten_utilities(utilities, basket_list, sizes)
    return create_basket_source(
        items.replace_placeholders(placeholders), sizes, ids=ids, weights=weights, utilities=item_utilities
    )


def _flatten_utilities(utilities: object, baskets: list[Basket], basket_sizes: I64) -> FixedPointArray:
    """Return the concatenated `utilities`, after checking that they have a number for each item of `baskets`."""
    utility_lists: list[Label] = list(unwrap_values(utilities)) if isinstance(utilities, Iterable) else [utilities]
    for list_type in {*map(type, utility_lists), *map(type, baskets)}:
        if issubclass(list_type, str | Set | Mapping) or not issubclass(list_type, Iterable):
            raise InvalidType(
                "With utilities=, each basket and its utilities must be lists in the same order; "
                f"got a {list_type.__name__}.",
                parameter="utilities",
            )
    values, list_sizes = flatten_baskets(utility_lists)
    if not np.array_equal(list_sizes, basket_sizes):
        common_count = min(len(list_sizes), len(basket_sizes))
        mismatches = np.flatnonzero(list_sizes[:common_count] != basket_sizes[:common_count])
        index = mismatches[0] if len(mismatches) else common_count
        raise InvalidValue(
            f"utilities needs a number for each item of each basket, but they differ at basket {index}.",
            parameter="utilities",
        )

    def describe_position(position: int) -> str:
        return f"basket {np.searchsorted(basket_sizes.cumsum(), position, 'right')}"

    return convert_utilities(values, "one", describe_position)


def flatten_baskets(baskets: list[Basket]) -> tuple[EncodedColumn, I64]:
    """Return the labels of all baskets as one column, and the size of each basket."""
    if len(baskets) >= _MIN_BASKETS_FOR_KERNEL:
        result = _flatten_with_kernel(baskets)
        if result is not None:
            return result
    return _flatten_in_python(baskets)


def _flatten_with_kernel(baskets: list[Basket]) -> tuple[EncodedColumn, I64] | None:
    """Flatten lists and tuples of only integers or only strings. Return None for any other input."""
    stride = len(baskets) // _SAMPLED_BASKET_COUNT + 1
    sample = [basket for basket in baskets[::stride] if type(basket) is list or type(basket) is tuple]
    label_type = next((type(basket[0]) for basket in sample if basket), None)
    if label_type not in (int, str):
        return None
    mean_size = sum(map(len, sample)) / len(sample)
    capacity = min(int(1.5 * len(baskets) * mean_size), _MAX_LABELS_PER_CALL)

    codes_by_label: dict[str, int] = {}
    dict_address = id(codes_by_label) if label_type is str else 0
    sizes = np.empty(len(baskets), np.int64)
    overflow = np.zeros(1, np.int32)
    chunks = []
    start = 0
    while start < len(sizes):
        chunk = np.empty(capacity, np.int64)
        stop = kernels.objects.unpack_baskets(
            id(baskets), start, id(list), id(tuple), id(label_type), dict_address, sizes, chunk, overflow
        )
        if stop < 0:
            return None
        chunks.append(chunk[: sizes[start:stop].sum()])
        if stop < len(sizes):  # the basket that did not fit may exceed a whole chunk
            capacity = max(capacity, int(sizes[stop]))
        start = stop
    values = chunks[0] if len(chunks) == 1 else np.concatenate(chunks)
    if label_type is str:
        return EncodedColumn.from_codes(list(codes_by_label), values), sizes
    return EncodedColumn.from_values(values), sizes


def _flatten_in_python(baskets: list[Basket]) -> tuple[EncodedColumn, I64]:
    """Flatten baskets of any iterable type except text and mappings."""
    basket_types = set(map(type, baskets))
    for basket_type in basket_types:
        if issubclass(basket_type, str | bytes | Mapping) or not issubclass(basket_type, Iterable):
            index = next(index for index, basket in enumerate(baskets) if type(basket) is basket_type)
            raise InvalidType(
                f"Basket {index} is {baskets[index]!r:.80}, but a basket must be a list of labels.",
                hint='Write [["milk", "eggs"], ["tea"]], and split text first.',
            )
    are_collections = basket_types <= {list, tuple, set, frozenset}
    collections = cast(Sequence[Collection[Label]], baskets) if are_collections else list(map(list, baskets))
    labels: list[Label] = reduce(iadd, collections, [])
    return EncodedColumn.from_values(labels), np.fromiter(map(len, collections), np.int64, len(collections))
