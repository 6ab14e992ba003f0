"""A predicate that is pushed down into a search gives the same patterns as filtering its result."""

from hypothesis import given

import rulealg as ra
from tests.helpers import reference
from tests.helpers.reference import to_count_dict
from tests.helpers.strategies import (
    itemset_predicates,
    kinds,
    make_database_with_full_vocabulary,
    rule_predicates,
    sizes,
)


@given(reference.baskets, reference.min_counts, kinds, sizes, itemset_predicates)
def test_where_equals_filtering_itemsets(baskets, min_count, kind, size, where):
    db = make_database_with_full_vocabulary(baskets)
    arguments = {"min_count": min_count, "kind": kind, "size": size}
    expected = db.itemsets(**arguments).where(where)
    assert to_count_dict(db.itemsets(**arguments, where=where)) == to_count_dict(expected)
    assert db.count_itemsets(**arguments, where=where) == len(expected)


@given(reference.baskets, reference.min_counts, reference.confidences, sizes, rule_predicates)
def test_where_equals_filtering_rules(baskets, min_count, min_confidence, head_size, where):
    db = make_database_with_full_vocabulary(baskets)
    arguments = {"min_count": min_count, "min_confidence": min_confidence, "head_size": head_size}
    assert to_count_dict(db.rules(**arguments, where=where)) == to_count_dict(db.rules(**arguments).where(where))


def test_count_predicate_does_not_change_which_itemsets_are_maximal():
    db = reference.make_letter_database("ab, abc, c")
    assert len(db.itemsets(min_count=1, kind="maximal", where=ra.count >= 2)) == 0
