"""The objects that release 0.2.0 stored in `samples/0.2.0`, and the function that summarises their answers.

`samples/0.2.0/answers.json` holds what `summarize_answers` returned for each object in that release. Neither it nor any
other file in `samples` is ever written again.
"""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from itertools import pairwise
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import rulealg as ra
from rulealg import agg, body_col, col, has, head_col
from rulealg.learn import DecisionList, PatternFeatures, RuleClassifier, RuleSet, Scorecard, from_tree
from rulealg.migration import load_pickle

PARIS = ZoneInfo("Europe/Paris")
LABELS = {
    "text": ["tea", "\u00e9", "e\u0301", "a\nb"],
    "integer": [0, -7, 2**53 + 1, 10**30],
    "float": [0.5, float("inf"), -1e300, 2.25],
    "boolean": [True, False, True, False],
    "bytes": [b"", b"\x00\xff", b"a", b"a"],
    "tuple": [("tea", 1), ("tea", ("hot", 2.5)), (), ("tea", None)],
    "frozenset": [frozenset(), frozenset({1, 2}), frozenset({"a"}), frozenset({1, 2})],
    "decimal": [Decimal("1.10"), Decimal(2), Decimal("-0.005"), Decimal("1.10")],
    "uuid": [UUID(int=number) for number in (1, 2, 3, 2**127)],
    "date": [date(2024, 1, day) for day in (31, 1, 2, 1)],
    "time": [time(9), time(23, 59, 59, 1), time(0), time(9)],
    "datetime": [datetime(2024, 1, 31, hour) for hour in (0, 9, 23, 9)],
    "zoned": [
        datetime(2024, 1, 31, 10, tzinfo=timezone(timedelta(hours=9))),
        datetime(2024, 1, 31, 8, tzinfo=UTC),
        datetime(2024, 7, 1, 12, tzinfo=PARIS),
        datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=PARIS),
    ],
    "timedelta": [timedelta(days=-1), timedelta(microseconds=1), timedelta(hours=30), timedelta(0)],
    "timestamp": [pd.Timestamp(f"2024-03-0{day} 10:00:00.000000001", tz="Asia/Tokyo") for day in (1, 2, 3, 1)],
    "pandas_timedelta": [pd.Timedelta(nanoseconds) for nanoseconds in (1, 2, 10**12, 1)],
    "period": [pd.Period(f"2024-0{month}", "M") for month in (1, 2, 3, 1)],
    "pandas_interval": [pd.Interval(low, low + 1) for low in (0, 1, 2, 0)],
}


def build_purchases():
    columns = {
        "customer": [1, 1, 1, 2, 2, 3, 3, 4, 4, 4],
        "day": [date(2024, 5, day) for day in (1, 1, 9, 2, 20, 3, 4, 5, 6, 6)],
        "item": ["skis", "boots", "wax", "skis", "wax", "wax", "skis", "boots", "wax", "hat"],
        "price": [400, 150, 10, 380, 12, 10, 400, 140, 11, 25],
        "size": ["L", "M", None, "L", None, "S", "M", "M", "S", "S"],
    }
    return ra.Database.from_table(columns, "customer", "item", utility="price", ordered={"size": ["S", "M", "L"]})


def build_customers():
    row_numbers = np.arange(120)
    frame = pd.DataFrame({"plan": np.array(["basic", "plus", "pro"])[row_numbers % 3], "calls": row_numbers * 7 % 11})
    frame["bill"] = np.where(row_numbers % 17 == 0, np.nan, row_numbers * 13 % 50 + 0.5)
    has_left = ((frame["plan"] == "basic") & (frame["calls"] >= 4)) | (frame["bill"] > 42)
    return frame, pd.Series(np.where(has_left, "left", "stayed"), name="status")


def build_databases():
    purchases = build_purchases()
    grouped = purchases.with_taxonomy({"skis": "gear", "boots": "gear", "wax": "care", "gear": "all", "care": "all"})
    hierarchy = {"sku": ["skis", "boots", "wax"], "shelf": ["skis", "boots", "wax"], "aisle": ["gear", "gear", "care"]}
    levelled = purchases.with_taxonomy(hierarchy, levels=["sku", "shelf", "aisle"])
    baskets = ra.Database.from_baskets(
        {"a": ["milk", "tea"], "b": ["tea"], "c": [], "d": ["jam"]}, weights=[2, 1, 1, 3]
    )
    features, classes = build_customers()
    customers = ra.Database.from_table(features.assign(status=classes), missing_as_item="bill")
    return {
        "view-with-taxonomy-and-negations": grouped.with_negations("wax", "gear").where(col("price") < 390),
        "levels": levelled,
        "rolled-up": levelled.roll_up("aisle"),
        "weighted-baskets": baskets.where(~has("jam")),
        "labels": ra.Database.from_table(LABELS, items=["text", "integer"]),
        "tuple-with-nan": ra.Database.from_baskets([[("tea", float("nan")), ("tea", 1), ("tea", 2)], [("tea", 1)]]),
        "binned-frame": customers.discretize("bill", edges=[20, 40], labels=["low", "mid", "high"]),
    }


def build_collections():
    purchases, databases = build_purchases(), build_databases()
    having = (
        (agg.count() >= 2)
        & (agg.sum(col("price") * 2) > 100)
        & ((agg.mean("price") < 500) | (agg.n_unique("item") == 9))
        & (agg.min("price") <= agg.max("price"))
        & has("wax")
        & ~has(col("size").is_null() & col("price").is_in(1, 2))
    )
    features, classes = build_customers()
    customers = ra.Database.from_table(features.assign(status=classes))
    dishes = ["cod", "trout", "oysters", "mussels", "beef", "lamb"] * 10
    guests = [f"g{number}" for number in range(60)]
    ill = [dishes[(number + 1) % 60] in ("oysters", "mussels") for number in range(60)]
    ontology = ra.Ontology({"oysters": "shellfish", "mussels": "shellfish", "cod": "fish", "trout": "fish"})
    ontology = ontology.with_relation("beside", dict(pairwise(guests)))
    dinner = ra.Database.from_table({"ill": ill, "guest": guests, "dish": dishes})
    labelled_baskets = ra.Database.from_baskets([[labels[0] for labels in LABELS.values()]])
    return {
        "itemsets-of-each-label": labelled_baskets.itemsets(0, size=1),
        "itemsets-with-utilities": purchases.high_utility(top=4),
        "rules-with-groups-and-negations": databases["view-with-taxonomy-and-negations"].rules(0.5, 0.9, head_size=1),
        "rules-with-levels": databases["levels"].rules(0.75, 1, body_size=1, head_size=1),
        "rules-with-bins": databases["binned-frame"].rules(0.05, 0.9, body=["bill", "plan"], head="status"),
        "rules-of-baskets": databases["weighted-baskets"].rules(0),
        "rules-with-having": purchases.rules(0, having=having),
        "rules-with-condition": purchases.rules(
            0, condition=(body_col("price") > 2 * head_col("price")) & head_col("item").is_in("wax", "hat")
        ),
        "rules-with-clusters": purchases.rules(
            0,
            cluster_by="day",
            cluster_having=(head_col("day") - body_col("day")).between(timedelta(days=1), timedelta(days=30))
            & (agg.sum(body_col("price")) > 100),
        ),
        "rules-of-tuples": purchases.rules(0, body="(item, size)", head="item", body_size=1, head_size=1),
        "class-subgroups": customers.subgroups("status", top=3, negations=True),
        "numeric-subgroups": customers.subgroups("bill", top=3, quality="z", direction="both"),
        "subgroups-of-own-quality": customers.subgroups(
            col("status").is_in("left") & ~(col("plan") == "pro"), top=3, quality=lambda c: c.positives - 0.5 * c.count
        ),
        "ontology-subgroups": ra.hedwig(dinner, ontology=ontology, top=2),
    }


def build_models():
    features, classes = build_customers()
    db = ra.Database.from_table(features.assign(status=classes)).discretize(["calls", "bill"], bins=3)
    rules = db.rules(0.05, 0.8, body=list(features), head="status", body_size=(1, 2), head_size=1).sort()
    numbers = features[["calls", "bill"]]
    tree = DecisionTreeClassifier(max_depth=2, random_state=0).fit(numbers, classes)
    return {
        "classifier": RuleClassifier(max_rules=4).fit(features, classes),
        "ordered-classifier": RuleClassifier(max_rules=4, ordered=True).fit(features, classes),
        "pattern-features": PatternFeatures(min_support=0.2).fit(features, classes),
        "decision-list": DecisionList(rules).pruned(),
        "rule-set": RuleSet(rules, weight="lift"),
        "scorecard": Scorecard(rules[:3], [1.0, 0.5, 0.25]),
        "tree-rules": from_tree(tree, numbers, classes),
        "tree": DecisionList(rules[:3]).to_tree(),
    }


def summarize_answers(stored):
    """Return the answers of a database, collection, pattern or model, as values that JSON can hold."""
    if isinstance(stored, ra.Database):
        itemsets = stored.itemsets(0, size=(1, 2))
        rows = stored.to_pandas().astype(object).map(lambda value: None if pd.isna(value) is True else value)
        return {
            "ids": list(map(str, stored.ids)),
            "rows": [list(map(str, row)) for row in rows.itertuples(index=False)],
            "itemsets": {str(itemset): itemset.count for itemset in itemsets},
        }
    if isinstance(stored, (ra.Itemsets, ra.Rules, ra.Subgroups)):
        return [summarize_answers(pattern) for pattern in stored]
    if isinstance(stored, ra.Itemset):
        return [str(stored), stored.count, getattr(stored, "utility", None) if len(stored) > 1 else None]
    if isinstance(stored, ra.Rule):
        return [str(stored), stored.count, stored.body_count, stored.head_count, stored.support]
    if isinstance(stored, ra.Subgroup):
        return [str(stored), stored.count, round(stored.quality, 9)]
    features = build_customers()[0]
    if isinstance(stored, PatternFeatures):
        return stored.transform(features).toarray().sum(axis=0).tolist()
    return "".join(label[0] for label in stored.predict(features))


def read_sample(path):
    """Return the object in a saved file, a pickle or an SQLite script."""
    if path.suffix == ".pickle":
        return load_pickle(path)
    if path.suffix == ".sql":
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.executescript(path.read_text(encoding="utf-8"))
            return ra.read_sql(connection, "stored")
    return ra.load(path)
