"""High-utility itemsets of public data sets, against known results."""

import math
from decimal import Decimal

import polars as pl
import pytest

import rulealg as ra
from rulealg import col
from tests.helpers.utilities import enumerate_high_utility, to_utility_dict


@pytest.mark.parametrize(
    ("name", "min_utility", "arguments", "expected_count", "expected_total"),
    [
        ("chess", 400_000, {}, 428_023, 186_875_425_251),
        ("mushroom", 100_000, {}, 1_045_780, 145_908_825_720),
        ("ecommerce", 900_000, {}, 78_370, 75_526_851_698),
        ("bms", 2_100_000, {}, 7, 27_232_996),
        ("retail_syn", 3000, {}, 9671, 70_468_592),
        ("fruithut_syn", 1000, {}, 222_527, 410_310_353),
        ("liquor_syn", 400, {}, 120_103, 128_741_648),
        ("foodmart", 1, {}, 233_231, 644_547_277),
        ("odd/foodmart_crlf", 1, {}, 233_231, 644_547_277),
        ("odd/foodmart_timestamp", 1, {}, 233_231, 644_547_277),
        ("mushroom", 100_000, {"kind": "closed"}, 5337, 839_290_746),
        ("mushroom_neg", 100_000, {}, 88_067, 11_589_563_489),
        ("ecommerce", 100_000, {"size": (1, 3)}, 34_063, 6_613_558_291),
    ],
)
def test_known_results_at_a_threshold(data, name, min_utility, arguments, expected_count, expected_total):
    db = ra.read_spmf(data / "utility" / f"{name}.txt")
    itemsets = db.high_utility(min_utility, **arguments)
    assert len(itemsets) == expected_count
    assert itemsets.measure("utility").sum() == expected_total
    sample = itemsets[::499]
    assert to_utility_dict(sample) == to_utility_dict(sample.on(db))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "k", "expected_kth_utility", "expected_total"),
    [
        ("chess", 100, 637_649, 65_388_821),
        ("chess", 10_000, 527_656, 5_534_661_195),
        ("mushroom", 10_000, 340_061, 3_910_751_713),
        ("ecommerce", 1000, 1_203_234, 1_350_159_135),
        ("ecommerce", 10_000, 1_031_328, 11_153_006_477),
        ("retail_syn", 1000, 11_127, 27_492_883),
        ("fruithut_syn", 10_000, 4002, 88_564_868),
        ("liquor_syn", 10_000, 2017, 49_245_872),
    ],
)
def test_known_top_k_results(data, name, k, expected_kth_utility, expected_total):
    db = ra.read_spmf(data / "utility" / f"{name}.txt")
    itemsets = db.high_utility(top=k)
    assert len(itemsets) == k
    assert itemsets[-1].utility == expected_kth_utility
    assert itemsets.measure("utility").sum() == expected_total
    assert list(db.high_utility(top=k, strategy="bisect")) == list(itemsets)


@pytest.mark.parametrize("name", ["DB_NegativeUtility", "DB_UtilityFloat", "DB_Utility_broken", "transaction_CLHMiner"])
def test_irregular_files_match_reference(data, name):
    path = data / "utility" / "odd" / f"{name}.txt"
    transactions = []
    for line in path.read_text().splitlines():
        if ":" in line:
            labels, _, utilities, *_ = line.split(":")
            transactions.append(list(zip(map(int, labels.split()), map(Decimal, utilities.split()))))
    exact_results = enumerate_high_utility(transactions)
    expected = {items: (float(utility), count) for items, (utility, count) in exact_results.items()}
    assert to_utility_dict(ra.read_spmf(path, names=False).high_utility(-math.inf)) == expected


def test_title_line_is_rejected_until_skipped(data):
    path = data / "utility" / "odd" / "ecommerce_header.txt"
    with pytest.raises(ra.UnreadableFile, match=r"line 1\b.*skip_lines=\[1\]"):
        ra.read_spmf(path)
    assert len(ra.read_spmf(path, skip_lines=[1]).high_utility(900_000)) == 78_370


@pytest.mark.slow
def test_top_k_of_online_retail_matches_polars(data):
    path = data / "shops" / "online_retail_full.csv.gz"
    db = ra.read_table(path, "InvoiceNo", "StockCode", utility=col("Quantity") * col("UnitPrice"))
    itemsets = db.high_utility(top=1000, size=(1, 5))
    assert len(itemsets) == 1000
    assert (itemsets[0].labels, itemsets[0].utility) == ({"DOT"}, 206_245.48)
    assert itemsets[-1].utility == 76_550.78
    assert itemsets == db.high_utility(top=1000, size=(1, 5), strategy="bisect")
    rows = pl.read_csv(path, infer_schema_length=None).with_columns(revenue=pl.col("Quantity") * pl.col("UnitPrice"))
    for itemset in itemsets[::111]:
        item_rows = rows.filter(pl.col("StockCode").is_in(itemset.labels))
        covered_rows = item_rows.filter(pl.col("StockCode").n_unique().over("InvoiceNo") == len(itemset))
        assert itemset.utility == pytest.approx(covered_rows["revenue"].sum())
