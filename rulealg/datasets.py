"""Seeded random data: baskets of popular items, with bundles of items that tend to occur together."""

import numpy as np

from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.arrays.ragged import RaggedArray
from rulealg.data.index import MAX_CELLS
from rulealg.data.ingest.baskets import create_basket_source
from rulealg.data.labels import EncodedColumn
from rulealg.data.view import View
from rulealg.database import Database
from rulealg.validation import validate_fraction, validate_integer, validate_number
from rulealg_kernels.arrays import I64

_BUNDLE_ITEM_PROBABILITY = 0.9  # that an item of a drawn bundle enters the basket
_MIN_BUNDLE_SIZE = 2
_MAX_BUNDLE_SIZE = 6
_MAX_QUANTITY = 10
_RANK_OFFSET = 10  # of the Zipf-Mandelbrot distribution of items and bundles


def generate_baskets(
    transactions: int = 10_000, items: int = 1000, mean_size: float = 10, *, bundles: int = 100, seed: int = 0
) -> Database:
    """Generate random baskets that contain frequent itemsets.

    About half of each basket comes from bundles, and the rest is drawn item by item. The i-th item, and likewise the
    i-th bundle, is drawn with a probability proportional to 1 / (i + 10).

    Parameters
    ----------
    transactions : int, default 10_000
        The number of baskets.
    items : int, default 1000
        The number of items. Their labels are the integers from 1 to `items`.
    mean_size : float, default 10
        The mean number of items drawn for a basket. An item that is drawn twice counts once, so baskets over few items
        are smaller.
    bundles : int, default 100
        The number of bundles. Each is a fixed set of 2 to 6 items.
    seed : int, default 0
        The seed of the random number generator. Equal arguments give equal data.

    Returns
    -------
    Database
        The baskets.

    Raises
    ------
    InvalidValue
        If an argument is out of range.

    See Also
    --------
    generate_utilities : Generate the same baskets with utilities.

    Examples
    --------
    >>> db = ra.generate_baskets(200, items=20, mean_size=4)
    >>> len(db), len(db.items)
    (200, 20)
    """
    _validate_arguments(transactions, items, mean_size, bundles, seed)
    baskets = _draw_baskets(np.random.default_rng(seed), transactions, items, mean_size, bundles)
    return _create_database(baskets, utilities=None)


def generate_utilities(
    transactions: int = 10_000,
    items: int = 1000,
    mean_size: float = 10,
    *,
    bundles: int = 100,
    loss_share: float = 0,
    seed: int = 0,
) -> Database:
    """Generate the same baskets as `generate_baskets`, with utilities.

    The utility of an item in a basket is a quantity from 1 to 10 times the item's profit, which is log-normal and
    rounded up to an integer.

    Parameters
    ----------
    transactions : int, default 10_000
        The number of baskets.
    items : int, default 1000
        The number of items. Their labels are the integers from 1 to `items`.
    mean_size : float, default 10
        The mean number of items drawn for a basket.
    bundles : int, default 100
        The number of bundles. Each is a fixed set of 2 to 6 items.
    loss_share : float, default 0
        The probability that an item has a negative profit.
    seed : int, default 0
        The seed of the random number generator. Equal arguments give equal data.

    Returns
    -------
    Database
        The baskets, with a utility for each item in each.

    Raises
    ------
    InvalidValue
        If an argument is out of range.

    Examples
    --------
    >>> db = ra.generate_utilities(200, items=20, mean_size=4)
    >>> len(db.high_utility(top=3))
    3
    """
    validate_fraction(loss_share, "loss_share")
    _validate_arguments(transactions, items, mean_size, bundles, seed)
    rng = np.random.default_rng(seed)
    baskets = _draw_baskets(rng, transactions, items, mean_size, bundles)
    profits = np.ceil(rng.lognormal(1.5, 1, items)).astype(np.int64)
    profits[rng.random(items) < loss_share] *= -1
    quantities = rng.integers(1, _MAX_QUANTITY + 1, len(baskets.values))
    return _create_database(baskets, FixedPointArray(profits[baskets.values] * quantities))


def _create_database(baskets: RaggedArray, utilities: FixedPointArray | None) -> Database:
    """Return the database of baskets of item indices. An item's label is its index plus 1."""
    labels = EncodedColumn.from_values(baskets.values + 1)
    return Database(View(create_basket_source(labels, baskets.sizes, utilities=utilities)))


def _draw_baskets(
    rng: np.random.Generator, basket_count: int, item_count: int, mean_size: float, bundle_count: int
) -> RaggedArray:
    """Return the item indices of each random basket. Every basket has at least one item."""
    bundle_sizes = rng.integers(_MIN_BUNDLE_SIZE, _MAX_BUNDLE_SIZE, bundle_count, endpoint=True)
    bundles = RaggedArray.from_sizes(bundle_sizes, rng.integers(item_count, size=bundle_sizes.sum()))
    basket_indices = np.arange(basket_count)

    mean_bundled_size = (mean_size - 1) / 2 if bundle_count else 0
    mean_items_per_bundle = _BUNDLE_ITEM_PROBABILITY * ((_MIN_BUNDLE_SIZE + _MAX_BUNDLE_SIZE) / 2)
    bundles_per_basket = rng.poisson(mean_bundled_size / mean_items_per_bundle, basket_count)
    baskets_of_bundles = np.repeat(basket_indices, bundles_per_basket)
    drawn_bundles = bundles.take(_draw_by_popularity(rng, bundle_count, len(baskets_of_bundles)))
    is_included = rng.random(len(drawn_bundles.values)) < _BUNDLE_ITEM_PROBABILITY
    bundled_items = drawn_bundles.values[is_included]
    baskets_of_bundled_items = baskets_of_bundles[drawn_bundles.row_indices[is_included]]

    single_items_per_basket = 1 + rng.poisson(mean_size - 1 - mean_bundled_size, basket_count)
    baskets_of_single_items = np.repeat(basket_indices, single_items_per_basket)
    single_items = _draw_by_popularity(rng, item_count, len(baskets_of_single_items))

    return RaggedArray.from_pairs(
        np.concatenate([baskets_of_single_items, baskets_of_bundled_items]),
        np.concatenate([single_items, bundled_items]),
        basket_count,
    )


def _draw_by_popularity(rng: np.random.Generator, choice_count: int, sample_size: int) -> I64:
    """Draw indices below `choice_count` with replacement, from a Zipf-Mandelbrot distribution."""
    if not sample_size:
        return np.empty(0, np.int64)
    weights = 1 / (np.arange(choice_count) + _RANK_OFFSET)
    return rng.choice(choice_count, sample_size, p=weights / weights.sum())


def _validate_arguments(transactions: int, items: int, mean_size: float, bundles: int, seed: int) -> None:
    """Raise `InvalidValue` if an argument that both generators take is out of range."""
    validate_integer(transactions, "transactions", 0, MAX_CELLS)
    validate_integer(items, "items", 1, 10**8)
    validate_number(mean_size, "mean_size", 1, MAX_CELLS // (2 * transactions + 1))
    validate_integer(bundles, "bundles", 0, 10**7)
    validate_integer(seed, "seed", 0, 2**64)
