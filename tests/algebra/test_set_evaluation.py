"""Set expressions equal their evaluation over Python sets."""

import operator
import pickle
from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database, body, col, head, items
from rulealg.algebra.set_evaluation import evaluate_sets
from tests.helpers.strategies import comparisons

LABELS = "abcdef"
AISLES = {"a": "x", "b": "x", "c": "y", "d": "z", "e": None, "f": None}
PRICES = {"a": 0.1, "b": 0.2, "c": None, "d": -3, "e": 0.3, "f": None}
ATTRIBUTES = {
    "item": list(LABELS[:-1]),
    "aisle": [AISLES[label] for label in LABELS[:-1]],
    "price": [PRICES[label] for label in LABELS[:-1]],
}

# Each strategy gives an expression, and the function of a rule's body and head that defines it.
set_operators = st.sampled_from([operator.or_, operator.and_, operator.sub, operator.xor])
set_tests = comparisons | st.just(lambda left, right: left.isdisjoint(right))
conditions = st.sampled_from(
    [
        (col("aisle") == "x", lambda label: AISLES[label] == "x"),
        (col("aisle") != "x", lambda label: AISLES[label] in ("y", "z")),
        (~(col("price") > 0.1), lambda label: (PRICES[label] or 0) <= 0.1),
        (col("aisle").is_null() | (col("item") == "a"), lambda label: label in "aef"),
    ]
)


def apply_operator(function, left, right):
    return function(left[0], right[0]), lambda *sides: function(left[1](*sides), right[1](*sides))


def build_literals(members):
    return st.frozensets(st.sampled_from(members)).map(lambda literal: (literal, lambda *sides: literal))


def build_sets(leaves, members):
    literals = build_literals(members)
    return st.recursive(
        leaves,
        lambda sets: (
            st.builds(apply_operator, set_operators, sets, sets | literals)
            | st.builds(apply_operator, set_operators, literals, sets)
        ),
        max_leaves=4,
    )


def collect_aisles(case):
    return case[0].values("aisle"), lambda *sides: {AISLES[label] for label in case[1](*sides)} - {None}


def reduce_condition(method, case, condition):
    function = {"any": any, "all": all, "count": sum}[method]
    return getattr(case[0], method)(condition[0]), lambda *sides: function(map(condition[1], case[1](*sides)))


def reduce_prices(method, case):
    def compute_expected(*sides):
        prices = [Fraction(str(PRICES[label])) for label in case[1](*sides) if PRICES[label] is not None]
        if not prices:
            return 0 if method in ("sum", "n_unique") else nan
        functions = {"sum": sum, "min": min, "max": max, "n_unique": len, "mean": lambda _: sum(prices) / len(prices)}
        return float(functions[method](prices))

    return getattr(case[0], method)("price"), compute_expected


SIDES = [(body, lambda left, right: left), (head, lambda left, right: right), (items, operator.or_)]
item_sets = build_sets(st.sampled_from(SIDES), LABELS)
value_sets = build_sets(item_sets.map(collect_aisles), "xyz")
measures = st.one_of(
    (item_sets | value_sets).map(lambda case: (case[0].size, lambda *sides: len(case[1](*sides)))),
    st.builds(reduce_condition, st.just("count"), item_sets, conditions),
    st.builds(reduce_prices, st.sampled_from(["sum", "mean", "min", "max", "n_unique"]), item_sets),
)
predicates = st.recursive(
    st.one_of(
        st.builds(apply_operator, set_tests, item_sets, item_sets | build_literals(LABELS)),
        st.builds(apply_operator, set_tests, value_sets, value_sets | build_literals("xyz")),
        st.builds(reduce_condition, st.sampled_from(["any", "all"]), item_sets, conditions),
        st.builds(apply_operator, st.sampled_from([operator.lt, operator.eq]), measures, measures),
    ),
    lambda cases: st.builds(apply_operator, st.sampled_from([operator.and_, operator.or_]), cases, cases),
    max_leaves=2,
)


@pytest.fixture(scope="module", params=[0, 70], ids=["few items", "more items than bits in a word"])
def db(request):
    baskets = [list("abcde"), list("acdf"), list("bef"), *([f"rare{index}"] for index in range(request.param))]
    return Database.from_baskets(baskets).with_attributes(ATTRIBUTES, on="item")


@pytest.fixture(scope="module")
def rules(db):
    return db.rules(min_count=1)


@pytest.fixture(scope="module")
def sides(rules):
    return [(rule.body.labels, rule.head.labels) for rule in rules]


@given(case=measures, row_count=st.sampled_from([0, 1, 7, None]))
def test_measures_equal_their_definitions(rules, sides, case, row_count):
    measure, compute_expected = case
    expected = [compute_expected(*rule) for rule in sides[:row_count]]
    np.testing.assert_array_equal(rules[:row_count].measure(measure), expected)


@given(case=predicates)
def test_predicates_equal_their_definitions(db, rules, sides, case):
    predicate, is_expected = case
    expected = rules[[is_expected(*rule) for rule in sides]]
    assert rules.where(predicate) == expected
    assert rules.where(~predicate) == rules - expected
    assert pickle.loads(pickle.dumps(rules)).where(pickle.loads(pickle.dumps(predicate))) == expected
    assert db.rules(min_count=1, where=predicate) == expected
    assert eval(repr(predicate), {"body": body, "head": head, "items": items, "col": col}) == predicate


@given(case=item_sets | value_sets)
def test_equal_sets_have_equal_indices(rules, sides, case):
    column = evaluate_sets(rules.table, case[0].node)
    actual = [frozenset(column.domain[code].value for code in column.sets[index].tolist()) for index in column.indices]
    assert actual == [case[1](*rule) for rule in sides]
    assert len(set(actual)) == len(set(column.indices))


def test_an_itemset_may_be_either_operand(rules):
    pair = ra.itemset("a", "b")
    assert rules.where(pair <= body) == rules.where(body >= pair) == rules.where(ra.body_contains("a", "b"))
    assert rules.where((pair - body).size == 0) == rules.where(pair & body == pair)
    assert rules.where(body.isdisjoint(["a", "b"])) == rules.where((body & pair).size == 0)
    assert {rule.head for rule in rules.where(rules[5].head == head)} == {rules[5].head}


def test_an_itemset_has_only_items(db):
    itemsets = db.itemsets(min_count=1)
    assert list(itemsets.where(items.sum("price") == 0.6).size(3)) == [ra.itemset("a", "b", "e")]
    with pytest.raises(ra.InvalidType, match=r"An itemset has no body\. Write items"):
        db.itemsets(min_count=1, where=body.size > 1)


def test_ranking_while_mining_equals_ranking_afterwards(db, rules):
    measure = (ra.confidence * head.max("price")).named("expected_price")
    assert list(db.rules(min_count=1, top=9, by=measure)) == list(rules.top(9, measure))


def test_infinite_values_are_not_missing():
    db = Database.from_baskets([["a"], ["b"], ["c"]]).with_attributes({"item": ["a", "b"], "x": [-inf, inf]}, "item")
    for measure in (items.min("x"), items.max("x"), items.mean("x")):
        np.testing.assert_array_equal(db.itemsets(min_count=1).sort().measure(measure), [-inf, inf, nan])


def test_columns_of_a_table(sales):
    rules = sales.rules(min_count=1, body_size=(1, 2), items=["item", "customer_age", "payment"])
    selected = rules.where((body.columns == {"customer_age", "payment"}) & body.columns.isdisjoint(head.columns))
    assert len(selected) > 0
    assert list(selected) == [
        rule
        for rule in rules
        if {item.column for item in rule.body} == {"customer_age", "payment"}
        and {item.column for item in rule.head} == {"item"}
    ]
    with pytest.raises(ra.UnknownColumn, match="Did you mean 'payment'"):
        rules.where(body.columns == {"paymnet"})


def test_the_head_of_a_subgroup_is_its_class():
    db = Database.from_table({"class": list("ppqqpq") * 5, "x": list("aabbab") * 5, "y": list("pqpqqq") * 5})
    subgroups = db.subgroups("class", min_count=1)
    for patterns in (subgroups, pickle.loads(pickle.dumps(subgroups))):
        assert (
            patterns.where(head == {"p"}) == patterns.where(head.any(col("class") == "p")) == patterns.for_target("p")
        )
        assert patterns.where((body == items) & body.isdisjoint(head)) == patterns
        assert (patterns.measure((body | head).columns.size) == patterns.measure("size") + 1).all()
        assert patterns.where(body.any(col("x") == "a")) == patterns.where(ra.contains("a"))


def test_a_quality_may_read_the_description():
    db = Database.from_table({"class": list("ppqqpq") * 5, "x": list("aabbab") * 5, "y": list("uvuvvv") * 5})
    actual = db.subgroups(col("class") == "p", quality=ra.lift * body.size, min_count=1)
    expected = db.subgroups(col("class") == "p", quality=ra.lift * ra.measures.size, min_count=1)
    assert list(actual) == list(expected)
    assert actual.on(db).measure("quality").tolist() == expected.measure("quality").tolist()


@pytest.mark.parametrize(
    ("predicate", "error", "message"),
    [
        (head == {"aa"}, ra.UnknownLabel, "no label 'aa'"),
        (head.values("aisle") == {"x", "xx"}, ra.UnknownLabel, "no label 'xx'"),
        (head.values("price") == {"x"}, ra.InvalidType, "differ in type"),
        (head.values("aisle") == {ra.item("aisle", "x")}, ra.InvalidType, "is a set of values"),
        (head.sum("aisle") > 1, ra.InvalidType, "not a number"),
        (head.sum("prize") > 1, ra.UnknownColumn, "Did you mean 'price'"),
        (ra.measures.improvement.using(by=body.size) > 0, ra.InvalidType, "only a measure of their counts"),
    ],
)
def test_invalid_expressions_are_reported(rules, predicate, error, message):
    with pytest.raises(error, match=message):
        rules.where(predicate)


@pytest.mark.parametrize(
    ("min_count", "min_confidence", "expected"),
    [(10, 0.5, [3788, 3320, 1659, 229, 1173]), (5, 0.3, [63_306, 42_741, 30_880, 12_448, 28_022])],
)
def test_groceries(data, min_count, min_confidence, expected):
    db = ra.read_baskets(data / "shops/groceries.csv")
    db = db.with_attributes(ra.read_table(data / "shops/groceries_hierarchy.csv"), on="item")
    rules = db.rules(min_count=min_count, min_confidence=min_confidence)
    queries = [
        body.any(col("level1") == "fruit and vegetables"),
        head.all(col("level1") == "fresh products"),
        body.values("level1").isdisjoint(head.values("level1")),
        items.n_unique("level1") >= 4,
        body.any(col("item").str.contains("milk")),
    ]
    assert [len(rules.where(query)) for query in queries] == expected
