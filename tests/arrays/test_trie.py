"""Look-ups of sets and of their immediate subsets, against Python sets."""

from hypothesis import given, strategies as st

from rulealg.arrays.ragged import RaggedArray
from rulealg.arrays.trie import Trie
from rulealg.runtime.context import ExecutionContext

set_lists = st.lists(st.frozensets(st.integers(0, 5), min_size=1), unique=True, min_size=1)


def convert_to_ragged(sets) -> RaggedArray:
    return RaggedArray.from_lists(list(map(sorted, sets)))


def find_index(sets, items):
    return sets.index(items) if items in sets else -1


@given(set_lists, set_lists)
def test_queries_with_other_sets(sets, queries):
    trie = Trie(convert_to_ragged(sets))
    query_rows = convert_to_ragged(queries)
    assert trie.find_rows(query_rows).tolist() == [find_index(sets, query) for query in queries]


@given(set_lists)
def test_queries_among_the_stored_sets(sets):
    trie = Trie(convert_to_ragged(sets))
    expected_subsets = [find_index(sets, items - {item}) for items in sets for item in sorted(items)]
    assert trie.find_immediate_subsets(ExecutionContext()).tolist() == expected_subsets
