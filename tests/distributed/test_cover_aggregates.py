"""Cover aggregates on a cluster equal those in memory."""

import numpy as np
import pytest

import rulealg as ra
from rulealg import agg, body_col, col, cover, has, head_col
from tests.helpers.clusters import assert_same_result

pytestmark = pytest.mark.slow

IS_VOUCHER = col("payment") == "voucher"  # a label that some partitions lack


@pytest.mark.parametrize(
    "measure",
    [
        cover.count(),
        cover.overall.count(IS_VOUCHER),
        cover.sum(agg.sum(col("price") * col("quantity"))),
        cover.complement.mean(agg.mean("price"), where=~has("voucher")),
        cover.std("age", where=IS_VOUCHER),
        cover.complement.corr("age", agg.count()),
        cover.slope("age", IS_VOUCHER),
        cover.min("age", where=IS_VOUCHER),
        cover.complement.max(agg.max("price")),
    ],
    ids=repr,
)
def test_aggregates(databases, measure):
    rules = databases.in_memory.rules(0.2)
    np.testing.assert_allclose(rules.on(databases.scanned).measure(measure), rules.measure(measure), 1e-12, 1e-14)


@pytest.mark.parametrize(
    "options", [{}, {"having": agg.count() > 5}, {"condition": body_col("price") > head_col("price")}], ids=repr
)
def test_where_while_mining_rules(databases, options):
    predicate = cover.mean("age") > cover.complement.mean("age", where=has("i04"))
    assert_same_result(databases, lambda db: db.rules(0.25, where=predicate, **options))


def test_where_while_mining_itemsets(databases):
    assert_same_result(databases, lambda db: db.itemsets(0.2, where=cover.mean("age") > 43))


def test_errors(databases):
    itemsets = databases.scanned.itemsets(0.5)
    for measure in (cover.median("age"), cover.n_unique("age"), cover.auc(IS_VOUCHER, "age")):
        with pytest.raises(ra.InvalidValue, match="collect"):
            itemsets.measure(measure)
    with pytest.raises(ra.InvalidValue, match=r"agg\.sum\('price'\)"):
        itemsets.measure(cover.mean("price"))
    with pytest.raises(ra.UnknownLabel):
        itemsets.measure(cover.count(col("payment") == "cheque"))
    with pytest.raises(ra.UnknownColumn):
        itemsets.measure(cover.mean("height"))
