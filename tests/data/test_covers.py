"""`map_covers` lists exactly the transactions of each pattern, however the work is divided."""

import numpy as np
import pytest

import rulealg as ra
from rulealg.data import covers
from rulealg.runtime.context import ExecutionContext
from tests.helpers.strategies import generate_skewed_baskets


@pytest.mark.parametrize("violate", [False, True])
@pytest.mark.parametrize("has_small_buffers", [False, True])
def test_covers_equal_subset_tests(monkeypatch, violate, has_small_buffers):
    if has_small_buffers:
        monkeypatch.setattr(covers, "TRANSACTIONS_PER_BATCH", 1)
        monkeypatch.setattr(covers, "_PATTERNS_PER_BATCH", 3)
        monkeypatch.setattr(covers, "_MAX_MATRIX_WORDS", 0)
        monkeypatch.setattr(covers, "_MIN_ROWS_PER_TASK", 1000)
    baskets = [set(basket) for basket in generate_skewed_baskets(0, 1500, 25, 8)]
    rules = ra.Database.from_baskets(baskets).rules(min_count=25)
    table = rules.table

    def copy_covers(batch):
        return [(index, batch.transactions[row].tolist()) for row, index in enumerate(batch.pattern_indices.tolist())]

    batches = covers.map_covers(
        table.get_index(),
        table.itemsets.sets,
        *table.sides,
        consume=copy_covers,
        context=ExecutionContext(2),
        violate=violate,
    )
    expected = []
    for index, rule in enumerate(rules):
        body, head = ({item.value for item in side} for side in (rule.body, rule.head))
        is_listed = [body <= basket and (head <= basket) != violate for basket in baskets]
        expected.append((index, np.flatnonzero(is_listed).tolist()))
    assert len(expected) > 100
    assert sorted(pair for batch in batches for pair in batch) == expected
