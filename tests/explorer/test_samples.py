"""The transactions that are shown beside each pattern."""

import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database
from rulealg.explorer.samples import find_samples
from rulealg.runtime.context import ExecutionContext


@given(st.lists(st.tuples(st.sets(st.integers(0, 5)), st.integers(1, 3)), min_size=1), st.integers(1, 4))
def test_samples_are_the_first_that_satisfy_and_violate(weighted_baskets, max_count):
    baskets, weights = zip(*weighted_baskets)
    rules = Database.from_baskets(list(map(list, baskets)), weights=weights).rules(0)
    samples = find_samples(rules.table, max_count, ExecutionContext())
    for rule_index, rule in enumerate(rules):
        matching = [index for index, basket in enumerate(baskets) if rule.body.labels <= basket]
        satisfying = [index for index in matching if rule.head.labels <= baskets[index]]
        violating = [index for index in matching if index not in satisfying]
        assert samples.satisfying[rule_index].tolist() == satisfying[:max_count]
        assert samples.violating[rule_index].tolist() == violating[:max_count]


def test_rules_with_a_mining_condition_have_no_samples(sales):
    rules = sales.rules(0, items="item", condition=ra.body_col("item") < ra.head_col("item"))
    with pytest.raises(ra.InvalidValue, match="samples= assumes") as caught:
        find_samples(rules.table, 1, ExecutionContext())
    assert caught.value.parameter == "samples"
