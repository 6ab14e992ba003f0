"""Small inputs that other libraries get wrong. In the shorthand for baskets, `ab*7` is seven baskets {a, b}."""

import math
import tracemalloc

import pytest

import rulealg as ra
from rulealg import Database
from tests.helpers.processes import run_python
from tests.helpers.reference import make_letter_database, make_letter_rule, to_count_dict


def get_counts_by_letters(itemsets):
    """Return the count of each itemset, keyed by its letters in order."""
    return {"".join(sorted(labels)): count for labels, count in to_count_dict(itemsets).items()}


def test_itemset_count_can_exceed_64_bits():
    db = Database.from_baskets([range(70)])
    assert db.count_itemsets(min_count=1) == 2**70 - 1
    assert db.count_itemsets(min_count=1, size=35) == math.comb(70, 35)
    assert db.count_itemsets(min_count=1, where=ra.contains(0) & ~ra.contains(1)) == 2**68
    assert len(db.itemsets(min_count=1, size=(68, None))) == 1 + 70 + math.comb(70, 2)


def test_zero_support_excludes_itemsets_that_never_occur():
    assert get_counts_by_letters(make_letter_database("a, b").itemsets(0)) == {"a": 1, "b": 1}


def test_min_support_applies_to_body_and_head_together():
    assert len(make_letter_database("ab, a*3, c*6").rules(0.3, 0.2)) == 0


def test_items_of_every_transaction_are_frequent():
    assert get_counts_by_letters(make_letter_database("ab*2").itemsets(1)) == {"a": 2, "b": 2, "ab": 2}


def test_maximal_itemsets_have_exact_counts():
    itemsets = make_letter_database("ab, ac, c").itemsets(min_count=1, kind="maximal")
    assert get_counts_by_letters(itemsets) == {"ab": 1, "ac": 1}


def test_heads_can_have_several_items():
    assert len(make_letter_database("abc*2").rules(0, 1)) == 12


def test_conviction_can_be_infinite_or_nan():
    db = make_letter_database("abu, abu, bu, u")
    assert make_letter_rule("a", "b").on(db).conviction == math.inf
    assert math.isnan(make_letter_rule("a", "u").on(db).conviction)
    rules = db.rules(0)
    assert make_letter_rule("a", "u") not in rules.where((ra.conviction != 1) | (ra.conviction == 1))
    assert math.isnan(rules.sort("conviction")[-1].conviction)


def test_one_long_basket_is_mined_without_enumerating_subsets():
    db = Database.from_baskets([range(30)])
    assert db.count_itemsets(min_count=1) == 2**30 - 1
    assert len(db.itemsets(min_count=1, kind="closed")) == 1
    assert len(db.itemsets(min_count=1, kind="closed").rules(head_size=1)) == 30
    assert [len(itemset) for itemset in db.itemsets(top=32)] == [1] * 30 + [2] * 2
    assert [pattern.size for pattern in db.rules(top=3)] == [2] * 3
    with pytest.raises(ra.ResultTooLarge, match="min_support"):
        db.rules(min_count=1)


def test_large_vocabulary_needs_little_memory():
    baskets = [["x", number] for number in range(200_000)]
    make_letter_database("ab").itemsets(0)  # loads the kernels before memory is measured
    tracemalloc.start()
    itemsets = Database.from_baskets(baskets).itemsets(min_count=2)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert get_counts_by_letters(itemsets) == {"x": 200_000}
    assert peak_bytes < 70e6


def test_missing_values_are_not_items():
    db = Database.from_baskets([["a", math.nan], ["a", "b"], [float("nan"), None]])
    assert (len(db), get_counts_by_letters(db.itemsets(0))) == (3, {"a": 2, "b": 1, "ab": 1})


def test_repeated_item_counts_once():
    assert get_counts_by_letters(make_letter_database("aab, a").itemsets(0)) == {"a": 2, "b": 1, "ab": 1}


def test_equal_numbers_are_one_label_and_text_is_another():
    counts = to_count_dict(Database.from_baskets([[1, "a"], [1.0, "a"], ["1"]]).itemsets(0, size=1))
    assert counts == {frozenset([1]): 2, frozenset(["1"]): 1, frozenset("a"): 2}


@pytest.mark.parametrize("baskets", [["milk", "eggs"], [[1]] * 9 + ["eggs"], [b"milk"], [1, 2], "milk", None])
def test_strings_and_scalars_are_rejected_as_baskets(baskets):
    with pytest.raises(ra.InvalidType, match="list of"):
        Database.from_baskets(baskets)


@pytest.mark.parametrize("baskets", [[["a"], ["b"]], [[], []], []])
def test_empty_results_support_all_operators(baskets):
    db = Database.from_baskets(baskets)
    itemsets = db.itemsets(0.9)
    rules = db.rules(0.9)
    for patterns in (itemsets, rules):
        result = patterns.sort().where(ra.count > 1).top(3).on(db).size(2)[:2] | patterns
        assert list(result) == []
        assert repr(result).startswith("0 ")
        assert len(result.to_pandas()) == len(result.to_polars()) == len(result.measure("support")) == 0
        assert (len(result.matched_by(db)), len(result.matched_by(db, "all"))) == (0, len(db))
    assert itemsets.closed().maximal().generators().rules() == rules.maximal_body().minimal_body().non_redundant()


@pytest.mark.slow
def test_tie_order_is_independent_of_hash_seed():
    code = "import rulealg as ra; print(list(ra.Database.from_baskets([set('abc')] * 2).rules(0, top=3)))"
    for seed in "12":
        output = run_python("-c", code, PYTHONHASHSEED=seed).stdout
        assert output.strip() == "[{a} => {b}, {a} => {c}, {b} => {a}]"


def test_pruning_rules_with_a_fixed_head():
    rules = make_letter_database("abe, abe, c").rules(
        0, 1, head_size=1, where=ra.head_contains("e") & ra.body_within("a", "b")
    )
    assert set(rules) == {make_letter_rule("a", "e"), make_letter_rule("b", "e"), make_letter_rule("ab", "e")}
    assert list(rules - rules.non_redundant()) == list(rules.maximal_body()) == [make_letter_rule("ab", "e")]


def test_rule_selects_matching_transactions():
    db = make_letter_database("ab, a, c")
    a_to_b = make_letter_rule("a", "b")
    assert a_to_b.matched_by(db).ids == [0, 1]
    assert a_to_b.satisfied_by(db).ids == [0]
    assert a_to_b.violated_by(db).ids == [1]
