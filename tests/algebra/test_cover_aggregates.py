"""Cover aggregates equal the `statistics` module on lists in which each transaction is repeated by its weight."""

import pickle
import statistics
from datetime import date
from decimal import Decimal
from itertools import compress
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import agg, body_col, col, cover, has, head_col
from rulealg.data.aggregates.summaries import Totals


def compute_auc(labels, scores):
    positives = [score for label, score in zip(labels, scores) if label]
    negatives = [score for label, score in zip(labels, scores) if not label]
    return statistics.mean((high > low) + (high == low) / 2 for high in positives for low in negatives)


def compute_slope(x, y):
    return nan if len(set(x)) < 2 else statistics.linear_regression(x, y).slope


def compute_corr(x, y):
    return nan if len(set(x)) < 2 or len(set(y)) < 2 else statistics.correlation(x, y)


REFERENCES = {  # the columns that each function takes, and its definition
    "count": (["x"], len),
    "sum": (["x"], sum),
    "mean": (["x"], statistics.mean),
    "std": (["x"], statistics.pstdev),
    "min": (["x"], min),
    "max": (["x"], max),
    "median": (["x"], statistics.median),
    "n_unique": (["x"], lambda values: len(set(values))),
    "corr": (["x", "y"], compute_corr),
    "slope": (["x", "y"], compute_slope),
    "auc": (["label", "x"], compute_auc),
}
NUMBER_LISTS = [[-1, 0, 2, 7], [0.1, 0.2, 19.99], [1 / 3, -2 / 7, 1e-12]]


def compute_reference(function, records):
    names, formula = REFERENCES[function]
    records = [record for record in records if all(record[name] is not None for name in names)]
    columns = [[record[name] for record in records for _ in range(record["weight"])] for name in names]
    try:
        return formula(*columns)
    except ValueError:  # there are too few values
        return nan


@st.composite
def generate_records(draw):
    numbers = st.sampled_from([*draw(st.sampled_from(NUMBER_LISTS)), None])
    fields = {
        "rows": st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 2)), min_size=1, max_size=4),
        "x": numbers,
        "y": numbers,
        "label": st.sampled_from([0, 1, None]),
        "weight": st.integers(1, draw(st.sampled_from([1, 3]))),
        "flag": st.booleans(),
    }
    return draw(st.lists(st.fixed_dictionaries(fields), min_size=1, max_size=9))


def create_database(records):
    rows = [
        {"t": index, "item": item, "day": day, **record}
        for index, record in enumerate(records)
        for item, day in record["rows"]
    ]
    columns = {name: [row[name] for row in rows] for name in rows[0] if name != "rows"}
    return ra.Database.from_table(columns, "t", "item", weights="weight")


MINERS = [
    lambda db: db.itemsets(min_count=1),
    lambda db: db.rules(min_count=1),
    lambda db: db.rules(min_count=1, having=agg.count() < 4),
    lambda db: db.rules(min_count=1, condition=body_col("day") <= head_col("day")),
    lambda db: db.rules(min_count=1, cluster_by="day"),
]
SCOPES = [(cover, np.copy), (cover.complement, np.invert), (cover.overall, np.ones_like)]


@given(
    generate_records(), st.none() | generate_records(), st.sampled_from(MINERS), st.sampled_from(SCOPES), st.booleans()
)
def test_aggregates_equal_the_reference(records, other_records, mine, scope_and_selector, has_where):
    patterns = mine(create_database(records))[:8]
    if other_records is not None:  # some covers may be empty
        records = other_records
        patterns = patterns.on(create_database(records))
    scope, select = scope_and_selector
    is_included = np.array([record["flag"] or not has_where for record in records])
    masks = [select(np.array(pattern.cover.tolist(), np.bool_)) & is_included for pattern in patterns]
    for function, (names, _) in REFERENCES.items():
        measure = getattr(scope, function)(*names, where=col("flag") == 1 if has_where else None)
        expected = [compute_reference(function, compress(records, mask)) for mask in masks]
        np.testing.assert_allclose(patterns.measure(measure), expected, 1e-9, 1e-14, err_msg=repr(measure))


@pytest.fixture(scope="module")
def records():
    rng = np.random.default_rng(0)
    return [
        {
            "rows": [
                (item, int(rng.integers(1, 3))) for item in rng.choice(list("abcde"), rng.integers(1, 5)).tolist()
            ],
            "x": None if rng.random() < 0.1 else rng.normal(),
            "y": int(rng.integers(100)),
            "label": int(rng.random() < 0.02),
            "weight": int(rng.integers(1, 3)),
        }
        for _ in range(5000)
    ]


@pytest.fixture(scope="module")
def db(records):
    return create_database(records)


@pytest.mark.parametrize("function", REFERENCES)
def test_long_covers(records, db, function):
    itemsets = db.itemsets(min_count=1, size=2)[:1]
    for scope, bit in [(cover, 1), (cover.complement, 0)]:
        expected = compute_reference(function, [record for record, b in zip(records, itemsets[0].cover) if b == bit])
        assert itemsets.measure(getattr(scope, function)(*REFERENCES[function][0])) == pytest.approx([expected])


@pytest.mark.parametrize(
    "options", [{}, {"having": agg.count() > 2}, {"cluster_by": "day"}, {"algorithm": "apriori"}], ids=repr
)
def test_mining_equals_filtering_afterwards(db, options):
    rules = db.rules(min_count=1, **options)
    measure = cover.mean("x") - cover.complement.mean("x", where=has("a")) + cover.overall.count(has("b"))
    predicate = measure > np.median(rules.measure(measure))
    assert 0 < len(rules.where(predicate)) < len(rules)
    assert db.rules(min_count=1, where=predicate, **options) == rules.where(predicate)
    best_rules = db.rules(min_count=1, top=5, by=measure, **options)
    assert best_rules.measure(measure).tolist() == sorted(rules.measure(measure), reverse=True)[:5]


def test_mining_itemsets_equals_filtering_afterwards(db):
    predicate = cover.n_unique("y") > 90
    assert db.itemsets(min_count=1, where=predicate) == db.itemsets(min_count=1).where(predicate)


def test_counts_agree_with_the_database(db):
    rules = db.rules(min_count=1)
    assert rules.measure(cover.count()).tolist() == rules.measure("count").tolist()
    assert set(rules.measure(cover.overall.count(col("day") == 1))) == {db.count(col("day") == 1)}


def test_a_subgroup_has_the_transactions_of_its_description():
    table = {"age": list(range(60)), "target": [None, *[0] * 29, *[1] * 29, None], "fee": [1, 2, 4] * 20}
    db = ra.Database.from_table(table)
    subgroups = db.subgroups(col("target") == 1, items="age")
    selections = [np.array(db.cover(subgroup.description).tolist(), np.bool_) for subgroup in subgroups]
    fees = np.array(table["fee"])
    assert len(subgroups)
    assert subgroups.measure(cover.sum("fee")).tolist() == [fees[mask].sum() for mask in selections]
    assert subgroups.measure(cover.complement.median("fee")).tolist() == [np.median(fees[~mask]) for mask in selections]
    known_counts = subgroups.measure(cover.count(where=~col("target").is_null()))
    assert known_counts.tolist() == subgroups.measure("count").tolist()


def test_a_quality_may_be_an_aggregate():
    rng = np.random.default_rng(0)
    db = ra.Database.from_table({name: rng.integers(4, size=200) for name in ("a", "b", "fee", "target")})
    options = {"target": col("target") == 1, "items": ["a", "b"], "redundant": True}
    quality = cover.mean("fee") - cover.complement.mean("fee")
    best_subgroups = db.subgroups(quality=quality, top=3, **options)
    all_values = db.subgroups(quality=quality, top=10_000, **options).measure(quality)
    assert best_subgroups.measure("quality").tolist() == sorted(all_values, reverse=True)[:3]
    assert set(db.subgroups(where=quality > 0.1, **options).measure(quality) > 0.1) == {True}


def test_a_collection_that_an_aggregate_ranked_can_be_saved(db, tmp_path):
    rules = db.rules(min_count=1).top(3, cover.mean("x"))
    rules.save(tmp_path / "best.rules")
    loaded_rules = ra.load(tmp_path / "best.rules")
    assert "cover.mean('x')" in repr(rules)
    assert repr(loaded_rules).count("=>") == repr(rules).count("=>")
    assert list(loaded_rules) == list(rules)


def test_derived_items():
    table = {"t": [1, 1, 2, 3], "item": ["tea", "jam", "tea", "ham"], "price": [2, 3, 4, 9]}
    db = ra.Database.from_table(table, "t", "item").with_taxonomy({"tea": "shop", "jam": "shop"}).with_negations("jam")
    totals = np.array([5, 4, 9])
    itemsets = db.itemsets(min_count=1)
    assert itemsets.measure(cover.sum(agg.sum("price"))).tolist() == [totals @ i.cover.tolist() for i in itemsets]


def measure_first_group(measure, values, other_values=()):
    """Return `measure` of the itemset that covers `values` of the column "x", in data that also has `other_values`."""
    table = {"group": [0] * len(values) + [1] * len(other_values), "x": [*values, *other_values]}
    itemsets = ra.Database.from_table(table, items="group").itemsets(min_count=1)
    return itemsets.where(ra.contains(0)).measure(measure).item()


@pytest.mark.parametrize(
    ("measure", "values", "other_values", "expected"),
    [
        (cover.sum("x"), [2**60, 1], [3], 2**60 + 1),
        (cover.complement.sum("x"), [2**60], [3], 3),
        (cover.sum("x"), [2**62, 2**62, 2**62], [], 3 * 2.0**62),
        (cover.sum("x"), [0.1, 0.2], [], 0.3),
        (cover.sum("x"), [Decimal("0.1"), Decimal("0.2")], [], 0.3),
        (cover.mean("x"), [0.1] * 3, [], 0.1),
        (cover.std("x"), [1e15 + 1, 1e15 + 3], [0], 1),
        (cover.std("x"), [1 / 3] * 7, [5], 0),
        (cover.complement.std("x"), [5, 1e9], [1 / 3] * 7, 0),
        (cover.complement.std("x"), [1e18], [1, 3], 1),
        (cover.complement.mean("x"), [1e30], [1, 3], 2),
        (cover.complement.mean("x"), [inf], [1, 3], 2),
        (cover.mean("x"), [inf, 1], [], inf),
        (cover.median("x"), [inf, inf], [], inf),
        (cover.max("x") - cover.min("x"), [date(2024, 1, 1), date(2024, 1, 31)], [], 30),
        (cover.mean("x"), [True, False], [True], 0.5),
        (cover.n_unique("x"), ["a", "b", "a", None], ["c"], 2),
    ],
    ids=repr,
)
def test_exact_results(measure, values, other_values, expected):
    assert measure_first_group(measure, values, other_values) == expected


def test_totals_combine_across_denominators():
    one = np.array([1])
    assert (Totals(one, one, 10) + Totals(one, 20 * one, 100)).evaluate_formula("sum").tolist() == [0.3]
    assert (Totals(one, 2**61 * one) + Totals(one, one, 100)).evaluate_formula("mean").tolist() == [2.0**60]


def test_empty_inputs(db):
    rules = db.rules(min_count=1)
    assert rules[:0].measure(cover.median("x")).shape == (0,)
    recounted = rules.on(db.where(col("y") < 0))
    for function, (names, _) in REFERENCES.items():
        for scope in (cover, cover.complement):
            values = recounted.measure(getattr(scope, function)(*names))
            np.testing.assert_array_equal(values, compute_reference(function, []))


def test_a_measure_is_a_value(db):
    measure = cover.complement.corr("x", col("y") * 2, where=has("a"))
    assert repr(measure) == "cover.complement.corr('x', col('y') * 2, where=has('a'))"
    assert pickle.loads(pickle.dumps(measure)).node == measure.node
    assert len({cover.count().node, cover.count().node, cover.overall.count().node}) == 2
    frame = db.itemsets(min_count=1).sort(cover.max("y")).to_pandas(measures=[cover.max("y")])
    assert frame["cover.max('y')"].is_monotonic_decreasing


def test_unbound_patterns_need_a_database(db):
    rules = db.rules(min_count=1)
    unbound_rules = pickle.loads(pickle.dumps(rules))
    with pytest.raises(ra.NoData, match=r"\.on\(db\)"):
        unbound_rules.measure(cover.mean("x"))
    assert unbound_rules.on(db).measure(cover.sum("y")).tolist() == rules.measure(cover.sum("y")).tolist()


@pytest.mark.parametrize(
    ("create_measure", "error_type", "message"),
    [
        (lambda: cover.mean("day"), ra.InvalidValue, r"transaction \d+ has .*agg\.mean\('day'\)"),
        (lambda: cover.mean("z"), ra.UnknownColumn, "'z'"),
        (lambda: cover.mean(agg.min("item")), ra.InvalidType, "not a number"),
        (lambda: cover.count(col("item") == "z"), ra.UnknownLabel, "'z'"),
        (lambda: cover.auc("y", "x"), ra.InvalidValue, r"such as col\('y'\) == 99"),
        (lambda: cover.mean(ra.lift), ra.InvalidType, "x takes the name of a column"),
        (lambda: cover.mean("x", where=ra.lift > 1), ra.InvalidType, "where takes a condition"),
        (lambda: cover.count(head_col("x") > 1), ra.InvalidType, r"col\('x'\)"),
    ],
)
def test_invalid_arguments(db, create_measure, error_type, message):
    with pytest.raises(error_type, match=message):
        db.itemsets(min_count=1).measure(create_measure())


@pytest.mark.filterwarnings("ignore::rulealg.DataWarning")
def test_online_retail(data):
    db = ra.read_table(data / "shops/online_retail_2010-12.csv", group_by="InvoiceNo", items="StockCode")
    itemsets = db.itemsets(min_count=30)
    customer_count = cover.n_unique("CustomerID")
    assert (len(itemsets), len(itemsets.where(customer_count >= 20))) == (982, 422)
    assert itemsets.measure(customer_count).sum() == 20_856


def test_titanic(data):
    women = ra.Itemsets.of([ra.itemset(ra.item("Sex", "female"))], ra.read_table(data / "tables/titanic.csv"))
    assert women.measure(cover.mean("Fare")) == pytest.approx([44.479818], abs=1e-6)
    assert women.measure(cover.corr("Age", "Fare")) == pytest.approx([0.171468], abs=1e-6)
