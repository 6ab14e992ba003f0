"""Scoring recommendations with one item hidden from each basket."""

import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st

import rulealg as ra
from rulealg import Database
from tests.helpers import reference
from tests.helpers.collections import sample_patterns, seeds


def score_by_loop(rules, baskets, weights, k, seed):
    """Return the expected rows, from `recommend` on each basket."""
    visible = [sorted(set(basket)) for basket in baskets]
    catalog = set().union(*visible)
    tested = [index for index, basket in enumerate(visible) if len(basket) > 1]
    positions = np.random.default_rng(seed).integers([len(visible[index]) for index in tested])
    hidden = {index: visible[index].pop(position) for index, position in zip(tested, positions)}
    counts = Counter(label for basket, weight in zip(visible, weights) for label in basket * weight)
    best_sellers = sorted(counts, key=lambda label: (-counts[label], label))
    total = sum(weights[index] for index in tested)
    for recommendations in (
        {index: rules.recommend(visible[index], k) for index in tested},
        {index: [label for label in best_sellers if label not in visible[index]][:k] for index in tested},
    ):
        ranks = {
            index: labels.index(hidden[index]) + 1
            for index, labels in recommendations.items()
            if hidden[index] in labels
        }
        yield {
            "baskets": total,
            "hit_rate": sum(weights[index] for index in ranks) / total,
            "reciprocal_rank": sum(weights[index] / rank for index, rank in ranks.items()) / total,
            "coverage": len(catalog & set().union(*recommendations.values())) / len(catalog),
            "basket_coverage": sum(weights[index] for index in tested if recommendations[index]) / total,
        }


@given(reference.baskets, reference.baskets, seeds, st.integers(1, 4), st.booleans())
@settings(max_examples=40, derandomize=True)
def test_scores_equal_a_python_loop(baskets, test_baskets, seed, k, is_pickled):
    assume(any(len(set(basket)) > 1 for basket in test_baskets))
    rules = sample_patterns(Database.from_baskets([basket[:5] for basket in baskets]).rules(0), seed)
    if is_pickled:
        rules = pickle.loads(pickle.dumps(rules))
    weights = [index % 3 + 1 for index in range(len(test_baskets))]
    table = rules.evaluate_recommendations(Database.from_baskets(test_baskets, weights=weights), k, seed)
    assert table["recommender"].tolist() == ["rules", "best_sellers"]
    for row, expected in zip(table.to_dicts(), score_by_loop(rules, test_baskets, weights, k, seed), strict=True):
        assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_a_group_does_not_reveal_its_hidden_member():
    db = Database.from_baskets([["ale", "nuts"]] * 20).with_taxonomy({"ale": "beer", "nuts": "snack"})
    group_to_member = ra.Rules.of([ra.itemset("beer") >> ra.itemset("nuts")], db)
    member_to_group = ra.Rules.of([ra.itemset("nuts") >> ra.itemset("beer")], db)
    first, second = (rules.evaluate_recommendations(db).to_dicts()[0] for rules in (group_to_member, member_to_group))
    assert 0 < first["hit_rate"] == first["basket_coverage"] < 1
    assert first["hit_rate"] + second["hit_rate"] == pytest.approx(1)


def test_rolled_up_items_are_hidden_with_all_their_labels():
    db = Database.from_baskets([["ale", "stout", "nuts"]] * 20).with_taxonomy({"ale": "beer", "stout": "beer"})
    groups = db.roll_up(1)
    assert groups.rules(0.5).evaluate_recommendations(groups, 1)["hit_rate"].tolist() == [1, 1]


def test_a_negation_is_never_hidden():
    db = Database.from_baskets([["a", "b"], ["c", "d"], ["e"]] * 10).with_negations()
    rules = ra.Rules.of([reference.make_letter_rule(*sides) for sides in ("ab", "ba", "cd", "dc")], db)
    row = rules.evaluate_recommendations(db, 1).to_dicts()[0]
    assert (row["baskets"], row["hit_rate"], row["coverage"]) == (20, 1, 0.8)


def test_only_head_columns_are_hidden():
    db = Database.from_table({"age": [20.5, 25.5, 61.5, 62.5], "plan": list("aabb")})
    db = db.discretize("age", edges=[0, 40, 99])
    for body, head in (("age", "plan"), ("plan", "age")):
        row = db.rules(0.1, body=body, head=head).evaluate_recommendations(db, 1).to_dicts()[0]
        assert (row["baskets"], row["hit_rate"], row["coverage"]) == (4, 1, 1)


def test_a_filtered_view_equals_a_copy_of_its_baskets(sales):
    view = sales.where(ra.col("item") != "ski_pants")
    frame = view.to_pandas()[::-1]
    rules = sales.rules(0.1, items="item")
    expected = rules.evaluate_recommendations(Database.from_table(frame, "t_id", "item"), 2).to_dicts()
    assert rules.evaluate_recommendations(view, 2).to_dicts() == expected


def test_invalid_arguments_raise_errors(sales):
    db = Database.from_baskets([["a", "b"]])
    rules = db.rules(0)
    with pytest.raises(ra.InvalidValue, match="No transaction"):
        rules.evaluate_recommendations(Database.from_baskets([["a"], []]))
    with pytest.raises(ra.InvalidValue, match="k must be"):
        rules.evaluate_recommendations(db, 0)
    with pytest.raises(ra.InvalidType, match="Database"):
        rules.evaluate_recommendations([["a", "b"]])
    with pytest.raises(ra.InvalidValue, match="cluster"):
        sales.rules(0.1, items="item", cluster_by="payment").evaluate_recommendations(sales)
