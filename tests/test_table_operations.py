"""Computed columns, joins, partitions, concatenation, masks and grouped splits, against plain Python."""

import pickle
import tracemalloc
from collections import Counter, defaultdict
from datetime import date, timedelta
from zipfile import ZipFile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import agg, col

KEYS = st.none() | st.integers(0, 3)
ROWS = st.lists(st.tuples(st.integers(0, 5), st.sampled_from("abc"), KEYS, KEYS), max_size=12)
SALES = {
    "order": [2, 1, 1, 3, 2],
    "product": ["tea", "tea", "jam", "ham", "jam"],
    "price": [3, 3, 2, None, 2],
    "store": [7, 9, 9, 7, 7],
}
STORES = {"store": [7, 8, 7], "city": ["Oslo", "Rome", "Oslo"]}


def create_database(rows, **options):
    columns = {name: [row[index] for row in rows] for index, name in enumerate(["t", "item", "x", "y"])}
    return ra.Database.from_table(columns, "t", "item", **options)


def create_sales(create_frame=dict, **options):
    return ra.Database.from_table(create_frame(SALES), "order", "product", **options)


def list_rows(db):
    return db.to_polars().rows()


def count_itemsets(db):
    return {frozenset(item.value for item in itemset): itemset.count for itemset in db.itemsets(min_count=1)}


class TestWithColumns:
    @given(ROWS)
    def test_values_equal_the_reference(self, rows):
        selected_rows = [row for row in rows if row[1] != "c"]
        expected = []
        for row in selected_rows:
            transaction, _, x, y = row
            values = [other[2] for other in selected_rows if other[0] == transaction and other[2] is not None]
            total = sum(values) if values else None
            difference = None if x is None or y is None else x - y
            share = None if x is None else x / (total + 1)
            expected.append((*row, difference, total, share, None if x is None else x > 1))
        db = create_database(rows).where(~col("item").str.contains("c"))
        result = db.with_columns(
            difference=col("x") - col("y"), total=agg.sum("x"), share=col("x") / (agg.sum("x") + 1), big=col("x") > 1
        )
        assert list_rows(result) == expected
        assert result.ids == db.ids
        assert count_itemsets(result) == count_itemsets(db)

    @pytest.mark.parametrize("create_frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
    def test_results_export_save_and_pickle(self, create_frame, tmp_path):
        db = create_sales(create_frame).where(col("order") < 3).join(STORES, "store")
        db = db.with_columns(store=col("store") * 2, third=col("price") / 3)
        db.save(tmp_path / "db.rulealg")
        for copy in (db, ra.load(tmp_path / "db.rulealg"), pickle.loads(pickle.dumps(db))):
            frame = copy.to_pandas()
            assert list(frame.columns) == [*SALES, "city", "third"]
            assert frame["store"].tolist() == [14, 18, 18, 14]
            assert frame["store"].dtype == np.int64
            assert frame["third"].tolist() == [1, 1, 2 / 3, 2 / 3]
            assert copy.to_polars()["city"].to_list() == ["Oslo", None, None, "Oslo"]

    def test_a_wide_table_mines_new_columns_unless_items_were_named(self):
        columns = {"age": [20, 50], "plan": ["a", "b"]}
        senior = ra.item("senior", True)
        assert senior in ra.Database.from_table(columns).with_columns(senior=col("age") > 40).items
        assert senior not in ra.Database.from_table(columns, items="plan").with_columns(senior=col("age") > 40).items

    def test_a_replaced_column_loses_its_bins(self):
        db = ra.Database.from_table({"age": [20, 50]}).discretize("age", edges=[30])
        assert db.with_columns(age=col("age") + 1).items == [ra.item("age", 21), ra.item("age", 51)]
        assert db.with_columns(copy="age").items[:2] == db.items

    def test_baskets_become_a_table(self, tmp_path):
        db = ra.Database.from_baskets({"b": ["tea", "jam"], "a": [], "c": ["tea"]}, weights=[1, 2, 3])
        db = db.with_taxonomy({"tea": "drink"}).with_attributes({"key": ["tea"], "price": [3]}, on="key")
        table = db.with_columns(size=agg.count())
        table.save(tmp_path / "db.rulealg")
        for copy in (table, ra.load(tmp_path / "db.rulealg")):
            assert (copy.ids, len(copy), copy.count(ra.has("drink"))) == (db.ids, 6, 4)
            assert list_rows(copy) == [("b", "tea", 2), ("b", "jam", 2), ("a", None, 0), ("c", "tea", 1)]
        assert len(table.itemsets(min_count=1, size=1).where(ra.items.max("price") == 3)) == 2

    def test_results_differ_but_are_not_held_out(self):
        db = create_sales()
        first, second = (db.with_columns(x=col("store") + offset) for offset in (1, 2))
        assert first != second
        samples = [part.itemsets(min_count=1).table.sample for part in (db, first, second.where(col("store") == 7))]
        assert all(sample.overlaps(other) for sample in samples for other in samples)
        rest = db.where(col("store") == 9).itemsets(min_count=1).table.sample
        assert not rest.overlaps(samples[2])

    def test_a_difference_of_dates_is_in_days(self):
        db = ra.Database.from_table({"start": [date(2024, 1, 1)], "end": ["2024-01-31"]})
        assert db.with_columns(days=col("end") - col("start")).to_pandas()["days"].tolist() == [30]
        with pytest.raises(ra.InvalidType, match="point in time"):
            db.with_columns(due=col("start") + timedelta(3))

    @pytest.mark.parametrize(
        ("expressions", "message"),
        [
            ({"order": col("store")}, "identifies the transactions"),
            ({"x": ra.lift}, "expression on data"),
            ({"x": col("prise")}, "Did you mean 'price'"),
            ({"x": ra.body_col("price")}, "no body or head"),
        ],
    )
    def test_misuse_is_explained(self, expressions, message):
        with pytest.raises(ra.RulealgError, match=message):
            create_sales().with_columns(**expressions)


class TestJoin:
    @given(ROWS, st.dictionaries(st.tuples(KEYS, KEYS), st.none() | st.sampled_from("uv")), st.integers(1, 2))
    def test_values_equal_the_reference(self, rows, values, key_count):
        values = {key[:key_count]: value for key, value in values.items()}
        names = ["x", "y"][:key_count]
        table = {name: [key[index] for key in values] * 2 for index, name in enumerate(names)}
        db = create_database(rows)
        result = db.join(table | {"value": [*values.values()] * 2}, on=names)
        matches = {key: value for key, value in values.items() if None not in key}
        assert list_rows(result) == [(*row, matches.get(row[2 : 2 + key_count])) for row in rows]
        assert result.ids == db.ids

    def test_names_may_differ_or_collide(self):
        table = ra.Database.from_table({"id": [7, 9], "price": [1, 2]}).where(col("id") == 9)
        frame = create_sales().join(table, on={"store": "id"}).to_polars()
        assert frame["price_right"].to_list() == [None, 2, 2, None, None]
        assert "id" not in frame.columns

    def test_labels_without_a_match_are_not_items(self):
        db = ra.Database.from_table({"store": [7]}).join(pd.DataFrame(STORES), "store")
        assert ra.item("city", "Rome") not in db.items
        assert ra.item("city", "Oslo") in db.items

    def test_baskets_join_on_their_items(self):
        db = ra.Database.from_baskets([["tea"], [], ["jam", "tea"]]).join({"item": ["jam"], "sweet": ["yes"]}, "item")
        assert (db.where(col("sweet") == "yes").ids, len(db)) == ([2], 3)

    @pytest.mark.parametrize(
        ("table", "on", "message"),
        [
            ({"store": [7, 7], "city": ["Oslo", "Rome"]}, "store", "store=7, which differ in 'city'"),
            ({"store": [7, 7], "city": ["Oslo", None]}, "store", "differ in 'city'"),
            ({"store": ["7"], "city": ["Oslo"]}, "store", "never equal"),
            ({"store": [7], "price": [1], "price_right": [1]}, "store", "two columns named"),
            (STORES, "city", "database has no column 'city'"),
            (STORES, "order", "table has no column 'order'"),
            (STORES, [], "on must be"),
            ("stores.csv", "store", "read_table"),
        ],
    )
    def test_misuse_is_explained(self, table, on, message):
        with pytest.raises(ra.RulealgError, match=message):
            create_sales().join(table, on)


class TestConcat:
    @given(ROWS, st.lists(st.integers(0, 2), min_size=6, max_size=6))
    def test_parts_add_up_to_the_whole(self, rows, part_indices):
        rows = [(transaction, item, transaction + 1, y or 0) for transaction, item, _, y in rows] or [(0, "a", 1, 1)]
        options = {"weights": "x", "utility": "y"}
        groups = [[row for row in rows if part_indices[row[0]] == index] for index in range(3)]
        whole = create_database(rows, **options)
        result = ra.concat(create_database(group, **options) for group in groups if group)
        assert (result.ids, len(result)) == (whole.ids, len(whole))
        assert sorted(list_rows(result)) == sorted(rows)
        assert count_itemsets(result) == count_itemsets(whole)
        utilities = [{itemset: itemset.utility for itemset in db.high_utility(1)} for db in (result, whole)]
        assert utilities[0] == utilities[1]

    def test_repeated_ids_need_an_origin(self, tmp_path):
        db = create_sales()
        with pytest.raises(ra.InvalidValue, match=r"0 and 1 both have transaction 1.*origin="):
            ra.concat([db, db])
        ra.concat({"b": db, "a": db.where(col("store") == 9)}, origin="year").save(tmp_path / "db.rulealg")
        assert ra.load(tmp_path / "db.rulealg").ids == [("a", 1), ("b", 1), ("b", 2), ("b", 3)]

    def test_baskets_are_numbered_again_unless_they_have_ids(self):
        plain = ra.Database.from_baskets([["tea"], []])
        named = ra.Database.from_baskets({9: ["jam"], 5: ["tea"]}, weights=[2, 3])
        assert ra.concat([plain, plain]).ids == [0, 1, 2, 3]
        assert (ra.concat([named, plain]).ids, ra.concat([named, plain]).count(ra.has("tea"))) == ([9, 5, 0, 1], 4)
        assert ra.concat([named, named], origin="copy").where(ra.has("tea")).ids == [(0, 5), (1, 5)]
        with pytest.raises(ra.InvalidValue, match="both have transaction 5"):
            ra.concat([named, named])

    def test_differing_columns_need_diagonal(self):
        parts = [ra.Database.from_table({"a": [1]}), ra.Database.from_table({"b": ["x"], "a": [2]})]
        with pytest.raises(ra.InvalidValue, match=r"have 'b'.*diagonal"):
            ra.concat(parts)
        assert list_rows(ra.concat(parts, how="diagonal", origin="part")) == [(0, 1, None), (1, 2, "x")]

    def test_utilities_get_common_decimals(self):
        parts = [ra.Database.from_baskets([["tea"]], utilities=[[utility]]) for utility in (2, 0.25)]
        assert ra.concat(parts).high_utility(top=1)[0].utility == 2.25

    def test_equal_bins_and_taxonomies_are_kept(self):
        parts = [ra.Database.from_table({"age": [age]}).discretize(edges=[30, 40]) for age in (20, 50)]
        assert len(ra.concat(parts).items) == 3
        db = ra.Database.from_baskets([["tea"], ["cola"]]).with_taxonomy({"tea": "drink", "cola": "drink"})
        assert ra.concat(db.split(1, seed=0)).count(ra.has("drink")) == 2

    def test_excluded_labels_are_dropped(self):
        db = ra.Database.from_baskets([["tea"], ["jam"]])
        assert ra.concat([db.where(ra.has("tea"))]).items == [ra.item("tea")]

    @pytest.mark.parametrize(
        ("create_other", "message"),
        [
            (lambda: ra.Database.from_baskets([["tea"]]), "and baskets"),
            (lambda: ra.Database.from_table(SALES, "store", "product"), "grouped by"),
            (lambda: ra.Database.from_table(SALES, "order", "store"), "items="),
            (lambda: create_sales(utility="store"), "have utilities"),
            (lambda: create_sales(missing_as_item="price"), "missing_as_item="),
            (lambda: create_sales(ordered={"store": [9, 7]}), "order the categories"),
            (lambda: create_sales().discretize("store", edges=[8]), "different items for 'store'"),
            (lambda: create_sales().with_columns(store="product"), "never equal"),
            (lambda: SALES, "Expected a Database"),
        ],
    )
    def test_a_mismatch_is_explained(self, create_other, message):
        with pytest.raises(ra.RulealgError, match=message):
            ra.concat([create_sales(), create_other()], origin="part")

    @pytest.mark.parametrize("databases", [[], create_sales(), "sales"])
    def test_the_argument_is_a_collection_of_databases(self, databases):
        with pytest.raises(ra.RulealgError, match="concat"):
            ra.concat(databases)


class TestPartitionBy:
    @given(ROWS, st.lists(KEYS, min_size=6, max_size=6))
    def test_views_equal_selections(self, rows, keys):
        rows = [(transaction, item, keys[transaction], y) for transaction, item, _, y in rows]
        db = create_database(rows).where(~col("item").str.contains("c"))
        sizes = Counter(row[0] for row in rows if row[1] != "c")
        ids_by_key = defaultdict(list)
        for transaction in sorted(sizes):
            ids_by_key[keys[transaction], sizes[transaction]].append(transaction)
        partitions = db.partition_by(["x", agg.count()])
        assert {key: part.ids for key, part in partitions.items()} == ids_by_key
        for key, part in partitions.items():
            expected = db.where(col("t").is_in(ids_by_key[key]))
            assert part == expected
            assert list_rows(part) == list_rows(expected)
            assert count_itemsets(part) == count_itemsets(expected)
            assert part.where(col("y") > 1) == expected.where(col("y") > 1)
            assert (db - part) | part == db

    @given(st.lists(KEYS, max_size=8))
    def test_only_selected_keys_have_a_view(self, keys):
        partitions = ra.Database.from_table({"key": keys}).where(~col("key").is_in(1)).partition_by("key")
        expected = [(key, [row for row, value in enumerate(keys) if value == key]) for key in (None, 0, 2, 3)]
        assert [(key, part.ids) for key, part in partitions.items()] == [pair for pair in expected if pair[1]]

    def test_the_mapping_behaves_as_a_dict(self):
        partitions = create_sales(weights="store").partition_by("store")
        assert repr(partitions) == "<2 partitions: 7, 9>"
        assert {key: len(part) for key, part in pickle.loads(pickle.dumps(partitions)).items()} == {7: 14, 9: 9}
        assert partitions[7] is partitions[7]
        assert 8 not in partitions
        assert partitions.get(8) is None
        with pytest.raises(KeyError, match=r"^No partition has the key 8"):
            partitions[8]

    def test_a_view_of_all_rows_pickles(self):
        db = create_sales()
        assert pickle.loads(pickle.dumps(db.partition_by(col("store") > 0)[True])) == db

    def test_views_do_not_keep_masks(self):
        row_count = 100_000
        db = ra.Database.from_table({"key": np.arange(row_count) % 500})
        db.partition_by("key")
        tracemalloc.start()
        parts = list(db.partition_by("key").values())
        assert len(set(parts)) == 500
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak_bytes < 100 * row_count

    def test_a_varying_key_is_an_error(self):
        with pytest.raises(ra.InvalidValue, match="one value for each transaction"):
            create_sales().partition_by("product")


class TestMasks:
    @pytest.mark.parametrize("convert", [list, np.array, pd.Series, pl.Series, pa.array])
    def test_a_mask_selects_transactions(self, convert):
        assert create_sales(weights="store").where(convert([True, False, True])).ids == [1, 3]

    def test_a_cover_selects_transactions(self):
        db = create_sales().where(col("order") > 1)
        assert db.where(ra.itemset("jam").on(db).cover) == db.where(ra.has("jam"))
        assert db.where(~db.cover(ra.has("jam"))).ids == [3]

    @pytest.mark.parametrize(
        ("mask", "message"),
        [
            ([True] * 5, "To select rows"),
            ([True], "each of the 3 transactions"),
            ([0, 1, 1], "booleans"),
            (np.array([0, 1, 1]), "booleans"),
            (pl.Series([True, None, False]), "none missing"),
            ([col("store") == 7], "Combine conditions"),
        ],
    )
    def test_misuse_is_explained(self, mask, message):
        with pytest.raises(ra.RulealgError, match=message):
            create_sales().where(mask)


class TestSplit:
    @given(st.lists(KEYS, max_size=30), st.floats(0, 1), st.integers(0, 9))
    def test_strata_get_equal_shares(self, classes, fraction, seed):
        db = ra.Database.from_table({"class": classes})
        sample, rest = db.split(fraction, seed, stratify="class")
        assert sorted(sample.ids + rest.ids) == db.ids
        assert len(sample) == round(fraction * len(db))
        sampled_counts = Counter(classes[row] for row in sample.ids)
        for value, count in Counter(classes).items():
            assert abs(sampled_counts[value] - count * len(sample) / len(db)) < 1

    @given(st.lists(st.tuples(KEYS, KEYS), max_size=30), st.floats(0, 1), st.sampled_from([None, "class"]))
    def test_groups_stay_together(self, rows, fraction, stratify):
        households = [household for household, _ in rows]
        db = ra.Database.from_table({"household": households, "class": [value for _, value in rows]})
        sample, rest = db.split(fraction, 0, by="household", stratify=stratify)
        assert sample == db.sample(fraction, 0, by="household", stratify=stratify)
        assert sorted(sample.ids + rest.ids) == db.ids
        assert {households[row] for row in sample.ids} & {households[row] for row in rest.ids} <= {None}
        if stratify is None:
            largest_size = max(Counter(households).values(), default=0)
            assert abs(len(sample) - round(fraction * len(db))) <= largest_size / 2

    def test_transactions_without_a_key_are_drawn_alone(self):
        assert len(ra.Database.from_table({"household": [None] * 10}).sample(3, by="household")) == 3

    def test_many_small_strata_are_not_biased(self):
        db = ra.Database.from_table({"household": np.arange(10_000) // 10})
        assert 6500 < len(db.sample(0.7, 0, by="household", stratify="household")) < 7500


@pytest.mark.parametrize("has_taxonomy", [False, True])
def test_concatenated_selections_store_no_labels_of_excluded_rows(has_taxonomy, tmp_path):
    db = ra.Database.from_table({"order": [1, 1, 2], "item": ["tea", "jam", "EXCLUDED"]}, group_by="order")
    if has_taxonomy:
        db = db.with_taxonomy({"tea": "drinks", "EXCLUDED": "EXCLUDED group"})
    else:
        db = db.with_attributes({"item": ["tea", "EXCLUDED"], "aisle": ["drinks", "EXCLUDED aisle"]}, on="item")
    concatenated = ra.concat([ra.concat([db.where(col("order") == 1)])]).with_columns(size=agg.count())

    pickled = pickle.dumps(concatenated)
    assert b"EXCLUDED" not in pickled
    assert pickle.loads(pickled).itemsets(min_count=1) == concatenated.itemsets(min_count=1)
    concatenated.save(tmp_path / "db.ra")
    with ZipFile(tmp_path / "db.ra") as archive:
        assert not any(b"EXCLUDED" in archive.read(name) for name in archive.namelist())
