"""Predicates over set expressions inside `where=` prune the search, and give the result of filtering afterwards."""

import operator
from functools import reduce

import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import body, col, head, items

ITEM_COUNT = 7
GROUPS = ["a", "b", "c"]
COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt]

labels = st.integers(0, ITEM_COUNT - 1)


@st.composite
def databases(draw, *, is_derived=True):
    """Draw weighted baskets with utilities, in which each item has a group and two numbers, or misses some."""
    baskets = [*draw(st.lists(st.lists(labels, unique=True), min_size=3, max_size=10)), list(range(ITEM_COUNT))]
    utilities = [[(3 * label + index) % 7 - 1 for label in basket] for index, basket in enumerate(baskets)]
    weights = draw(st.none() | st.lists(st.integers(1, 3), min_size=len(baskets), max_size=len(baskets)))
    db = ra.Database.from_baskets(baskets, utilities=utilities, weights=weights)

    def draw_column(values):
        return [
            *draw(st.lists(st.sampled_from([*values, None]), min_size=ITEM_COUNT, max_size=ITEM_COUNT)),
            *values[:3],
        ]

    table = {
        "item": list(range(ITEM_COUNT + 3)),
        "group": draw_column(GROUPS),
        "price": draw_column([0, 0.1, 0.2, 0.3, 1, 1 / 3, 2]),
        "margin": draw_column([-2, -0.1, 0, 0.3, 1]),
    }
    db = db.with_attributes(table, on="item")
    if is_derived and draw(st.booleans()):
        db = db.with_taxonomy({0: "low", 1: "low"}).with_negations(2)
    return db


@st.composite
def side_predicates(draw, side):
    """Draw a predicate over the set expression `side`."""
    conditions = st.sampled_from(
        [*(col("group") == group for group in GROUPS), col("price") > 0.2, ~(col("margin") < 0)]
    )
    compare = draw(st.sampled_from(COMPARISONS))
    operand = draw(st.sampled_from([side, side, side - {0, 3}, side & {1, 2, 4, 5}]))
    match draw(st.sampled_from(["any", "all", "either", "count", "size", "number", "number", "values", "items"])):
        case "any":
            predicate = operand.any(draw(conditions))
        case "all":
            predicate = operand.all(draw(conditions))
        case "either":
            predicate = operand.any(draw(conditions)) | ~side.all(draw(conditions))
        case "count":
            predicate = compare(operand.count(draw(conditions)), draw(st.sampled_from([0, 1, 1.5, 2])))
        case "size":
            predicate = compare(draw(st.sampled_from([operand.size, side.n_unique("group")])), draw(st.integers(0, 3)))
        case "number":
            aggregate = draw(st.sampled_from([operand.sum, operand.sum, operand.mean, operand.min, operand.max]))
            attribute = draw(st.sampled_from(["price", "margin", col("price") * col("margin")]))
            predicate = compare(aggregate(attribute), draw(st.sampled_from([-1, 0, 0.2, 0.3, 1, 2.1])))
        case "values":
            predicate = compare(operand.values("group"), draw(st.sets(st.sampled_from(GROUPS))))
        case _:
            members = draw(st.sets(labels))
            predicate = operand.isdisjoint(members) if compare is operator.ne else compare(operand, members)
    return ~predicate if draw(st.integers(0, 3)) == 0 else predicate


def predicates(*sides):
    conjuncts = st.lists(st.sampled_from(sides).flatmap(side_predicates), min_size=1, max_size=2)
    return conjuncts.map(lambda operands: reduce(operator.and_, operands))


def get_counts(patterns):
    counts = {pattern: pattern.count for pattern in patterns}
    assert len(counts) == len(patterns)
    return counts


@pytest.mark.parametrize("kind", ["all", "closed", "maximal", "generators"])
@given(databases(), predicates(items), st.integers(1, 3), st.sampled_from(["auto", "auto", "apriori"]))
def test_itemsets_equal_filtering_afterwards(kind, db, predicate, min_count, algorithm):
    expected = db.itemsets(min_count=min_count, kind=kind).where(predicate)
    arguments = {"min_count": min_count, "kind": kind, "where": predicate, "algorithm": algorithm}
    assert get_counts(db.itemsets(**arguments)) == get_counts(expected)
    assert db.count_itemsets(**arguments) == len(expected)
    assert list(db.itemsets(**arguments, top=3)) == list(expected.top(3, "count"))


@given(databases(), predicates(body, head, items), st.sampled_from([None, 1]), st.sampled_from([0, 0.7]))
def test_rules_equal_filtering_afterwards(db, predicate, head_size, min_confidence):
    arguments = {"min_confidence": min_confidence, "head_size": head_size}
    expected = db.rules(min_count=2, **arguments).where(predicate)
    rules = db.rules(min_count=2, where=predicate, **arguments)
    assert get_counts(rules) == get_counts(expected)
    assert sorted(rules.measure("lift")) == sorted(expected.measure("lift"))
    assert list(db.rules(min_count=2, where=predicate, top=3, **arguments)) == list(expected.top(3, "confidence"))
    assert get_counts(db.itemsets(min_count=2).rules(where=predicate, **arguments)) == get_counts(expected)


@pytest.mark.parametrize("kind", ["all", "closed"])
@given(databases(is_derived=False), predicates(items), st.integers(0, 30), st.sampled_from(["heap", "bisect"]))
def test_high_utility_itemsets_equal_filtering_afterwards(kind, db, predicate, min_utility, strategy):
    expected = db.high_utility(min_utility, kind=kind).where(predicate)
    itemsets = db.high_utility(min_utility, kind=kind, where=predicate)
    assert {(itemset, itemset.count, itemset.utility) for itemset in itemsets} == {
        (itemset, itemset.count, itemset.utility) for itemset in expected
    }
    best = db.high_utility(min_utility, kind=kind, where=predicate, top=3, strategy=strategy)
    assert best.measure("utility").tolist() == expected.top(3, "utility").measure("utility").tolist()


@pytest.mark.parametrize(
    "proviso",
    [{"having": ra.agg.count() > 2}, {"condition": ra.body_col("day") < ra.head_col("day")}, {"cluster_by": "day"}],
)
@pytest.mark.parametrize("predicate", [body.any(col("price") > 1), head.all(col("price") < 3), items.sum("price") <= 5])
def test_rules_with_conditions_equal_filtering_afterwards(proviso, predicate):
    products = [1, 2, 3, 1, 3, 4, 2, 4, 1]
    table = {"order": [1, 1, 1, 2, 2, 2, 2, 3, 3], "product": products, "price": products, "day": [1, 2, 2] * 3}
    db = ra.Database.from_table(table, group_by="order", items="product")
    expected = db.rules(min_count=1, **proviso).where(predicate)
    assert len(expected)
    assert get_counts(db.rules(min_count=1, where=predicate, **proviso)) == get_counts(expected)


def test_explain_says_what_prunes_and_what_filters():
    db = ra.Database.from_baskets([[1, 2, 3, 4]])
    predicate = body.any(col("item") > 2) & (items.sum("item") <= 3) & (ra.confidence >= 0.5) & (ra.lift > 1)
    assert db.explain(where=predicate).splitlines()[:2] == [
        "Prunes the search, then filters: body.any(col('item') > 2)",
        "    the body has at least 1 of 2 items",
    ]
    assert "may contain only 3 of the 4 items\n    the pattern has at most 2 items" in db.explain(where=predicate)
    assert db.explain(where=predicate).endswith("the confidence is at least 0.5\nFilters the results: lift > 1")
    with pytest.raises(ra.UnknownColumn):
        db.explain(where=body.values("size").isdisjoint(head.values("size")))


@pytest.mark.parametrize(
    ("predicate", "expected_count"),
    [
        (items.sum("item") <= 5, 9),
        (items.max("item") < 4, 7),
        (items.count(col("item") > 1) == 0, 1),
        (items.sum("item") >= sum(range(2, 81)), 2),
    ],
)
def test_constraints_make_an_exponential_search_feasible(predicate, expected_count):
    db = ra.Database.from_baskets([range(1, 81)], utilities=[[1] * 80])
    assert len(db.itemsets(min_count=1, where=predicate)) == expected_count
    assert len(db.high_utility(1, where=predicate)) == expected_count


def test_any_skips_the_transactions_without_a_matching_item():
    db = ra.Database.from_baskets([range(80), [1, 100], [2]], utilities=[[1] * 80, [1, 1], [1]])
    predicate = items.any(col("item") >= 100)
    assert len(db.itemsets(min_count=1, where=predicate)) == len(db.high_utility(1, where=predicate)) == 2
    assert sorted(db.rules(min_count=1, where=predicate).measure("confidence")) == [0.5, 1]


def test_answers_on_groceries(data):
    hierarchy = ra.read_table(data / "shops" / "groceries_hierarchy.csv")
    db = ra.read_baskets(data / "shops" / "groceries.csv").with_attributes(hierarchy, on="item")
    for predicate, expected_count in [
        (body.any(col("level1") == "fruit and vegetables"), 3788),
        (head.all(col("level1") == "fresh products"), 3320),
        (body.values("level1").isdisjoint(head.values("level1")), 1659),
        (items.n_unique("level1") >= 4, 229),
        (body.any(col("item").str.contains("milk")), 1173),
    ]:
        assert len(db.rules(min_count=10, min_confidence=0.5, where=predicate)) == expected_count
