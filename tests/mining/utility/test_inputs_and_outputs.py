"""Utilities from tables, files and generators, and in saved and exported results."""

import math
import pickle

import pandas as pd
import polars as pl
import pytest
from hypothesis import given

import rulealg as ra
from rulealg import Database, col
from tests.helpers import reference
from tests.helpers.reference import LETTERS
from tests.helpers.utilities import enumerate_high_utility, make_utility_database, to_utility_dict, utility_transactions

INVOICES = {"t": [2, 1, 2, 1], "sku": list("abba"), "units": [1, 2, 3, 4], "price": [0.1, 0.2, 0.2, 0.1]}


@pytest.mark.parametrize("table_type", [dict, pd.DataFrame, pl.DataFrame])
def test_results_keep_utilities_through_operators_and_storage(table_type, tmp_path):
    def make_stored_copies(original):
        original.save(tmp_path / "saved")
        return ra.load(tmp_path / "saved"), pickle.loads(pickle.dumps(original))

    db = Database.from_table(table_type(INVOICES), "t", utility=col("units") * col("price"))
    selection = db.where(col("units") > 1)
    itemsets = db.high_utility(top=3)
    assert itemsets.to_polars().rows() == [(["a", "b"], 1.5, 2, 1.0), (["b"], 1.0, 2, 1.0), (["a"], 0.5, 2, 1.0)]
    assert repr(itemsets).splitlines()[1].split() == ["itemset", "utility", "count", "support"]
    assert itemsets.on(selection).to_polars()["utility"].to_list() == [0.8, 1.0, 0.4]
    assert to_utility_dict(itemsets[:1] | db.itemsets(0)) == to_utility_dict(itemsets)
    assert itemsets.sort()[0].utility == 1.5
    assert itemsets[:1].matched_by(selection).ids == [1]
    assert pickle.loads(pickle.dumps(itemsets[0])).utility == 1.5
    for copy in make_stored_copies(itemsets[::-1]):
        assert to_utility_dict(copy) == to_utility_dict(itemsets)
    for copy in make_stored_copies(selection):
        assert to_utility_dict(copy.high_utility(0)) == to_utility_dict(selection.high_utility(0))


@given(utility_transactions)
def test_spmf_round_trip_keeps_utilities(tmp_path_factory, transactions):
    numbered_transactions = [
        [(LETTERS.index(label), utility / 4) for label, utility in transaction]
        for transaction in transactions
        if transaction
    ]
    numbered_transactions.append([(0, 1)])
    path = tmp_path_factory.getbasetemp() / "utilities.txt"
    ra.write_spmf(make_utility_database(numbered_transactions), path)
    assert to_utility_dict(ra.read_spmf(path).high_utility(-math.inf)) == enumerate_high_utility(numbered_transactions)


@pytest.mark.parametrize("line", ["1 2:3:1 2:3 4:5:3 2", "1 2:3 4:1 2", "1 2:3:1", "1 2", "1:2:x"])
def test_malformed_spmf_line_is_reported_by_number(line, tmp_path):
    (tmp_path / "in.txt").write_text(f"1:1:1\n{line}\n")
    with pytest.raises(ra.UnreadableFile, match=r"line 2\b"):
        ra.read_spmf(tmp_path / "in.txt")


def test_spmf_output_has_utility_only_if_mined_by_it(tmp_path):
    db = make_utility_database([[(4, 10), (1, 5)], [(1, -1)]])
    path = tmp_path / "out.txt"
    ra.write_spmf(db.high_utility(top=2), path)
    assert path.read_text() == "1 4 #UTIL: 15\n4 #UTIL: 10\n"
    ra.write_spmf(db.itemsets(min_count=2), path)
    assert path.read_text() == "1 #SUP: 2\n"


def test_generated_data_is_seeded_and_follows_its_parameters():
    db = ra.generate_utilities(2000, 500, 8, loss_share=0.2, seed=3)
    frame = db.to_polars()
    assert frame.equals(ra.generate_utilities(2000, 500, 8, loss_share=0.2, seed=3).to_polars())
    assert frame.drop("utility").equals(ra.generate_baskets(2000, 500, 8, seed=3).to_polars())
    assert not frame.drop("utility").equals(ra.generate_baskets(2000, 500, 8, seed=4).to_polars())
    assert (len(db), round(db.describe().mean_size)) == (2000, 8)
    assert 0.05 < (frame["utility"] < 0).mean() < 0.4
    assert len(db.rules(0.01, 0.8, where=ra.lift > 5)) > 0
    assert len(ra.generate_baskets(2000, bundles=0).rules(0.01, 0.8)) == 0


def make_minimal_database():
    return make_utility_database([[("a", 1)]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: reference.make_letter_database("ab").high_utility(1), "no utilities"),
        (lambda: reference.make_letter_database("ab").itemsets(0).sort("utility"), "no utilities"),
        (lambda: make_minimal_database().high_utility(), "min_utility.*top"),
        (lambda: make_minimal_database().high_utility(math.nan), "must be a number"),
        (lambda: make_minimal_database().high_utility(1, kind="maximal"), "'closed'"),
        (lambda: make_minimal_database().high_utility(top=1, strategy="binary"), "'bisect'"),
        (lambda: make_minimal_database().with_taxonomy({"a": "X"}).high_utility(1, kind="closed"), "roll_up"),
        (lambda: make_utility_database([[("a", 1)], [("a", 2), ("b", None)]]), "missing in basket 1"),
        (lambda: Database.from_baskets([["a"], ["a", "b"]], utilities=[[1], [2]]), "differ at basket 1"),
        (lambda: Database.from_table(INVOICES | {"price": [1, 2, None, 4]}, "t", "sku", utility="price"), "data row 3"),
        (lambda: Database.from_table(INVOICES, "t", "sku", utility="sku"), "must be a number"),
        (lambda: Database.from_table(INVOICES, "t", "sku", utility=1 / (col("units") - 2)), "inf in data row 2"),
        (lambda: Database.from_table(INVOICES, "t", "sku", utility="prise"), "Did you mean 'price'"),
        (lambda: Database.from_table(INVOICES, "t", "sku", utility=[1, 2, 3, 4]), "utility must be a column"),
        (lambda: Database.from_table(INVOICES, "t", utility="price"), "items=: 'sku', 'units'"),
        (lambda: Database.from_baskets([{"a", "b"}], utilities=[[1, 2]]), "same order; got a set"),
        (lambda: make_utility_database([[("a", 1e-30)]]), "too small"),
        (lambda: ra.write_spmf(make_minimal_database().with_taxonomy({"a": "X"}), "unwritten"), "roll_up"),
        (lambda: ra.generate_baskets(10, 0), "items must be an integer"),
    ],
)
def test_invalid_input_error_names_its_cause(call, message):
    with pytest.raises(ra.RulealgError, match=message):
        call()
