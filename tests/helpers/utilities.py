"""A brute-force reference for high-utility itemsets. A transaction is a list of (label, utility) pairs."""

import math
from collections import Counter

from hypothesis import strategies as st

from rulealg import Database
from tests.helpers import reference
from tests.helpers.reference import LETTERS

_utilities = st.integers(0, 4) | st.integers(-6, 9)

utility_transactions = st.lists(st.lists(st.tuples(st.sampled_from(LETTERS), _utilities), max_size=8), max_size=10)


def make_utility_database(transactions, weights=None):
    """Return the database of `transactions`."""
    return Database.from_baskets(
        [[label for label, _ in transaction] for transaction in transactions],
        utilities=[[utility for _, utility in transaction] for transaction in transactions],
        weights=weights,
    )


def enumerate_high_utility(transactions, min_utility=-math.inf, kind="all"):
    """Return {itemset: (utility, count)} for the itemsets of `kind`, "all" or "closed", that reach `min_utility`."""
    utilities = Counter()
    counts = Counter()
    for transaction in transactions:
        for items in reference.list_subsets({label for label, _ in transaction}):
            utilities[items] += sum(utility for label, utility in transaction if label in items)
            counts[items] += 1
    candidates = set(counts)
    if kind == "closed":
        candidates -= {items - {item} for items in counts for item in items if counts[items - {item}] == counts[items]}
    return {items: (utilities[items], counts[items]) for items in candidates if utilities[items] >= min_utility}


def to_utility_dict(itemsets):
    """Convert `itemsets` to the dict that `enumerate_high_utility` returns, in their order."""
    counts = reference.to_count_dict(itemsets)
    return {itemset.labels: (itemset.utility, counts[itemset.labels]) for itemset in itemsets}
