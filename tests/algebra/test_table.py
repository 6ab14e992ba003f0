"""The row operators of `PatternTable`, and what a table keeps when it is pickled."""

import copy
import pickle

import numpy as np
import pytest

import rulealg as ra
from tests.helpers import reference


@pytest.fixture(params=["itemsets", "rules", "subgroups"])
def collection(request):
    db = reference.make_letter_database("abc*3, ab*2, bcd, ad, c")
    if request.param == "subgroups":
        return db.subgroups(ra.has("a"), top=None, redundant=True)
    return db.itemsets(0) if request.param == "itemsets" else db.rules(0)


def test_concat_of_two_filters_restores_the_rows(collection):
    table = collection.table
    is_even = np.arange(len(table)) % 2 == 0
    even_rows = table.filter(is_even)
    combined = type(collection)(even_rows.concat(table.filter(~is_even)))
    assert list(combined) == [*collection[::2], *collection[1::2]]
    assert combined.sort().to_pandas().equals(collection.sort().to_pandas())
    assert table.isin(even_rows).tolist() == is_even.tolist()


def test_compact_drops_only_unused_itemsets(collection):
    table = collection.table.take(slice(1, 3)).compact()
    assert len(table.itemsets) == len(np.unique(np.concatenate(table.sides)))
    assert list(type(collection)(table)) == list(collection[1:3])


def test_table_with_a_fingerprint_has_measures_but_no_database(collection):
    table = collection.table
    detached = table.replace(data=table.create_fingerprint())
    assert table.is_bound
    assert not detached.is_bound
    assert detached.data_identity == table.data_identity
    assert type(collection)(detached).measure("support").tolist() == collection.measure("support").tolist()
    with pytest.raises(ra.NoData, match=r"not bound to a Database.*\.on\(db\)"):
        detached.get_index()


def test_pickles_keep_counts_but_not_data():
    db = reference.make_letter_database("ab*3, a, c")
    rules = db.rules(0)
    unpickled_rules = pickle.loads(pickle.dumps(rules))
    unpickled_rule = pickle.loads(pickle.dumps(rules[0]))
    assert reference.to_count_dict(unpickled_rules) == reference.to_count_dict(rules)
    assert unpickled_rule == rules[0]
    assert hash(unpickled_rule) == hash(rules[0])
    assert (unpickled_rule.count, unpickled_rule.lift) == (3, 1.25)
    assert len(unpickled_rules.where(ra.body_contains("a")) | rules) == 2
    for pattern in (unpickled_rules[0], unpickled_rule, reference.make_letter_rule("a", "b")):
        with pytest.raises(ra.NoData, match=r"\.on\(db\)"):
            pattern.cover.count()
    assert unpickled_rules.on(db)[0].cover == unpickled_rule.on(db).cover == copy.deepcopy(rules)[0].cover
    assert unpickled_rules.violated_by(pickle.loads(pickle.dumps(db))).ids == [3]
