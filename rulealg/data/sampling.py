"""Random samples of transactions."""

from collections.abc import Mapping
from numbers import Integral

import numpy as np

from rulealg.arrays.ragged import compute_offsets, compute_stable_order, indices_to_mask, mark_run_starts, pack_pairs
from rulealg.arrays.types import Indices
from rulealg.data.labels import EncodedColumn
from rulealg.data.transaction_values import group_transactions
from rulealg.data.view import View
from rulealg.errors import InvalidValue
from rulealg.expressions.nodes import Node
from rulealg.expressions.transaction_values import TransactionKeys, as_key_nodes
from rulealg.validation import is_number_between, validate_integer
from rulealg_kernels.arrays import I32, Bools


def split_view(
    view: View, size: float, seed: int | None, by: TransactionKeys | None, stratify: TransactionKeys | None
) -> tuple[View, View]:
    """Return a random sample of the transactions of `view`, without replacement, and the remaining transactions.

    The arguments are those of `Database.split`.
    """
    is_count = isinstance(size, Integral)
    if not is_number_between(size, 0, view.size if is_count else 1):
        raise InvalidValue(
            f"Expected a fraction in [0, 1], or a number of transactions up to {view.size:,}; got {size!r}."
        )
    if seed is not None:
        seed = validate_integer(seed, "seed", 0)
    sample_size = int(size) if is_count else round(size * view.size)
    generator = np.random.default_rng(seed)
    if by is None and stratify is None:
        is_sampled = indices_to_mask(generator.choice(view.size, sample_size, replace=False), view.size)
    else:
        units = np.arange(view.size, dtype=np.int32) if by is None else _find_units(view, as_key_nodes(by, "by"))
        strata = np.zeros(view.size, np.int32)
        if stratify is not None:
            strata = group_transactions(view, as_key_nodes(stratify, "stratify")).indices
        unit_strata = strata if by is None else _find_most_common_strata(units, strata, generator)
        is_sampled = _sample_units(np.bincount(units), unit_strata, sample_size, generator)[units]
    return view.filter_transactions(is_sampled), view.filter_transactions(~is_sampled)


def _find_units(view: View, keys: Mapping[str, Node]) -> I32:
    """Return the sampling unit of each transaction: its group by `keys` or, if a key is missing, one of its own."""
    groups = group_transactions(view, keys)
    has_missing_key = np.any([column.codes < 0 for column in groups.keys.values()], axis=0)
    units = np.where(has_missing_key[groups.indices], len(groups) + np.arange(view.size), groups.indices)
    return EncodedColumn.from_values(units).codes


def _find_most_common_strata(units: I32, strata: I32, generator: np.random.Generator) -> Indices:
    """Return the stratum with the most transactions in each unit. Ties are broken at random."""
    pairs, counts = np.unique(pack_pairs(units, strata), return_counts=True)
    pairs = pairs[np.lexsort((generator.random(len(pairs)) - counts, pairs >> 32))]
    return pairs[mark_run_starts(pairs >> 32)] & 0xFFFFFFFF


def _sample_units(sizes: Indices, strata: Indices, sample_size: int, generator: np.random.Generator) -> Bools:
    """Return a mask of random units that have about `sample_size` transactions, and the same share of each stratum.

    If all `sizes` are 1, the total is exact, and the share of each stratum is rounded up or down.
    """
    if not len(sizes):
        return np.zeros(0, np.bool_)
    stratum_count = int(strata.max()) + 1
    strata = generator.permutation(stratum_count)[strata]
    order = generator.permutation(len(sizes))
    order = order[compute_stable_order(strata[order])]
    sizes = sizes[order]
    strata = strata[order]

    # Rounding the cumulative shares from a random start preserves the total, and favours no stratum.
    stratum_offsets = compute_offsets(np.bincount(strata, sizes, stratum_count).astype(np.int64))
    total = stratum_offsets[-1]
    quotas = np.diff((stratum_offsets * sample_size + generator.integers(total)) // total)

    # The unit that crosses a quota is taken if this fraction of it fits. A fixed one would bias many small strata.
    fractions = generator.random(stratum_count) if stratum_count > 1 else np.array([0.5])
    remaining_quotas = quotas[strata] - (compute_offsets(sizes)[:-1] - stratum_offsets[strata])
    return indices_to_mask(order[fractions[strata] * sizes < remaining_quotas], len(order))
