"""Item attributes, and the constraints on them, on a cluster."""

import pandas as pd
import pytest

import rulealg as ra
from rulealg import body, col, head, items
from tests.helpers.clusters import DatabasePair, make_database_pair, make_sales_table

pytestmark = pytest.mark.slow

LABELS = [f"i{code:02}" for code in range(12)]
PRODUCTS = {"item": LABELS, "name": [label.upper() for label in LABELS], "cost": [code / 10 for code in range(12)]}
ITEM_PREDICATES = [
    items.sum("cost") <= 1.2,
    items.any(col("aisle") == "a1") & (items.max("cost") < 1),
    (items.sum("cost") > 3) & items.any(col("item").is_in("i02", "i07")),
]


@pytest.fixture(scope="module")
def databases(client, tmp_path_factory):
    """The sales table with the constant column "aisle" and the attached attribute "cost"."""
    frame = make_sales_table()
    frame["aisle"] = [f"a{int(label[1:]) % 5}" for label in frame["item"]]
    pair = make_database_pair(frame, tmp_path_factory.mktemp("sales"), client, "t", "item", utility="quantity")
    return DatabasePair(*(db.with_attributes(PRODUCTS, on="item", label="name") for db in pair))


def get_counts(patterns):
    return sorted((str(pattern), pattern.count) for pattern in patterns)


@pytest.mark.parametrize("predicate", ITEM_PREDICATES)
def test_itemsets_equal_filtering_in_memory(databases, group_size, predicate):
    scanned_db, memory_db = databases
    for mine in (
        lambda db, **options: db.itemsets(min_count=5, **options),
        lambda db, **options: db.itemsets(min_count=5, kind="closed", **options),
        lambda db, **options: db.itemsets(min_count=40, kind="maximal", **options),
        lambda db, **options: db.itemsets(min_count=5, kind="generators", **options),
        lambda db, **options: db.high_utility(100, **options),
        lambda db, **options: db.high_utility(100, kind="closed", **options),
    ):
        assert get_counts(mine(scanned_db, where=predicate)) == get_counts(mine(memory_db).where(predicate))


@pytest.mark.parametrize("predicate", [body.any(col("aisle") == "a1"), head.all(col("cost") > 1), ITEM_PREDICATES[0]])
def test_rules_equal_filtering_in_memory(databases, predicate):
    scanned_db, memory_db = databases
    expected = memory_db.rules(min_count=30).where(predicate)
    assert len(expected)
    assert get_counts(scanned_db.rules(min_count=30, where=predicate)) == get_counts(expected)


def test_selections_keep_attributes(databases):
    scanned_db, _ = databases
    combined_db = scanned_db.where(col("quantity") > 1) | scanned_db.where(col("quantity") <= 1)
    assert [item.display_name for item in combined_db.collect().items] == PRODUCTS["name"]


def test_column_that_is_not_constant_is_an_error(databases):
    scanned_db, _ = databases
    with pytest.raises(ra.InvalidValue, match="has both"):
        scanned_db.itemsets(min_count=5, where=items.sum("quantity") < 3)


def test_item_column_is_an_attribute_of_another(databases):
    predicate = body.all(col("aisle") == "a1")
    scanned_rules, memory_rules = (
        db.rules(min_count=30, body="item", head="aisle", where=predicate) for db in databases
    )
    assert len(memory_rules)
    assert get_counts(scanned_rules) == get_counts(memory_rules)
    predicate = items.count(col("aisle") == "a1") == 2
    itemsets = [db.itemsets(min_count=30, size=2, items=["item", "aisle"], where=predicate) for db in databases]
    pd.testing.assert_frame_equal(*(collection.sort().to_pandas() for collection in itemsets))


def test_saved_rules_of_several_columns_need_the_data_for_those_columns(databases, tmp_path):
    scanned_db, memory_db = databases
    predicate = body.all(col("aisle") == "a1")
    rules = scanned_db.rules(min_count=30, body="item", head="aisle")
    rules.save(tmp_path / "rules.rulealg")
    loaded = ra.load(tmp_path / "rules.rulealg")
    with pytest.raises(ra.NoData, match=r"stored from a scan.*\.on\(db\)"):
        loaded.where(predicate)
    assert len(loaded.on(memory_db).where(predicate)) == len(rules.where(predicate)) > 0
