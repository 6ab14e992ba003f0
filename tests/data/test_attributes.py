"""Item attributes: attached and implicit ones, display names, and what keeps them."""

import pickle
from zipfile import ZipFile

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rulealg as ra
from rulealg import body, col, head, items
from rulealg.collections.presentation import format_item_labels

BASKETS = [[1, 2, 3], [1, 2], [1, 3], [2, 4], [5]]
PRODUCTS = {
    "code": [1, 2, 3, 4, 9],
    "name": ["tea", "jam", "milk", "butter", "caviar"],
    "aisle": ["drinks", "pantry", "drinks", "fridge", "luxury"],
    "price": [3.0, 2.5, 1.0, None, 90.0],
}
SALES = {
    "order": [1, 1, 2, 2, 3],
    "store": ["north", "north", "north", "north", "south"],
    "product": ["tea", "jam", "tea", "milk", "tea"],
    "aisle": ["drinks", "pantry", None, "drinks", "drinks"],
    "price": [3, 2, 3, 1, 4],
}
HIERARCHY = {"item": ["tea", "milk", "jam"], "shelf": ["hot", "cold", "jars"], "aisle": ["drinks", "drinks", "pantry"]}


@pytest.fixture
def plain_db():
    return ra.Database.from_baskets(BASKETS)


@pytest.fixture
def db(plain_db):
    return plain_db.with_attributes(PRODUCTS, on="code", label="name")


@pytest.fixture
def sales_db():
    return ra.Database.from_table(SALES, group_by="order", items="product")


@pytest.fixture(params=["save", "pickle"])
def round_trip(request, tmp_path):
    def save_and_load(value):
        value.save(tmp_path / "value.rulealg")
        return ra.load(tmp_path / "value.rulealg")

    return save_and_load if request.param == "save" else lambda value: pickle.loads(pickle.dumps(value))


def format_matches(patterns, predicate):
    return sorted(map(str, patterns.where(predicate)))


def format_matching_items(db, condition):
    return format_matches(db.itemsets(min_count=1, size=1), items.any(condition))


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, pl.DataFrame, ra.Database.from_table])
def test_each_kind_of_table_gives_attributes(plain_db, convert):
    db = plain_db.with_attributes(convert(PRODUCTS), on="code")
    assert format_matching_items(db, col("aisle") == "drinks") == ["{1}", "{3}"]
    assert format_matching_items(db, col("price").is_null()) == ["{4}", "{5}"]
    assert format_matching_items(db, col("aisle") == "luxury") == []


def test_later_table_replaces_only_its_columns(db):
    updated_db = db.with_attributes({"item": [5], "aisle": ["drinks"]}, on="item")
    assert format_matching_items(updated_db, col("aisle") == "drinks") == ["{5}"]
    assert format_matching_items(updated_db, col("price") > 2.5) == ["{tea}"]


def test_repeated_key_needs_equal_values(plain_db):
    db = plain_db.with_attributes({"code": [1, 1], "aisle": ["drinks", "drinks"]}, on="code")
    assert format_matching_items(db, col("aisle") == "drinks") == ["{1}"]
    with pytest.raises(ra.InvalidValue, match="column 'aisle': 1 has both 'drinks' and 'pantry'"):
        plain_db.with_attributes({"code": [1, 1], "aisle": ["drinks", "pantry"]}, on="code")


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (PRODUCTS, {"on": "cod"}, "no column 'cod'.*'code'"),
        (PRODUCTS, {"on": "code", "label": "title"}, "no column 'title'"),
        (PRODUCTS, {"on": "code", "column": "product"}, "no column 'product'"),
        (PRODUCTS, {"on": ["code"]}, "name of a column"),
        ({"code": ["1", "2"]}, {"on": "code"}, "differ in type"),
        ({"code": [77]}, {"on": "code"}, "none of the data's labels"),
    ],
)
def test_invalid_arguments(plain_db, table, arguments, message):
    with pytest.raises(ra.RulealgError, match=message):
        plain_db.with_attributes(table, **arguments)


def test_several_item_columns_need_column():
    db = ra.Database.from_table({"drink": ["tea", "milk"], "food": ["tea", "jam"]})
    table = {"name": ["tea"], "price": [3]}
    with pytest.raises(ra.InvalidValue, match="column="):
        db.with_attributes(table, on="name")
    assert format_matching_items(db.with_attributes(table, "name", "drink"), col("price") > 0) == ["{drink=tea}"]
    assert format_matching_items(db, col("food") == "tea") == ["{food=tea}"]


def test_misspellings_are_reported(db):
    with pytest.raises(ra.UnknownColumn, match=r"no attribute 'aisel'.*'aisle'"):
        format_matching_items(db, col("aisel") == "drinks")
    with pytest.raises(ra.UnknownLabel, match="'drinks'"):
        format_matching_items(db, col("aisle") == "drink")
    with pytest.raises(ra.InvalidType, match="not a number"):
        db.itemsets(min_count=1, where=items.sum("aisle") > 1)


def test_describe_counts_labels_without_attributes(db):
    assert "missing for 1 of 5 labels: 5." in str(db.describe())


def test_constant_column_is_an_attribute(sales_db):
    assert format_matching_items(sales_db, col("aisle") == "drinks") == ["{product=milk}", "{product=tea}"]
    with pytest.raises(ra.InvalidValue, match=r"'price' is not an attribute.*'tea' has both 3 and 4"):
        format_matching_items(sales_db, col("price") > 2)
    assert format_matching_items(sales_db.where(col("store") == "north"), col("price") > 2) == ["{product=tea}"]


def test_item_outside_a_selection_keeps_its_constant_columns(sales_db):
    itemsets = sales_db.itemsets(min_count=1, size=1).on(sales_db.where(col("store") == "south"))
    assert format_matches(itemsets, items.any(col("aisle") == "pantry")) == ["{product=jam}"]


def test_unbound_patterns_need_data_for_constant_columns(sales_db, round_trip):
    itemsets = round_trip(sales_db.itemsets(min_count=1, size=1))
    assert format_matches(itemsets, items.any(col("product") == "jam")) == ["{product=jam}"]
    with pytest.raises(ra.NoData, match=r"\.on\(db\)"):
        itemsets.where(items.any(col("aisle") == "drinks"))


def test_taxonomy_levels_are_attributes():
    db = ra.Database.from_baskets([["tea", "jam"], ["milk"]]).with_taxonomy(HIERARCHY, levels=list(HIERARCHY))
    assert format_matching_items(db, col("aisle") == "pantry") == ["{aisle:pantry}", "{jam}", "{shelf:jars}"]
    assert format_matching_items(db, col("shelf").is_null()) == ["{aisle:drinks}"]
    assert format_matching_items(db, col("item") == "hot") == ["{shelf:hot}"]
    assert format_matching_items(db.roll_up("shelf"), col("aisle") == "drinks") == ["{shelf:cold}", "{shelf:hot}"]


def test_negation_has_a_display_name_but_no_attributes(db, round_trip):
    itemsets = round_trip(db.with_negations(1).itemsets(min_count=1, size=1, where=items.all(col("aisle").is_null())))
    assert sorted(map(str, itemsets)) == ["{5}", "{not tea}"]


def test_display_names_do_not_change_identity(db, plain_db):
    rules = db.rules(min_count=2, min_confidence=1)
    (rule,) = rules
    assert str(rule) == "{milk} => {tea}"
    assert rule == ra.itemset(3) >> ra.itemset(1)
    assert rule.body.labels == {3}
    assert rules == plain_db.rules(min_count=2, min_confidence=1)
    assert rules.where(ra.body_contains("milk")) == rules.where(ra.body_contains(3)) == rules
    assert db.count(ra.has("tea")) == 3
    assert str(ra.Rules.of([ra.itemset("milk") >> ra.itemset(1)], db)[0]) == "{milk} => {tea}"


def test_display_names_are_printed_and_exported(db, tmp_path):
    rules = db.rules(min_count=2, min_confidence=1)
    assert "{milk}  {tea}" in str(rules)
    assert rules.to_pandas()["body"].tolist() == [("milk",)]
    assert db.itemsets(min_count=1, size=1).to_polars()["itemset"].explode().sort().to_list()[:2] == ["5", "butter"]
    rules.to_csv(tmp_path / "rules.csv")
    assert '"{milk}","{tea}"' in (tmp_path / "rules.csv").read_text()


def test_shared_display_name_is_followed_by_the_label(plain_db):
    db = plain_db.with_attributes({"code": [1, 2, 3, 9], "name": ["mug", "mug", "cup", "cup"]}, "code", label="name")
    assert list(map(str, db.items)) == ["mug (1)", "mug (2)", "cup", "4", "5"]


def test_subgroups_have_attributes(round_trip):
    db = ra.Database.from_table({"plan": list("xxyy"), "age": ["a", "b", "a", "b"], "left": [True, True, False, False]})
    db = db.with_attributes({"plan": ["x", "y"], "name": ["basic", "pro"], "fee": [5, 9]}, on="plan", label="name")
    subgroups = db.subgroups(col("left") == True, where=body.max("fee") < 6, depth=1)  # noqa: E712
    assert [str(subgroup.description) for subgroup in round_trip(subgroups)] == ["{plan=basic}"]
    assert round_trip(subgroups).measure(body.sum("fee")).tolist() == [5]


def test_database_keeps_attributes(db, round_trip):
    for derived_db in (db, db.where(ra.has(3)), db.where(ra.has(3)) | db.where(ra.has(4)), db.split(5, seed=0)[0]):
        assert format_matching_items(round_trip(derived_db), col("aisle") == "drinks") == ["{milk}", "{tea}"]


def test_saved_file_has_only_the_attributes_of_its_items(db, tmp_path):
    for value in (db.where(ra.has(3)), db.rules(min_count=2)):
        value.save(tmp_path / "value.rulealg")
        with ZipFile(tmp_path / "value.rulealg") as archive:
            manifest = archive.read("rulealg.json")
        for content in (manifest, pickle.dumps(value)):
            assert b"drinks" in content
            assert not any(text in content for text in (b"butter", b"fridge", b"caviar"))


def test_loaded_collection_gives_the_same_answers(db, round_trip):
    rules = db.rules(min_count=2, having=ra.agg.count() > 1)
    for predicate in (head.all(col("aisle") == "drinks"), ~body.any(col("aisle") == "fridge"), items.sum("price") > 4):
        assert format_matches(round_trip(rules), predicate) == format_matches(rules, predicate)
    assert format_matches(round_trip(rules[:0]), body.any(col("aisle") == "drinks")) == []


def test_union_merges_the_attributes_of_its_operands(db, plain_db, round_trip):
    itemsets = db.itemsets(min_count=1, size=1)
    expected = format_matches(itemsets, items.sum("price") > 0)
    for union in (
        round_trip(itemsets[:2]) | round_trip(itemsets[2:]),
        plain_db.itemsets(min_count=1, size=1) | itemsets,
    ):
        assert format_matches(union, items.sum("price") > 0) == expected


def test_recounting_prefers_the_attributes_of_the_new_database(db, plain_db):
    itemsets = db.itemsets(min_count=1, size=1)
    table_db = ra.Database.from_table({"order": [1, 1], "sku": [1, 2]}, group_by="order")
    repriced_db = plain_db.with_attributes({"code": [3], "price": [7]}, on="code")
    assert format_matches(itemsets.on(plain_db), items.sum("price") > 2.5) == ["{tea}"]
    assert format_matches(itemsets.on(table_db), items.sum("price") > 2.5) == ["{sku=tea}"]
    assert format_matches(itemsets.on(repriced_db), items.sum("price") > 2.5) == ["{milk}", "{tea}"]


def test_table_operations_keep_attributes(sales_db):
    db = sales_db.with_attributes({"product": ["jam"], "name": ["Plum jam"]}, on="product", label="name")
    for derived_db in (
        ra.concat([sales_db, db], origin="copy"),
        db.with_columns(cents=col("price") * 100),
        db.partition_by("store")["north"],
    ):
        assert format_matching_items(derived_db, col("name") == "Plum jam") == ["{product=Plum jam}"]


def test_plots_and_the_explorer_use_display_names(db):
    rules = db.rules(min_count=2, min_confidence=1)
    assert format_item_labels(rules.table.itemsets.vocabulary, np.arange(2)) == ["tea", "jam"]


def test_item_column_stays_an_attribute_of_another(sales_db, round_trip):
    rules = round_trip(sales_db.rules(min_count=1, body="product", head="aisle", body_size=1, head_size=1))
    assert {str(rule.body) for rule in rules.where(body.any(col("aisle") == "pantry"))} == {"{product=jam}"}
