"""Hypothesis strategies for the arguments of mining calls, and databases to mine."""

import operator
import random
from functools import reduce

from hypothesis import strategies as st

import rulealg as ra
from rulealg import Database, measures
from tests.helpers.reference import LETTERS

KINDS = ["all", "closed", "maximal", "generators"]

# Pairs of a measure and the constants to compare it with.
ITEMSET_MEASURE_VALUES = [(ra.count, [1, 2, 2.5]), (ra.support, [0.25, 0.5]), (measures.size, [1, 2, 2.5, 3])]
RULE_MEASURE_VALUES = [
    *ITEMSET_MEASURE_VALUES,
    (ra.confidence, [0.5, 1]),
    (ra.lift, [1, 1.5]),
    (measures.body_size, [1, 2]),
    (measures.head_size, [1, 2]),
]

kinds = st.sampled_from(KINDS)
sizes = st.sampled_from([None, 1, 2, 3, (1, 2), (2, None), (2, 4), (3, None)])
letter_lists = st.lists(st.sampled_from(LETTERS), max_size=3) | st.lists(st.sampled_from(LETTERS), min_size=4)
comparisons = st.sampled_from([operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt])


def build_predicate_strategy(item_tests, measure_values):
    """Return a strategy for predicates over `item_tests` and comparisons of `measure_values`.

    Most are conjunctions, because those are what prunes a search.
    """
    item_leaves = st.builds(lambda item_test, items: item_test(*items), st.sampled_from(item_tests), letter_lists)
    measure_leaves = st.one_of(
        st.builds(operator.call, comparisons, st.just(measure), st.sampled_from(values))
        for measure, values in measure_values
    )
    conjuncts = st.recursive(
        item_leaves | measure_leaves,
        lambda operands: operands.map(operator.inv) | st.builds(operator.or_, operands, operands),
        max_leaves=2,
    )
    return st.lists(conjuncts, min_size=1, max_size=3).map(lambda operands: reduce(operator.and_, operands))


itemset_predicates = build_predicate_strategy([ra.contains, ra.within], ITEMSET_MEASURE_VALUES)
rule_predicates = build_predicate_strategy(
    [ra.contains, ra.within, ra.body_contains, ra.head_contains, ra.body_within, ra.head_within], RULE_MEASURE_VALUES
)


def make_database_with_full_vocabulary(baskets):
    """Return a database of `baskets` whose vocabulary has all `LETTERS`, so that a predicate may name any of them."""
    return Database.from_baskets([*baskets, [*LETTERS, "z"]]).where(~ra.has("z"))


def is_within_size(size, items):
    """Return whether the number of `items` is within `size`, a value of the miners' parameter of that name."""
    min_size, max_size = size if isinstance(size, tuple) else (size, size)
    return (min_size or 1) <= len(items) <= (max_size or len(items))


def generate_skewed_baskets(seed, basket_count, item_count, max_size):
    """Return random baskets of up to `max_size` integers, whose frequencies follow a Zipf-like distribution."""
    rng = random.Random(seed)
    weights = [1 / (rank + 3) for rank in range(item_count)]
    return [rng.choices(range(item_count), weights, k=rng.randint(0, max_size)) for _ in range(basket_count)]
