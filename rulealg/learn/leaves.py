"""The path to each leaf of scikit-learn's trees, as one item for each column that it tests."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from rulealg.arrays.ragged import RaggedArray, mark_run_starts
from rulealg.arrays.types import Array
from rulealg.data.labels import EncodedColumn
from rulealg.errors import InvalidValue
from rulealg.learn.arguments import check_allocation
from rulealg.learn.inputs import widen_float16
from rulealg.learn.itemset_list import ItemsetList
from rulealg.model.items import Interval, Item, Label, Missing, Not, Term, get_label_sort_key
from rulealg_kernels.arrays import F64, I64, U32, Bools

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator
    from sklearn.tree._tree import Tree as TreeArrays

_SPLIT_CATEGORICAL_HASH = 2  # scikit-learn's `split_kind` for random splits; its best splits store a bitset
_BYTES_PER_MEMBER = 80  # of a term: the entry in its frozenset, and the text in its name


@dataclass(frozen=True)
class _PathSteps:
    """The splits on the paths to the leaves. A condition is the run of steps that share a leaf and a feature."""

    leaf_indices: I64  # the index among the leaves of each step's path
    features: I64  # the feature that each step tests
    splits: I64  # the node index of each step
    goes_left: Bools  # whether the path takes that node's left child
    is_first: Bools  # whether the step starts a condition

    def select_steps(self, mask: Bools) -> _PathSteps:
        """Return the steps of `mask`, which must select whole conditions."""
        return _PathSteps(
            self.leaf_indices[mask], self.features[mask], self.splits[mask], self.goes_left[mask], self.is_first[mask]
        )

    def reduce_by_condition(self, operation: np.ufunc, values: Array) -> Array:
        """Combine `values`, which has a row for each step, into a row for each condition."""
        return operation.reduceat(values, np.flatnonzero(self.is_first))


def get_class_shares(tree: TreeArrays) -> F64:
    """Return the weighted share of each class in each node, with shape (nodes, classes)."""
    shares: F64 = tree.value[:, 0] / tree.value[:, 0].sum(axis=1, keepdims=True)
    return shares


def get_categories(model: BaseEstimator, names: list[str]) -> dict[int, EncodedColumn]:
    """Map each categorical feature's index to a column with a row for each of scikit-learn's category codes.

    scikit-learn treats None as a category, whose row is missing here. NaN and unseen labels have no code.
    """
    if model.is_categorical_ is None:
        return {}
    # scikit-learn has no public attributes for these.
    encoder = model._categorical_encoder  # noqa: SLF001
    if encoder is None:
        raise InvalidValue("This tree belongs to a forest, which holds its category labels. Pass the forest as model.")
    category_counts = model._categorical_counts  # noqa: SLF001
    categories = {}
    for feature, values in zip(np.flatnonzero(model.is_categorical_).tolist(), encoder.categories_):
        if np.count_nonzero(EncodedColumn.from_values(values).codes < 0) > 1:
            raise InvalidValue(
                f"The model was fitted with both None and NaN in column {names[feature]!r} and splits them apart, "
                "but rules have one kind of missing value. Replace one with the other and fit again."
            )
        categories[feature] = EncodedColumn.from_values(widen_float16(values[: category_counts[feature]]))
    return categories


def extract_leaves(
    trees: list[TreeArrays], names: list[str], categories: Mapping[int, EncodedColumn]
) -> tuple[ItemsetList, F64]:
    """Return the rule body and the class shares of each leaf that is not a root.

    `names` has the column name of each feature, and `categories` is the result of `get_categories`.
    """
    leaf_nodes, steps = _trace_paths(trees, len(names))
    shares = np.vstack(list(map(get_class_shares, trees)))[leaf_nodes]
    if not len(leaf_nodes):
        return ItemsetList.from_items([]), shares

    condition_features = steps.features[steps.is_first]
    missing_goes_left = _concatenate_nodes(trees, "missing_go_to_left").astype(np.bool_)
    passes_nan = steps.reduce_by_condition(np.logical_and, missing_goes_left[steps.splits] == steps.goes_left)
    is_numeric_step = ~np.isin(steps.features, list(categories))
    is_numeric = is_numeric_step[steps.is_first]
    codes = np.empty(len(condition_features), np.int32)
    items, codes[is_numeric] = _build_numeric_items(
        trees, steps.select_steps(is_numeric_step), condition_features[is_numeric], passes_nan[is_numeric], names
    )
    for feature, column in categories.items():
        is_feature = condition_features == feature
        if is_feature.any():
            feature_steps = steps.select_steps(steps.features == feature)
            tests, test_indices = _build_categorical_tests(trees, feature_steps, passes_nan[is_feature], column)
            codes[is_feature] = len(items) + test_indices
            items += [Item(names[feature], test) for test in tests]
    return ItemsetList(items, RaggedArray.from_sizes(np.bincount(steps.leaf_indices[steps.is_first]), codes)), shares


def _concatenate_nodes(trees: list[TreeArrays], attribute: str) -> Array:
    """Return the values of a per-node `attribute` for the nodes of all trees."""
    return np.concatenate([getattr(tree, attribute) for tree in trees])


def _trace_paths(trees: list[TreeArrays], feature_count: int) -> tuple[I64, _PathSteps]:
    """Return the node index of each leaf, and the steps of the paths to them, sorted by leaf and then by feature."""
    node_counts = [tree.node_count for tree in trees]
    root_indices = np.repeat(np.cumsum([0, *node_counts[:-1]]), node_counts)  # of each node's tree, among all nodes
    is_split = _concatenate_nodes(trees, "children_left") >= 0
    left_children = root_indices + _concatenate_nodes(trees, "children_left")
    right_children = root_indices + _concatenate_nodes(trees, "children_right")
    parents = np.full(len(root_indices), -1)
    for children in (left_children, right_children):
        parents[children[is_split]] = np.flatnonzero(is_split)
    leaves = np.flatnonzero(~is_split & (parents >= 0))

    # Collect each pair of a leaf and a node on its path other than the root, one level at a time from the leaves up.
    leaf_indices = np.arange(len(leaves))
    nodes = leaves
    levels = [(leaf_indices, nodes)]
    while len(nodes):
        has_grandparent = parents[parents[nodes]] >= 0
        leaf_indices = leaf_indices[has_grandparent]
        nodes = parents[nodes[has_grandparent]]
        levels.append((leaf_indices, nodes))
    leaf_indices, nodes = map(np.concatenate, zip(*levels))
    features = _concatenate_nodes(trees, "feature")[parents[nodes]]
    keys = leaf_indices * feature_count + features
    order = np.argsort(keys)
    splits = parents[nodes[order]]
    return leaves, _PathSteps(
        leaf_indices[order],
        features[order],
        splits,
        goes_left=left_children[splits] == nodes[order],
        is_first=mark_run_starts(keys[order]),
    )


def _build_numeric_items(
    trees: list[TreeArrays], steps: _PathSteps, features: I64, passes_nan: Bools, names: list[str]
) -> tuple[list[Item], I64]:
    """Return the distinct items of the numeric conditions, and each condition's index among them."""
    left_maxima = _compute_left_maxima(_concatenate_nodes(trees, "threshold")[steps.splits])
    lows = steps.reduce_by_condition(np.maximum, np.where(steps.goes_left, -inf, left_maxima))
    highs = steps.reduce_by_condition(np.minimum, np.where(steps.goes_left, left_maxima, inf))
    fields = features, lows, highs, passes_nan
    order = np.lexsort(fields)
    is_new = np.logical_or.reduce([mark_run_starts(field[order]) for field in fields])
    item_indices = np.empty(len(order), np.int64)
    item_indices[order] = is_new.cumsum() - 1
    conditions = zip(*(field[order[is_new]].tolist() for field in fields))
    return [Item(names[feature], _build_range_test(*bounds)) for feature, *bounds in conditions], item_indices


def _compute_left_maxima(thresholds: F64) -> F64:
    """Return the greatest float64 that goes left. scikit-learn rounds a value to float32 before it compares."""
    nearest = thresholds.astype(np.float32)
    below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-inf)), nearest)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(inf))) / 2
    return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -inf))


def _build_range_test(low: float, high: float, passes_nan: bool) -> Label:
    """Return the test for numbers in (low, high], and for missing values if `passes_nan`."""
    if low >= high:
        return Missing()
    if (low, high) == (-inf, inf):
        return Not(Missing())
    return Interval(low, high, closed_low=False, closed_high=True, or_missing=passes_nan)


def _build_categorical_tests(
    trees: list[TreeArrays], steps: _PathSteps, passes_nan: Bools, column: EncodedColumn
) -> tuple[list[Label], I64]:
    """Return the distinct tests of one categorical feature's conditions, and each condition's index among them.

    An unseen label goes where NaN does. A condition that passes those is the negation of the categories that fail it.
    """
    category_count = len(column.codes)
    splits, split_indices = np.unique(steps.splits, return_inverse=True)
    description = f"The rules of {len(splits):,} splits on {category_count:,} categories"
    hint = "Fit fewer or shallower trees."
    check_allocation(category_count * (len(steps.splits) // 4 + 12 * len(splits)), description, hint)
    left_sets = np.packbits(_route_categories(trees, splits, category_count), axis=1)[split_indices]
    passing = steps.reduce_by_condition(np.bitwise_and, np.where(steps.goes_left[:, None], left_sets, ~left_sets))
    members = np.where(passes_nan[:, None], ~passing, passing)
    distinct_rows, test_indices = np.unique(np.column_stack([passes_nan, members]), axis=0, return_inverse=True)
    check_allocation(_BYTES_PER_MEMBER * int(np.bitwise_count(distinct_rows).sum()), description, hint)

    labels = np.array([*column.labels.values, Missing()], object)[column.codes]
    tests = []
    for row in distinct_rows:
        is_negated = row[0]
        is_member = np.unpackbits(row[1:], count=category_count).view(np.bool_)
        test = _build_membership_test(labels[is_member].tolist())
        tests.append(Not(test) if is_negated else test)
    return tests, test_indices


def _route_categories(trees: list[TreeArrays], splits: I64, category_count: int) -> Bools:
    """Return whether each category goes left at each split, as scikit-learn's `goes_left` decides it."""
    bitsets = _concatenate_nodes(trees, "_left_cat_bitset")[splits]
    codes = np.arange(category_count, dtype=np.uint32)
    if _concatenate_nodes(trees, "split_kind")[splits[0]] == _SPLIT_CATEGORICAL_HASH:  # one kind for a whole model
        bits = _hash_lowbias32(bitsets[:, :1] ^ codes)
    else:
        bits = bitsets[:, codes // 32] >> (codes % 32)
    goes_left: Bools = (bits & 1).astype(np.bool_)
    return goes_left


def _hash_lowbias32(words: U32) -> U32:
    """Return the lowbias32 hash, which scikit-learn's random categorical splits use."""
    words = (words ^ (words >> 16)) * np.uint32(0x7FEB352D)
    words = (words ^ (words >> 15)) * np.uint32(0x846CA68B)
    words ^= words >> 16
    return words


def _build_membership_test(labels: list[Label]) -> Label:
    """Return the one label, or a term that is named by all `labels`."""
    if len(labels) == 1:
        return labels[0]
    return Term(f"{{{', '.join(map(str, sorted(labels, key=get_label_sort_key)))}}}", frozenset(labels))
