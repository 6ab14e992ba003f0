"""Brute-force reference implementations of the miners on Python sets, and strategies for their input."""

from collections import Counter
from itertools import combinations

from hypothesis import strategies as st

import rulealg as ra

LETTERS = "abcdefg"

baskets = st.lists(st.lists(st.sampled_from(LETTERS), max_size=8), max_size=14)
min_counts = st.integers(1, 4)
confidences = st.sampled_from([0, 0.25, 1 / 3, 0.5, 0.6, 2 / 3, 0.8, 1])


def expand_basket_shorthand(text):
    """Return the baskets of a shorthand: "ab*2, c" is two baskets {a, b} and one basket {c}."""
    expanded_baskets = []
    for part in text.split(","):
        letters, _, repeat_count = part.strip().partition("*")
        expanded_baskets.extend(list(letters) for _ in range(int(repeat_count or 1)))
    return expanded_baskets


def make_letter_database(text):
    """Return the database of the baskets in a shorthand such as "ab*2, c"."""
    return ra.Database.from_baskets(expand_basket_shorthand(text))


def make_letter_rule(body, head):
    """Return the rule whose sides have the labels in `body` and `head`, such as the letters of "ab" and "c"."""
    return ra.itemset(*body) >> ra.itemset(*head)


def list_subsets(items):
    """Return every non-empty subset of `items`, as a frozenset."""
    return [frozenset(subset) for size in range(1, len(items) + 1) for subset in combinations(items, size)]


def count_containing_baskets(baskets, items):
    """Return the number of `baskets` that contain all `items`."""
    return sum(set(items) <= set(basket) for basket in baskets)


def enumerate_itemsets(baskets, min_count=1, kind="all"):
    """Return {itemset: count} for the frequent itemsets of `kind`."""
    counts = Counter(subset for basket in baskets for subset in list_subsets(set(basket)))
    frequent_counts = {items: support_count for items, support_count in counts.items() if support_count >= min_count}
    return filter_by_kind(frequent_counts, kind, len(baskets))


def filter_by_kind(counts, kind, transaction_count):
    """Return the entries of {itemset: count} that are of `kind`, judged against the other entries."""

    def is_of_kind(items):
        match kind:
            case "all":
                return True
            case "closed":
                return not any(items < other and counts[items] == counts[other] for other in counts)
            case "maximal":
                return not any(items < other for other in counts)
            case "generators":
                has_equal_subset = any(other < items and counts[items] == counts[other] for other in counts)
                return counts[items] < transaction_count and not has_equal_subset
        raise ValueError(f"Unknown kind {kind!r}.")

    return {items: counts[items] for items in counts if is_of_kind(items)}


def enumerate_rules(baskets, min_count=1, min_confidence=0):
    """Return {(body, head): (count, body count, head count)} for the rules that reach both thresholds."""
    counts = enumerate_itemsets(baskets, min_count)
    return {
        (body, items - body): (rule_count, counts[body], counts[items - body])
        for items, rule_count in counts.items()
        for body in list_subsets(items)
        if body != items and rule_count / counts[body] >= min_confidence
    }


def to_count_dict(collection):
    """Convert itemsets or rules to the dict that the reference implementations return.

    Also assert that the collection is canonical: no pattern occurs twice, and each stored itemset is strictly sorted.
    """
    if isinstance(collection, ra.Itemsets):
        counts = {pattern.labels: pattern.count for pattern in collection}
    else:
        counts = {
            (pattern.body.labels, pattern.head.labels): (pattern.count, pattern.body_count, pattern.head_count)
            for pattern in collection
        }
    assert len(counts) == len(collection)
    sets = collection.table.itemsets.sets
    assert all(list(sets[index]) == sorted(set(sets[index])) for index in range(len(sets)))
    return counts
