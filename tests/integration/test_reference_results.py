"""Reference results on public data."""

from functools import cache

import pytest

import rulealg as ra


@cache
def read_database(path):
    return ra.read_spmf(path) if path.suffix == ".dat" else ra.read_baskets(path)


@pytest.mark.parametrize(
    ("name", "min_count", "kind", "itemset_count", "count_sum"),
    [
        ("retail", 5, "all", 1_506_775, 12_957_044),
        ("T10I4D100K", 10, "all", 411_365, 14_180_121),
        ("chess", 1438, "all", 2_846_040, 4_655_499_700),
        ("mushroom", 406, "all", 3_755_705, 2_111_225_256),
        ("bms1", 36, "all", 461_521, 17_524_930),
        ("retail", 3, "closed", 1_172_354, 9_340_842),
        ("T10I4D100K", 5, "closed", 769_777, 15_104_154),
        ("chess", 959, "closed", 5_316_467, 6_349_035_261),
        ("mushroom", 8, "closed", 164_117, 21_674_586),
        ("bms1", 12, "closed", 422_692, 9_711_764),
        ("chess", 799, "maximal", 260_091, 209_406_616),
        ("retail", 3, "maximal", 534_399, 1_733_426),
        ("retail", 5, "generators", 532_342, 7_278_494),
        ("chess", 1438, "generators", 719_885, 1_207_061_037),
    ],
)
def test_itemsets(data, name, min_count, kind, itemset_count, count_sum):
    db = read_database(data / "baskets" / f"{name}.dat")
    result = db.itemsets(min_count=min_count, kind=kind)
    assert (len(result), result.measure("count").sum()) == (itemset_count, count_sum)
    assert db.count_itemsets(min_count=min_count, kind=kind) == itemset_count
    assert result[::997].on(db).measure("count").tolist() == result[::997].measure("count").tolist()


@pytest.mark.parametrize(
    ("name", "min_count", "min_confidence", "one_item_heads", "any_heads"),
    [
        ("baskets/retail.dat", 10, 0.5, 241_246, 1_052_430),
        ("baskets/T10I4D100K.dat", 20, 0.8, 221_994, 1_680_399),
        ("baskets/chess.dat", 2237, 0.95, 240_195, 1_070_131),
        ("shops/groceries.csv", 10, 0.8, 410, 413),
    ],
)
def test_rules(data, name, min_count, min_confidence, one_item_heads, any_heads):
    db = read_database(data / name)
    rules = db.rules(min_count=min_count, min_confidence=min_confidence)
    one_item_rules = db.rules(min_count=min_count, min_confidence=min_confidence, head_size=1)
    assert (len(one_item_rules), len(rules)) == (one_item_heads, any_heads)
    assert one_item_rules == rules.head_size(1)


@pytest.mark.parametrize(
    ("min_count", "min_confidence", "sizes"),
    [
        (10, 0.5, [5829, 1478, 3989, 5257, 1264, 1147, 776, 37_561]),
        (5, 0.3, [101_266, 14_393, 54_915, 85_693, 22_160, 1372, 1066, 34_628]),
    ],
)
def test_algebra(data, min_count, min_confidence, sizes):
    db = read_database(data / "shops" / "groceries.csv")
    rules = db.rules(min_count=min_count, min_confidence=min_confidence)
    yogurt = rules.where(ra.body_contains("yogurt"))
    results = [rules, rules.body_size(2), rules.maximal_body(), rules.non_redundant(), yogurt]
    results += [yogurt.violated_by(db), yogurt.satisfied_by(db), yogurt.unexplained_in(db).to_pandas()]
    assert list(map(len, results)) == sizes
