"""The errors that the methods of Database raise for invalid arguments."""

import math

import numpy as np
import pandas as pd
import pytest

import rulealg as ra
from rulealg import Database, col, has
from rulealg.data.view import View
from tests.helpers.reference import make_letter_database


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda db: db.itemsets(5, items="item"), "use min_count"),
        (lambda db: db.itemsets(-0.1, items="item"), r"in \[0, 1\]"),
        (lambda db: db.itemsets(math.nan, items="item"), r"in \[0, 1\]"),
        (lambda db: db.itemsets("5%", items="item"), r"in \[0, 1\]"),
        (lambda db: db.itemsets(min_count=0.5, items="item"), "use min_support"),
        (lambda db: db.itemsets(0.1, min_count=2, items="item"), "not both"),
        (lambda db: db.rules(items="item"), "min_support.*min_count.*top"),
        (lambda db: db.rules(0.1, min_conf=0.5), "no argument 'min_conf'.*'min_confidence'"),
        (lambda db: db.itemsets(0.1, max_len=2), "Use size="),
        (lambda db: Database.from_table({}, groupby="t"), "Did you mean 'group_by'"),
        (lambda db: Database.from_baskets([[ra.Not("a")]]), "is a test"),
        (lambda db: ra.Rules.of(ra.itemset("a") >> ra.itemset("b"), db), "takes a list"),
        (lambda db: db.rules(0.1, 80, items="item"), "min_confidence must be a number"),
        (lambda db: db.itemsets(0.1, items="itme"), "Did you mean 'item'"),
        (lambda db: db.itemsets(0.1, items="item", kind="close"), "'closed'"),
        (lambda db: db.itemsets(0.1, items="item", size=(3, 1)), "size must be"),
        (lambda db: db.itemsets(items="item", top=-1), "top must be an integer"),
        (lambda db: db.itemsets(0.1, items="item", threads=0), "threads"),
        (lambda db: db.itemsets(0.1, items="item", memory_limit="1GB"), "bytes"),
        (lambda db: db.itemsets(1, items="item", where=ra.body_contains("jackets")), "no body"),
        (lambda db: db.itemsets(0.1, items="item", where=has("jackets")), "db.where"),
        (lambda db: db.rules(0.1, items="item").sort("lfit"), "Did you mean 'lift'"),
        (lambda db: db.where(ra.lift > 1), "rules.where"),
        (lambda db: db.where(col("Payment") == "cash"), "Did you mean 'payment'"),
        (lambda db: db.where(col("payment") == "credit"), "Did you mean 'credit_card'"),
        (lambda db: db.where(has("jacket")), "Did you mean 'jackets'"),
        (lambda db: db.where(col("payment") > 3), "different types"),
        (lambda db: db.where(col("t_id") == "3"), "differ in type"),
        (lambda db: db.where(col("payment") * 2 > 3), "Cannot compute"),
        (lambda db: db.discretize("payment"), "cannot be cut"),
        (lambda db: db.discretize("customer_age", edges=[30, 20]), "ascend"),
        (lambda db: db.discretize("customer_age", edges=3), "bins="),
        (lambda db: db.discretize("customer_age", bins=[1, 2]), "edges="),
        (lambda db: db.discretize("customer_age", edges=[30], labels=["a", "b", "c"]), "takes 2"),
        (lambda db: db.sample(12), "up to 11"),
        (lambda db: db | make_letter_database("ab"), "one source"),
        (lambda db: Database.from_table({"x": [0.5, 1]}).itemsets(0), r"discretize\('x'\)"),
        (lambda db: Database.from_table({"x": [1], "y": [1, 2]}), "differ in length"),
        (lambda db: Database.from_table({1: [1], "1": [2]}), "same name"),
        (lambda db: Database.from_table({"x": np.ones((2, 2))}), "list or an array"),
        (lambda db: Database.from_baskets([{"a": 1, "b": 0}]), "list of labels"),
        (lambda db: Database.from_onehot([[1], [0, 1]]), "differ in length"),
        (lambda db: db.discretize("customer_age", labels=5), "list of names"),
        (lambda db: db.discretize("customer_age", method=3), "method must be"),
        (lambda db: Database.from_table("sales.csv"), "read_table"),
        (lambda db: Database.from_baskets(pd.DataFrame({"x": [1]})), "from_table"),
        (lambda db: Database.from_baskets([["a"]], weights=[0.5]), "must be an integer"),
    ],
)
def test_the_error_for_invalid_input_names_its_cause(sales, invalid_call, message):
    with pytest.raises(ra.RulealgError, match=message):
        invalid_call(sales)


def test_derived_items_are_never_dropped_silently(sales):
    undiscretized_sales = Database(View(sales.backend.view.source))
    assert undiscretized_sales | sales == sales | undiscretized_sales == sales
    with pytest.raises(ra.InvalidValue, match="different items for 'customer_age'"):
        sales | sales.discretize("customer_age", bins=2)
    with pytest.raises(ra.InvalidValue, match="negations"):
        sales.with_negations("[20, 30)").discretize("customer_age", bins=2)
    with pytest.raises(ra.InvalidValue, match="one taxonomy"):
        make_letter_database("ab").with_taxonomy({"a": "X"}).with_taxonomy({"b": "Y"})
