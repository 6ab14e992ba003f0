"""Objects that release 0.2.0 pickled in `samples/0.2.0/other`. Those files are never written again."""

import pandas as pd
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import rulealg as ra
from rulealg import agg, col, measures
from rulealg.learn import DecisionList, PatternFeatures, RuleClassifier, RuleSet
from tests.helpers.released_samples import build_customers, build_purchases


def compute_surplus(counts, scale=1):
    return scale * (counts.count - counts.body_count * counts.head_count / counts.n)


def build_values():
    """Return objects whose `repr` shows all of their content."""
    purchases = build_purchases()
    rules = purchases.rules(0.5)
    return {
        "predicate": ra.body_contains("wax") & ~ra.within("a", 1) | (ra.lift * 2 > 1),
        "column": col("price") * 2 + agg.mean("price"),
        "configured measure": measures.hyper_lift.using(quantile=0.9),
        "measure of a measure": measures.improvement.using(by=ra.lift),
        "named measure": (ra.lift - 1).named("excess", descending=False),
        "custom measure": ra.measure(compute_surplus).using(scale=2),
        "hand-written rule": ra.itemset("a", 1) >> ra.itemset(~ra.item("b", "c")),
        "hand-written subgroup": ra.Subgroup(ra.itemset(ra.item("plan", "pro")), "bill"),
        "algorithm": ra.Apriori(7, 9),
        "summary": purchases.describe(),
        "comparison": rules.compare(purchases, purchases.where(col("customer") > 1), by="confidence"),
        "unfitted estimators": [RuleClassifier(max_rules=3), PatternFeatures(size=1)],
    }


def build_ontology():
    ontology = ra.Ontology({"cod": "fish", "fish": "food"}, titles={"cod": "Atlantic cod"})
    return ontology.with_relation("eats", [("ann", "cod")])


def build_frame_databases():
    """Return a view of a pandas frame with a column of lists, and a database of a Polars frame with a placeholder."""
    frame = pd.DataFrame({"size": pd.Categorical(["S", "L", "S"]), "count": [1, 2, 3], "tags": [["a"], [], ["b"]]})
    return [
        ra.Database.from_table(frame, items=["size", "count"]).where(col("count") > 1),
        ra.Database.from_table(pl.DataFrame({"size": ["S", "?", "L"]}), missing="?"),
    ]


def build_classifiers():
    features, classes = build_customers()
    db = ra.Database.from_table(features.assign(status=classes)).discretize(["calls", "bill"], bins=3)
    rules = db.rules(0.1, 0.9, body=list(features), head="status", body_size=(1, 2), head_size=1)
    rules = ra.Rules.of(sorted(rules, key=str), db)
    return {
        "pipeline": make_pipeline(PatternFeatures(min_support=0.2), LogisticRegression()).fit(features, classes),
        "abstaining list": DecisionList(rules[:3], uncovered="abstain"),
        "list with costs": DecisionList(rules, costs={("left", "stayed"): 20}),
        "best rule": RuleSet(rules, conflicts="best", weight="lift"),
    }
