"""Ragged arrays and index arithmetic, against Python lists."""

import numpy as np
from hypothesis import given, strategies as st

from rulealg.arrays.ragged import RaggedArray, compute_stable_order, split_by_work

codes = st.integers(0, 5) | st.just(2**31 - 1)


def convert_to_lists(rows: RaggedArray):
    return [rows[index].tolist() for index in range(len(rows))]


@given(st.lists(st.tuples(st.integers(0, 3), codes)))
def test_from_pairs_sorts_and_deduplicates(pairs):
    row_indices, values = np.array(pairs, np.int32).reshape(-1, 2).T
    expected = [sorted({value for row, value in pairs if row == index}) for index in range(4)]
    assert convert_to_lists(RaggedArray.from_pairs(row_indices, values, 4)) == expected


@given(st.lists(st.lists(codes, max_size=4), min_size=1), st.data())
def test_take(lists, data):
    indices = data.draw(st.lists(st.integers(0, len(lists) - 1)))
    assert convert_to_lists(RaggedArray.from_lists(lists).take(np.array(indices, np.intp))) == [
        lists[index] for index in indices
    ]


@given(st.lists(st.lists(codes, min_size=1, max_size=5)))
def test_ranks_order_by_size_and_then_by_values(lists):
    order = np.argsort(RaggedArray.from_lists(lists).ranks)
    assert [lists[index] for index in order] == sorted(lists, key=lambda row: (len(row), row))


@given(st.lists(st.integers(-3, 3)))
def test_stable_order(keys):
    assert compute_stable_order(np.array(keys, np.int64)).tolist() == sorted(range(len(keys)), key=keys.__getitem__)


@given(st.lists(st.integers(0, 9)), st.integers(1, 5))
def test_a_split_by_work_covers_each_index_once(work, part_count):
    parts = split_by_work(np.array(work, np.int64), part_count)
    assert len(parts) <= part_count
    assert [index for part in parts for index in range(part.start, part.stop)] == list(range(len(work)))
