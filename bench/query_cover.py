"""Cover aggregates on a million rules, beside NumPy bitsets over the distinct itemsets."""

from functools import partial, reduce
from operator import and_

import numpy as np

import rulealg as ra
from harness import (
    RULES,
    check_answer,
    format_duration,
    format_ratio,
    load_baskets,
    print_heading,
    print_row,
    time_call,
)
from rulealg import cover

SAMPLE_SIZE = 2000  # the itemsets on which the peer is timed and the answers are checked

AGGREGATES = [  # each measure, and the same for the indices of a cover
    (cover.mean("price"), lambda columns, indices: columns["price"][indices].mean()),
    (cover.std("score"), lambda columns, indices: columns["score"][indices].std()),
    (cover.complement.mean("score"), lambda columns, indices: np.delete(columns["score"], indices).mean()),
    (cover.max("price"), lambda columns, indices: columns["price"][indices].max()),
    (cover.median("price"), lambda columns, indices: np.median(columns["price"][indices])),
    (cover.n_unique("household"), lambda columns, indices: len(np.unique(columns["household"][indices]))),
]


def create_database(baskets):
    """Return a long table of `baskets` with random columns, and those columns with one value for each basket."""
    rng = np.random.default_rng(0)
    columns = {
        "price": rng.integers(1, 10_000, len(baskets)) / 100,
        "score": rng.normal(size=len(baskets)),
        "household": rng.integers(len(baskets) // 10, size=len(baskets)),
    }
    basket_indices = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))
    table = {name: values[basket_indices] for name, values in columns.items()}
    table |= {"basket": basket_indices, "item": np.concatenate(baskets)}
    return ra.Database.from_table(table, "basket", "item"), columns


def aggregate_with_numpy(bitset_lists, aggregate, columns):
    """Intersect the packed bitsets of each itemset's items, and aggregate the cover."""
    return [
        aggregate(columns, np.flatnonzero(np.unpackbits(reduce(and_, bitsets)).view(np.bool_)))
        for bitsets in bitset_lists
    ]


def main():
    print_heading(
        f"Cover aggregates; NumPy's time is scaled from {SAMPLE_SIZE:,} itemsets to all distinct ones",
        "Data", "Rules", "Itemsets", "Measure", "NumPy", "rulealg", "Ratio",
    )  # fmt: skip
    for name, min_count, min_confidence, _, rule_count in (RULES[0], RULES[2]):
        db, columns = create_database(load_baskets(name))
        rules = db.rules(min_count=min_count, min_confidence=min_confidence)
        check_answer(len(rules), rule_count, name)
        representatives = rules.one_per_itemset()
        sample = representatives[:: len(representatives) // SAMPLE_SIZE][:SAMPLE_SIZE]
        itemsets = [rule.body | rule.head for rule in sample]
        bitsets = {
            item: np.packbits(np.frombuffer(db.cover(ra.itemset(item)).unpack(), np.bool_))
            for item in {item for itemset in itemsets for item in itemset}
        }
        bitset_lists = [[bitsets[item] for item in itemset] for itemset in itemsets]
        for measure, aggregate in AGGREGATES:
            run_peer = partial(aggregate_with_numpy, bitset_lists, aggregate, columns)
            peer_time, expected = time_call(run_peer, duration=0.002)
            peer_time *= len(representatives) / len(sample)
            our_time, _ = time_call(partial(rules.measure, measure), duration=0.002)
            check_answer(np.allclose(sample.measure(measure), expected), True, measure)
            print_row(
                name,
                f"{len(rules):,}",
                f"{len(representatives):,}",
                measure,
                format_duration(peer_time),
                format_duration(our_time),
                format_ratio(peer_time / our_time),
            )
