"""The groups of a collection."""

import pickle
from math import isnan
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra
from rulealg import agg, body, col, head, items, lift, measures
from tests.helpers import reference
from tests.helpers.collections import sample_patterns, seeds

ODD_COUNT = ra.measure(lambda counts: np.where(counts.count % 2, counts.count, np.nan), "odd_count")
# A float would round these integers to one value.
LARGE_INTEGER = ra.measure(lambda counts: counts.body_count.astype(np.int64) + 2**60, "large_integer")

# Each key, and its value for one rule.
KEYS = [
    (head, lambda rule: tuple(sorted(rule.head.labels))),
    ("body", lambda rule: tuple(sorted(rule.body.labels))),
    (items, lambda rule: tuple(sorted(rule.body.labels | rule.head.labels))),
    (body & head, lambda rule: ()),
    (body.size, lambda rule: len(rule.body)),
    ("confidence", lambda rule: rule.confidence),
    (lift > 1, lambda rule: rule.lift > 1),
]
key_lists = st.lists(st.sampled_from(range(len(KEYS))), max_size=3, unique=True)
ranking_measures = st.sampled_from([None, "count", "conviction", "fishers_exact_test", ODD_COUNT, LARGE_INTEGER])


def mine_sample(baskets, seed):
    return sample_patterns(ra.Database.from_baskets([basket[:5] for basket in baskets]).rules(0), seed, 0.8)


def group_positions(rules, key_indices):
    """Return the positions of the rules of each key, in the order of the first ones."""
    positions_by_key = {}
    for position, rule in enumerate(rules):
        positions_by_key.setdefault(tuple(KEYS[index][1](rule) for index in key_indices), []).append(position)
    return positions_by_key


@given(reference.baskets, seeds, key_lists, st.integers(0, 9), ranking_measures, st.sampled_from([None, True, False]))
@settings(max_examples=40, derandomize=True)
def test_top_equals_top_of_each_python_group(baskets, seed, key_indices, k, by, descending):
    rules = mine_sample(baskets, seed)
    groups = rules.group_by(*(KEYS[index][0] for index in key_indices))
    expected_groups = {key: rules[positions] for key, positions in group_positions(rules, key_indices).items()}
    assert len(groups) == len(expected_groups)
    assert list(groups) == list(expected_groups.items())
    expected = [rule for group in expected_groups.values() for rule in group.top(k, by, descending=descending)]
    assert list(groups.top(k, by, descending=descending)) == expected


@given(reference.baskets, seeds, key_lists, st.sampled_from([ra.count, lift, ODD_COUNT]))
@settings(max_examples=40, derandomize=True)
def test_aggregates_equal_python_aggregates(baskets, seed, key_indices, measure):
    rules = mine_sample(baskets, seed)
    table = rules.group_by([KEYS[index][0] for index in key_indices]).agg(
        **{name: getattr(agg, name)(measure) for name in agg.__all__},
        n=agg.count(),
        strong=agg.count(lift > 1),
        heads=agg.n_unique(head),
        spread=agg.max("support") - agg.min("support"),
    )
    values = rules.measure(measure).tolist()
    expected_groups = group_positions(rules, key_indices)
    for row, (key, positions) in zip(table.to_dicts(), expected_groups.items(), strict=True):
        present = [values[position] for position in positions if not isnan(values[position])]
        supports = rules[positions].measure("support")
        expected = {
            name: function(present) if present else np.nan
            for name, function in {"sum": sum, "mean": fmean, "min": min, "max": max}.items()
        } | {
            "count": len(present),
            "n_unique": len(set(present)),
            "n": len(positions),
            "strong": len(rules[positions].where(lift > 1)),
            "heads": len({rule.head for rule in rules[positions]}),
            "spread": supports.max() - supports.min(),
        }
        assert tuple(row.values())[: len(key)] == key
        assert {name: row[name] for name in expected} == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("min_count", "min_confidence", "expected"), [(10, 0.5, (39, 91)), (5, 0.3, (740, 1684))])
def test_groups_of_groceries(data, min_count, min_confidence, expected):
    rules = ra.read_baskets(data / "shops/groceries.csv").rules(min_count=min_count, min_confidence=min_confidence)
    groups = rules.group_by(head)
    assert (len(groups), len(groups.top(3, lift))) == expected


def test_attribute_keys_and_display_names_survive_pickling():
    products = {"item": [1, 2, 3], "name": ["tea", "jam", "ham"], "shelf": ["dry", "dry", None]}
    db = ra.Database.from_baskets([[1, 2, 3]]).with_attributes(products, on="item", label="name")
    rules = db.rules(min_count=1, head_size=1).sort()
    for patterns in (rules, pickle.loads(pickle.dumps(rules))):
        by_shelf = patterns.group_by(shelf=head.values("shelf")).agg(agg.count())
        assert by_shelf.to_dicts() == [{"shelf": ("dry",), "agg.count()": 6}, {"shelf": (), "agg.count()": 3}]
        assert patterns.group_by(head).agg()["head"].tolist() == [("jam",), ("ham",), ("tea",)]


def test_nan_is_one_key(sales):
    itemsets = sales.itemsets(0.1, items="item")
    keys = itemsets.group_by(ODD_COUNT).agg()["odd_count"]
    np.testing.assert_array_equal(np.sort(keys), np.unique(itemsets.measure(ODD_COUNT)))
    assert np.isnan(keys).sum() == 1


def test_subgroups_group_by_target():
    db = ra.Database.from_table({"class": list("aabbcc"), "x": list("ppqqrs"), "y": list("uvuvuv")})
    subgroups = db.subgroups("class", top=20)
    groups = subgroups.group_by(head)
    assert sorted(groups.agg()["head"]) == ["class=a", "class=b", "class=c"]
    assert list(groups.top(2)) == [subgroup for _, group in groups for subgroup in group.top(2)]
    assert list(subgroups.group_by().top(10**30, "count")) == list(subgroups.sort("count"))
    assert subgroups[:1].group_by("description").agg()["description"].tolist() == [("x=p",)]


def test_paired_rules_reject_contingency_measures(sales):
    rules = sales.rules(0.1, items="item", condition=ra.body_col("item") > ra.head_col("item"))
    assert rules.group_by(head).agg(n=agg.count())["n"].sum() == len(rules) > 0
    with pytest.raises(ra.InvalidValue, match="conditions"):
        rules.group_by(head).agg(agg.max(measures.jaccard))
    with pytest.raises(ra.InvalidValue, match="conditions"):
        rules.group_by(measures.jaccard > 0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rules: rules.group_by(col("price")), r"group_by\(head\)"),
        (lambda rules: rules.group_by("price"), r"head.values\('price'\)"),
        (lambda rules: rules.group_by(head, head), "Two columns"),
        (lambda rules: rules.itemsets().group_by(head), "itemset has no head"),
        (lambda rules: rules.group_by(head).top(-1), "k must be"),
        (lambda rules: rules.group_by(head).agg(head=agg.count()), "Two columns"),
        (lambda rules: rules.group_by(head).agg(lift), r"agg.max\(lift\)"),
        (lambda rules: rules.group_by(head).agg(col("price")), "not an aggregate"),
        (lambda rules: rules.group_by(head).agg(agg.sum(col("price") * 2)), "not an aggregate"),
        (lambda rules: rules.group_by().agg(), "at least one"),
        (lambda rules: agg.max(body), r"agg.max\(body.size\)"),
        (lambda rules: agg.max(agg.min(lift)), "no other aggregate"),
        (lambda rules: rules.database.rules(0.1, having=agg.max(lift) > 1), "group_by"),
        (lambda rules: rules.where(agg.max(lift) > 1), "group_by"),
        (lambda rules: rules.database.where(agg.max(lift) > 1), "group_by"),
    ],
)
def test_invalid_arguments_show_the_right_form(sales, call, message):
    with pytest.raises(ra.RulealgError, match=message):
        call(sales.rules(0.15, items="item"))


def test_pickle_stores_no_labels_of_excluded_rows():
    db = ra.Database.from_baskets([["bread", "milk"], ["bread", "jam"], ["EXCLUDED"]])
    groups = db.where([True, True, False]).rules(min_count=1).group_by(head, ra.cover.count())
    pickled = pickle.dumps(groups)
    assert b"EXCLUDED" not in pickled
    restored = pickle.loads(pickled)
    assert list(restored) == list(groups)
    assert list(restored.top(1, lift)) == list(groups.top(1, lift))
    assert restored.agg(n=agg.count()).to_dicts() == groups.agg(n=agg.count()).to_dicts()
