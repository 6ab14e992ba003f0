"""Items, itemsets, rules and expressions, apart from any data."""

import pickle

import numpy as np
import pytest

import rulealg as ra
from rulealg import Interval, body_contains, col, has, item, itemset, lift, support
from tests.helpers.reference import make_letter_database, make_letter_rule

FACTORIES_BY_REPR = {
    "milk": lambda: item("milk"),
    "payment=cash": lambda: item("payment", "cash"),
    "not payment=cash": lambda: ~item("payment", "cash"),
    "20 <= age < 30": lambda: item("age", Interval(20.0, 30)),
    "age >= 0.5": lambda: item("age", Interval(0.5)),
    "age <= 3": lambda: item("age", Interval(high=3, closed_high=True)),
    "{1, a, b}": lambda: itemset("b", 1.0, "a"),
    "{a, b} => {c}": lambda: (itemset("b") | itemset("a")) >> itemset("c"),
    "(col('price') > 100) & ~has('tea')": lambda: (col("price") > 100) & ~has("tea"),
    "has(col('a') * col('b') >= 2) | col('c').is_null()": lambda: has(col("a") * col("b") >= 2) | col("c").is_null(),
    "col('x').is_in([1, 2])": lambda: col("x").is_in([2, 1]),
    "body_contains('a', item('x', 1)) & (lift > 1.6)": lambda: body_contains(item("x", 1), "a") & (lift > 1.6),
    "(support + 1) * lift <= 2": lambda: np.float64(2) >= (support + 1) * lift,
}


@pytest.mark.parametrize("text", FACTORIES_BY_REPR)
def test_values_print_compare_hash_pickle_and_are_immutable(text):
    value = FACTORIES_BY_REPR[text]()
    equal_value = FACTORIES_BY_REPR[text]()
    assert repr(value) == text
    assert value == equal_value == pickle.loads(pickle.dumps(value))
    assert hash(value) == hash(equal_value)
    assert sum(value == factory() for factory in FACTORIES_BY_REPR.values()) == 1
    with pytest.raises(AttributeError):
        setattr(value, next(iter(value.__dataclass_fields__)), None)


def test_itemsets_are_sets():
    ab = itemset("a", "b")
    bc = itemset(["b", "c"])
    assert (ab | bc, ab & bc, ab - bc, ab ^ bc) == (itemset(*"abc"), itemset("b"), itemset("a"), itemset("a", "c"))
    assert itemset("a") <= ab >= ab > itemset()
    assert not ab <= bc
    assert (len(ab), ab.labels, list(ab)) == (2, {"a", "b"}, [item("a"), item("b")])
    assert "cash" in itemset(item("payment", "cash")) != itemset("cash")
    assert item("tip", "cash") not in itemset(item("payment", "cash"))


def test_measures_do_not_affect_equality():
    (mined,) = make_letter_database("ab, b").rules(0, 1)
    assert {mined} == {make_letter_rule("a", "b")}
    assert (mined.count, mined.support, mined.confidence, mined.cover.to01()) == (1, 0.5, 1, "10")
    assert type(mined.count) is int
    assert not hasattr(mined, "lfit")
    assert not hasattr(make_letter_rule("a", "b"), "lift")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: itemset() >> itemset("a"), "body cannot be empty"),
        (lambda: itemset("a") >> itemset(), "head cannot be empty"),
        (lambda: itemset("a", "b") >> itemset("b"), "both contain {b}"),
        (lambda: itemset("a") | itemset("b") >> itemset("c"), "parentheses"),
        (lambda: itemset("a") >> "b", "itemset"),
        (lambda: item(None), "never a label"),
        (lambda: itemset("a", float("nan")), "never a label"),
        (lambda: item("x", {}), "hashable"),
        (lambda: itemset(lift), "Expected items or labels"),
    ],
)
def test_an_invalid_item_or_pattern_is_refused(build, message):
    with pytest.raises(ra.RulealgError, match=message):
        build()
