"""Rules from a database and from itemsets, against the reference implementation."""

import random

from hypothesis import given, strategies as st

from rulealg import Database
from tests.helpers import reference
from tests.helpers.reference import to_count_dict
from tests.helpers.strategies import (
    generate_skewed_baskets,
    is_within_size,
    kinds,
    make_database_with_full_vocabulary,
    rule_predicates,
    sizes,
)

COLUMN_NAMES = "xyz"

column_lists = st.lists(st.sampled_from(COLUMN_NAMES), min_size=1, max_size=3, unique=True)
cell_values = st.sampled_from([0, 1, None])


@given(reference.baskets, reference.min_counts, reference.confidences, sizes, sizes)
def test_rules_match_reference(baskets, min_count, min_confidence, body_size, head_size):
    db = Database.from_baskets(baskets)
    rules = db.rules(min_count=min_count, min_confidence=min_confidence, body_size=body_size, head_size=head_size)
    assert to_count_dict(rules) == {
        (body, head): counts
        for (body, head), counts in reference.enumerate_rules(baskets, min_count, min_confidence).items()
        if is_within_size(body_size, body) and is_within_size(head_size, head)
    }


@given(
    st.lists(st.tuples(st.integers(0, 4), cell_values, cell_values, cell_values), min_size=1),
    column_lists,
    column_lists,
)
def test_body_and_head_columns_restrict_sides(rows, body_columns, head_columns):
    table = {name: [] for name in ["key", *COLUMN_NAMES]}
    baskets_by_key = {}
    for key, *values in rows:
        labels = [None if value is None else f"{name}{value}" for name, value in zip(COLUMN_NAMES, values)]
        for name, cell in zip(table, [key, *labels]):
            table[name].append(cell)
        baskets_by_key.setdefault(key, set()).update(label for label in labels if label is not None)
    expected = {  # a label starts with the name of its column
        (body, head): counts
        for (body, head), counts in reference.enumerate_rules(list(baskets_by_key.values())).items()
        if all(label[0] in body_columns for label in body) and all(label[0] in head_columns for label in head)
    }
    rules = Database.from_table(table, group_by="key").rules(0, body=body_columns, head=head_columns)
    assert to_count_dict(rules) == expected


def test_long_rules_do_not_enumerate_short_itemsets():
    assert len(Database.from_baskets([range(40)] * 2).rules(0, body_size=39, memory_limit=10**8)) == 40


@given(reference.baskets, kinds, sizes, reference.confidences, st.none() | rule_predicates)
def test_rules_from_any_itemsets_have_exact_counts(baskets, kind, size, min_confidence, where):
    db = make_database_with_full_vocabulary(baskets)
    itemsets = db.itemsets(0, kind=kind, size=size)
    itemset_counts = to_count_dict(itemsets)
    all_rules = to_count_dict(db.rules(0, min_confidence, where=where))
    expected = {(body, head): counts for (body, head), counts in all_rules.items() if body | head in itemset_counts}
    assert to_count_dict(itemsets.rules(min_confidence, where=where)) == expected


def test_order_is_independent_of_threads_and_row_order():
    baskets = generate_skewed_baskets(3, 4000, 200, 9)
    shuffled_baskets = [basket[::-1] for basket in random.Random(0).sample(baskets, len(baskets))]
    expected = Database.from_baskets(baskets).rules(0.002, 0.4, threads=1)
    assert list(Database.from_baskets(shuffled_baskets).rules(0.002, 0.4, threads=5)) == list(expected)
