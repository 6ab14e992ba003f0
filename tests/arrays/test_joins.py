"""Joins over arrays, against a matrix of all pairs."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from rulealg.arrays.joins import Bound, Containment, ContainmentJoin, JoinKeys, KeyJoin, RowSets
from rulealg.arrays.ragged import RaggedArray
from rulealg.runtime.context import ExecutionContext

ITEM_CODES = np.array([0, 1, 2, 64, 65, 66, 128, 129, 130, 200, 300, 301], np.int32)  # some are equal modulo 64


def generate_side(rng, row_count, key_count, item_count):
    """Return keys, values and sets with many repeats, and each set as the bits of an integer."""
    keys = rng.integers(-1, key_count, row_count, np.int32)
    values = rng.choice([np.nan, -np.inf, 0, 1, 2, np.inf], row_count)
    bits = rng.integers(0, 1 << item_count, row_count)
    sets = RaggedArray.from_lists([ITEM_CODES[(word >> np.arange(12)) & 1 == 1] for word in bits])
    return keys, values, RowSets(sets, np.arange(row_count, dtype=np.int32)), bits


def check_join(join, expected):
    np.testing.assert_array_equal(join.mark_left_rows(), expected.any(axis=1))
    actual = np.zeros(expected.shape, np.int64)
    for pairs in join.map_batches(lambda pairs: pairs):
        np.add.at(actual, tuple(pairs), 1)
    assert np.array_equal(actual, expected)


def check_random_joins(seed, row_count, item_count, is_self_join, has_bound, is_left_subset, is_proper):
    rng = np.random.default_rng(seed)
    key_count = int(rng.integers(1, 4))
    left_keys, left_values, left_sets, left_bits = left = generate_side(rng, row_count, key_count, item_count)
    right = left if is_self_join else generate_side(rng, row_count // 2, key_count, item_count)
    right_keys, right_values, right_sets, right_bits = right
    keys = JoinKeys(left_keys, right_keys, key_count)
    bound = Bound(left_values, right_values) if has_bound else None
    context = ExecutionContext(threads=3)

    expected = (left_keys[:, None] == right_keys) & (right_keys >= 0)
    if has_bound:
        expected &= left_values[:, None] <= right_values
    check_join(KeyJoin(keys, bound, context), expected)
    np.testing.assert_array_equal(KeyJoin(keys, bound, context).count_matches(), expected.sum(axis=1))

    expected &= left_bits[:, None] & right_bits == (left_bits[:, None] if is_left_subset else right_bits)
    if is_proper:
        expected &= left_bits[:, None] != right_bits
    containment = Containment(left_sets, right_sets, is_left_subset, is_proper)
    check_join(ContainmentJoin(keys, containment, bound, context), expected)


@given(st.integers(0, 999), st.integers(0, 60), st.sampled_from([2, 5, 12]), st.tuples(*[st.booleans()] * 4))
def test_small_joins(seed, row_count, item_count, flags):
    check_random_joins(seed, row_count, item_count, *flags)


@pytest.mark.parametrize("is_left_subset", [False, True])
def test_partitions_that_threads_share(is_left_subset):
    check_random_joins(1, 2500, 6, True, True, is_left_subset, True)


def test_trie_grows_for_long_sets():
    sets = RowSets(RaggedArray.from_lists([range(5000), range(1, 5000), range(2, 5001)]), np.arange(3, dtype=np.int32))
    containment = Containment(sets, sets, is_left_subset=True, is_proper=True)
    join = ContainmentJoin(JoinKeys.create_constant(3, 3), containment, None, ExecutionContext())
    check_join(join, np.array([[0, 0, 0], [1, 0, 0], [0, 0, 0]], bool))
