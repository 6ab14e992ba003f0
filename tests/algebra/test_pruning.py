"""The prunings equal their definitions, relative to the other patterns of the collection."""

from hypothesis import given, strategies as st

from rulealg import Database
from tests.helpers import reference
from tests.helpers.collections import sample_patterns, seeds


@given(reference.baskets, seeds)
def test_bodies_are_compared_within_a_head(baskets, seed):
    rules = sample_patterns(Database.from_baskets(baskets).rules(0), seed)
    counts_by_rule = reference.to_count_dict(rules)

    def drop_dominated(is_dominated):
        """Drop each rule for which `is_dominated(body, other_body, head)` holds with another rule of its head."""
        return {
            (body, head): counts
            for (body, head), counts in counts_by_rule.items()
            if not any(other_head == head and is_dominated(body, other, head) for other, other_head in counts_by_rule)
        }

    def compute_confidence(body, head):
        count, body_count, _ = counts_by_rule[body, head]
        return count / body_count

    def is_redundant(body, other_body, head):
        return other_body < body and compute_confidence(other_body, head) >= compute_confidence(body, head)

    assert reference.to_count_dict(rules.maximal_body()) == drop_dominated(
        lambda body, other_body, _: body < other_body
    )
    assert reference.to_count_dict(rules.minimal_body()) == drop_dominated(
        lambda body, other_body, _: other_body < body
    )
    assert reference.to_count_dict(rules.non_redundant()) == drop_dominated(is_redundant)


@given(reference.baskets, seeds, st.sampled_from(["closed", "maximal", "generators"]))
def test_condensed_itemsets_are_relative_to_the_collection(baskets, seed, kind):
    itemsets = sample_patterns(Database.from_baskets(baskets).itemsets(0), seed)
    expected = reference.filter_by_kind(reference.to_count_dict(itemsets), kind, len(baskets))
    assert reference.to_count_dict(getattr(itemsets, kind)()) == expected
