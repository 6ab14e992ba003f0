"""Predicates on the attributes of items, on a million rules, beside Polars."""

import numpy as np
import polars as pl

import rulealg as ra
from harness import check_answer, format_duration, format_ratio, load_baskets, print_heading, print_row, time_call
from rulealg import body, col, head, items

DEPARTMENT_COUNT = 20


def create_queries(departments, prices):
    """Return each predicate with its Polars forms, which work on lists of integer labels."""
    bodies, heads = pl.col("body"), pl.col("head")

    def replace_labels(labels, values):
        return labels.list.eval(pl.element().replace_strict(np.arange(len(values)), values))

    def mark_labels(labels, mask):
        return [labels.list.eval(pl.element().is_in(np.flatnonzero(mask).tolist())), replace_labels(labels, mask)]

    def reduce_exploded(labels, values, method):
        """Return the `method` of `values[label]` over each list, by a group-by on the exploded lists."""

        def reduce_series(series):
            rows = series.rename("label").to_frame().lazy().with_row_index().explode("label").set_sorted("index")
            rows = rows.with_columns(pl.lit(pl.Series(values)).gather(pl.col("label")).alias("label"))
            return (
                rows.group_by("index", maintain_order=True).agg(getattr(pl.col("label"), method)()).collect()["label"]
            )

        return labels.map_batches(reduce_series, return_dtype=pl.Int64)

    body_prices, head_prices = replace_labels(bodies, prices), replace_labels(heads, prices)
    body_bits, head_bits = (reduce_exploded(side, 1 << departments, "bitwise_or") for side in (bodies, heads))
    return [
        (body.any(col("department") == 0), [marks.list.any() for marks in mark_labels(bodies, departments == 0)]),
        (head.all(col("price") > 20), [marks.list.all() for marks in mark_labels(heads, prices > 20)]),
        (
            items.sum("price") > 300,
            [
                body_prices.list.sum() + head_prices.list.sum() > 300,
                reduce_exploded(bodies, prices, "sum") + reduce_exploded(heads, prices, "sum") > 300,
            ],
        ),
        (
            body.max("price") < head.min("price"),
            [
                body_prices.list.max() < head_prices.list.min(),
                reduce_exploded(bodies, prices, "max") < reduce_exploded(heads, prices, "min"),
            ],
        ),
        (body.values("department").isdisjoint(head.values("department")), [(body_bits & head_bits) == 0]),
        (items.n_unique("department") >= 6, [(body_bits | head_bits).bitwise_count_ones() >= 6]),
    ]


def main():
    baskets = load_baskets("retail")
    labels = np.arange(max(map(max, baskets)) + 1)
    generator = np.random.default_rng(0)
    departments = generator.integers(DEPARTMENT_COUNT, size=len(labels))
    prices = generator.integers(1, 100, size=len(labels))
    attributes = {"item": labels, "department": departments, "price": prices}
    rules = ra.Database.from_baskets(baskets).with_attributes(attributes, on="item")
    rules = rules.rules(min_count=10, min_confidence=0.5)
    frame = rules.to_polars(["count"]).rechunk()
    print_heading(f"Attributes of {len(rules):,} rules of retail", "Predicate", "Rules", "Polars", "rulealg", "Ratio")
    for predicate, forms in create_queries(departments, prices):
        our_time, result = time_call(lambda predicate=predicate: rules.where(predicate), duration=0.5)
        peer_times = []
        for form in forms:
            peer_time, expected = time_call(lambda form=form: frame.filter(form), duration=0.5)
            check_answer((len(result), result.measure("count").sum()), (len(expected), expected["count"].sum()), form)
            peer_times.append(peer_time)
        times = min(peer_times), our_time
        print_row(f"`{predicate}`", f"{len(result):,}", *map(format_duration, times), format_ratio(times[0] / our_time))
