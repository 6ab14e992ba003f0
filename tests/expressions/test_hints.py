"""An expression in the wrong place raises an error that shows the right form."""

import re

import pytest

import rulealg as ra
from rulealg import agg, body, body_col, col, head, head_col, items, lift

DB = ra.Database.from_table(
    {"order": [1, 1], "product": ["tea", "jam"], "price": [2, 3], "note": ["teas", "x"]}, "order", "product"
)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda rules: rules.where(col("price") > 2), "items.any(col('price') > 2)"),
        (lambda rules: DB.rules(min_count=1, where=col("price") > 2), "items.any(col('price') > 2)"),
        (lambda rules: rules.where(ra.has("tea")), "contains('tea')"),
        (lambda rules: rules.where(agg.count() > 1), "belongs in having="),
        (lambda rules: rules.where(head_col("price") > 2), "head.any(col('price') > 2)"),
        (lambda rules: rules.where(body_col("price") < head_col("price")), "belong in condition="),
        (lambda rules: rules.where(col("price")), "items.max(col('price')) > 5"),
        (lambda rules: rules.where(body - head), "(body - head).size > 1"),
        (lambda rules: rules.where(lift), "lift > 1"),
        (lambda rules: rules.sort(body), "body.size"),
        (lambda rules: rules.sort(col("price")), "items.sum(col('price'))"),
        (lambda rules: rules.measure(col("price") > 2), "items.count(col('price') > 2)"),
        (lambda rules: rules.measure(lift > 2), "belongs in .where"),
        (lambda rules: DB.where(body.any(col("price") > 2)), "belongs in rules.where"),
        (lambda rules: DB.where(body), "Data has no body or head"),
        (lambda rules: DB.where(head_col("price") > 2), "write col('price') > 2"),
        (lambda rules: DB.count(head_col("price") > 2), "belongs in condition="),
        (lambda rules: body.any(head_col("price") > 2), "Write col('price')"),
        (lambda rules: body.any(ra.has("tea")), "reads a transaction"),
        (lambda rules: body.any("tea"), 'body.any(col("price") > 5)'),
        (lambda rules: body.sum(lift), 'sum("price")'),
        (lambda rules: body.values("price").sum("price"), "is a set of values"),
        (lambda rules: body.values("price") == head, 'head.values("brand")'),
        (lambda rules: head == "tea", "head == {'milk'}"),
        (lambda rules: "tea" in head, "head >= {'milk'}"),
        (lambda rules: (body == head) and (lift > 1), "Write &, | and ~"),
        (lambda rules: body == head & (lift > 1), "parentheses"),
        (lambda rules: (lift > 1) & (col("price") > 2), "items.any(condition)"),
        (lambda rules: lift * items, "items.size"),
    ],
)
def test_the_error_shows_the_right_form(call, expected):
    with pytest.raises(ra.InvalidType, match=re.escape(expected)):
        call(DB.rules(min_count=1))


def test_unknown_labels_are_suggested_from_the_item_columns():
    with pytest.raises(ra.UnknownLabel, match=r"Did you mean 'tea'\?"):
        DB.rules(min_count=1).where(head == {"teaz"})
    named_db = DB.with_attributes({"product": ["tea"], "name": ["Earl Grey"]}, on="product", label="name")
    with pytest.raises(ra.UnknownLabel, match=r"Did you mean 'Earl Grey'\?"):
        named_db.rules(min_count=1).where(head == {"Earl Gray"})
