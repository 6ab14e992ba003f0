"""Association rules beside PyFIM and rusket, and a constrained search beside filtering afterwards."""

from functools import partial

import fim
import rusket

import rulealg as ra
from harness import (
    RULES,
    check_answer,
    format_duration,
    format_ratio,
    load_baskets,
    load_onehot,
    print_heading,
    print_row,
    time_call,
)

CONSTRAINED = [("retail", 8, 0.5), ("retail", 10, 0.5), ("T10I4D100K", 20, 0.8), ("groceries", 3, 0.5)]


def mine_with_rulealg(name, min_count, min_confidence, head_size):
    db = ra.Database.from_baskets(load_baskets(name))
    return db.rules(min_count=min_count, min_confidence=min_confidence, head_size=head_size)


def mine_with_pyfim(algorithm, name, min_count, min_confidence):
    return algorithm(load_baskets(name), target="r", supp=-min_count, conf=100 * min_confidence, zmin=2, mode="o")


def mine_with_rusket(frame, min_count, min_confidence):
    itemsets = rusket.fpgrowth(frame, min_support=(min_count - 0.5) / len(frame))
    metrics = ["support", "confidence"]
    return rusket.association_rules(itemsets, len(frame), min_threshold=min_confidence, return_metrics=metrics)


def compare_with_peers():
    columns = "Data, min count, confidence", "One-item heads: PyFIM", "rulealg", "Ratio", "Any head: rusket"
    print_heading("Rules", *columns, "rulealg", "Ratio")
    for name, *thresholds, one_item_heads, any_heads in RULES:
        one_item_time, result = time_call(partial(mine_with_rulealg, name, *thresholds, 1))
        check_answer(len(result), one_item_heads, name)
        any_head_time, result = time_call(partial(mine_with_rulealg, name, *thresholds, None))
        check_answer(len(result), any_heads, name)
        pyfim_time = min(
            time_call(partial(mine_with_pyfim, algorithm, name, *thresholds))[0]
            for algorithm in (fim.eclat, fim.fpgrowth)
        )
        frames = [load_onehot(name), *([] if name == "retail" else [load_onehot(name).sparse.to_dense()])]
        rusket_time = min(time_call(partial(mine_with_rusket, frame, *thresholds))[0] for frame in frames)
        title = f"{name} {thresholds[0]}, {thresholds[1]}"
        print_row(
            title,
            format_duration(pyfim_time),
            format_duration(one_item_time),
            format_ratio(pyfim_time / one_item_time),
            format_duration(rusket_time),
            format_duration(any_head_time),
            format_ratio(rusket_time / any_head_time),
        )


def compare_with_filtering():
    """On a database that has been mined before, for the item whose support is nearest to 2%."""
    print_heading(
        "One required item", "Data, min count, confidence", "Query", "Rules", "Mine, then filter", "where=", "Ratio"
    )
    for name, min_count, min_confidence in CONSTRAINED:
        db = ra.Database.from_baskets(load_baskets(name))
        (item,) = db.itemsets(0, size=1).top(1, (ra.support - 0.02) ** 2, descending=False)[0]
        mine = partial(db.rules, min_count=min_count, min_confidence=min_confidence)
        queries = {"in the body": ra.body_contains(item), "as the head": ra.head_within(item)}
        for query, where in queries.items():
            filter_time, expected = time_call(lambda mine=mine, where=where: mine().where(where))
            constrained_time, result = time_call(partial(mine, where=where))
            check_answer(result == expected, True, f"{name}, {query}")
            cells = (
                f"{len(result):,}",
                format_duration(filter_time),
                format_duration(constrained_time),
                format_ratio(filter_time / constrained_time),
            )
            print_row(f"{name} {min_count}, {min_confidence}", f"{item} {query}", *cells)


def main():
    compare_with_peers()
    compare_with_filtering()
